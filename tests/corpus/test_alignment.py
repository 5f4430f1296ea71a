from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth import InputError, ModelError
from quoth.corpus import align, translate
from quoth.corpus.alignment.word_overlap import match_words
from quoth.corpus.translator import Translator
from quoth.data import Example, Label, load
from tests.tiny import save_translator


def match_directly(answer, context, position):
    wanted, words = answer.split(), context.split()

    def merit(run):
        start, end = run
        shared = (Counter(words[start:end]) & Counter(wanted)).total()
        bonus = 2 * (words[start] == wanted[0]) + 2 * (words[end - 1] == wanted[-1])
        score = shared - abs(end - start - len(wanted)) + bonus
        return score, -abs(start - position * len(words)), -start, -end

    if set(wanted).isdisjoint(words):
        return None
    runs = [(i, j) for i in range(len(words)) for j in range(i + 1, min(i + 200, len(words)) + 1)]
    start, end = max(runs, key=merit)
    return Label(" ".join(words[start:end]), len(" ".join([*words[:start], ""])))


@settings(max_examples=1500)
@given(
    st.text("abcdz", min_size=1, max_size=8).map(" ".join),
    st.text("abcdxy", max_size=25).map(" ".join),
    st.floats(0, 1),
)
def test_the_papers_matcher_equals_its_direct_form(answer, context, position):
    found = match_words(answer, context, position)
    assert (found and found[0]) == match_directly(answer, context, position)


def test_the_matcher_keeps_the_contexts_spacing():
    assert match_words("la casa", " vi  la\ncasa ayer")[0] == Label("la\ncasa", 5)


ENGLISH = (
    "Bo grew up in the mountains. In 1962 he built a wooden bridge across the river. "
    "It still stands."
)


def question(id_, answer):
    answers = None if answer is None else (Label(answer, ENGLISH.index(answer)),) if answer else ()
    return Example(id_, f"What is number {id_}?", ENGLISH, answers, "Bo")


SOURCE = [
    question("1", "wooden bridge"),
    question("2", "mountains"),
    question("3", ""),
    question("4", None),
]


@pytest.mark.real
@pytest.mark.parametrize(
    ("context", "expected"),
    [
        (
            "Bo creció en las montañas. En 1962 construyó un puente de madera "
            "sobre el río. Sigue en pie.",
            ["puente de madera", "montañas"],
        ),
        ("博在山区长大。1962年，他在河上建了一座木桥。它至今还在。", ["木桥", "山区"]),
    ],
    ids=["es", "zh"],
)
def test_align_needs_no_translated_answer_and_ignores_the_targets(tmp_path, context, expected):
    decoy = (Label(context[:2], 0),)
    target = [Example(e.id, "¿Qué?", context, decoy) for e in reversed(SOURCE)]
    assert align(SOURCE, target, tmp_path / "out.json") == (4, [])
    aligned = load(tmp_path / "out.json")
    assert [e.gold_texts[0] for e in aligned[:2]] == expected
    assert [e.answers for e in aligned[2:]] == [(), None]
    assert all(0.5 < e.meta["alignment_confidence"] <= 1 for e in aligned[:2])


@pytest.mark.real
def test_poor_and_unpaired_alignments_are_rejected(tmp_path):
    target = [
        Example("1", "¿Qué?", "Los impuestos subirán el próximo trimestre, según el ministro.")
    ]
    written, rejections = align(SOURCE[:2], target, tmp_path / "out.jsonl")
    reasons = {rejection.example.id: rejection.reason for rejection in rejections}
    assert (written, "confidence is low" in reasons["1"], "no question" in reasons["2"]) == (
        0,
        True,
        True,
    )


def test_word_overlap_by_name(tmp_path):
    target = [Example(e.id, "Was?", "Bo baute eine Brücke aus Holz im Tal.") for e in SOURCE]
    answers = {"1": "Brücke von Holz", "2": "Berge"}
    written, [rejection] = align(
        SOURCE, target, tmp_path / "o.json", answers=answers, method="word-overlap"
    )
    assert (written, rejection.example.id) == (3, "2")
    assert load(tmp_path / "o.json")[0].gold_texts == ["Brücke aus Holz"]
    with pytest.raises(InputError, match="no question id in common"):
        align(SOURCE, [Example("9", "Was?", "Bo")], tmp_path / "o.json")


T5 = "google-t5/t5-small"


@pytest.fixture
def translated(monkeypatch):
    """Every text that reaches a translator."""
    seen, original = [], Translator.translate
    monkeypatch.setattr(
        Translator, "translate", lambda self, texts: seen.extend(texts) or original(self, texts)
    )
    return seen


@pytest.mark.real
def test_translate(tmp_path, translated):
    assert translate(SOURCE, tmp_path / "de.json", to="de", model=T5) == (4, [])
    german = load(tmp_path / "de.json")
    assert "brücke" in german[0].gold_texts[0].lower()
    assert "Berg" in german[1].gold_texts[0]
    assert [(e.answers, e.language) for e in german[2:]] == [((), "de"), (None, "de")]
    assert german[0].meta["translator"] == T5
    assert len(translated) == len(set(translated)) == 3 + 4 + 2
    with pytest.raises(ModelError, match="translates only"):
        translate(SOURCE, tmp_path / "es.json", to="es", model=T5)


@pytest.mark.filterwarnings("error:.*cannot be converted")
@pytest.mark.parametrize("architecture", ["marian", "m2m_100", "bart"])
def test_long_text_is_sent_whole_and_a_run_resumes(tmp_path, translated, monkeypatch, architecture):
    model = save_translator(architecture, tmp_path / "model")
    context = " ".join(f"word{n}" for n in range(300))
    arguments = [Example("1", "Which word is it?", context, ())], tmp_path / "out.json"
    options = {"to": "de", "model": str(model), "method": "word-overlap"}
    with monkeypatch.context() as patch:
        patch.setattr("quoth.corpus.projection.save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            translate(*arguments, **options)
    assert sorted(" ".join(translated).split()) == sorted(f"{context} Which word is it?".split())
    assert max(map(len, translated)) < 200
    translated.clear()
    assert (translate(*arguments, **options), translated) == ((1, []), [])
