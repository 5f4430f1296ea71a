import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from quoth import InputError
from quoth.text.language import detect_language, language_code
from quoth.text.scripts import snap_to_graphemes
from quoth.text.sentences import split_sentences
from tests.tiny import PASSAGES

PIECES = [
    "a",
    " ",
    ". ",
    "A",
    "é",
    "e\u0301",
    "👩‍👩‍👧",
    "🇮🇳",
    "कि",
    "க்",
    "ொ",
    "น้ำ",
    "京",
    "。",
    "\n\n",
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(texts, st.data())
def test_snapping_gives_the_nearest_grapheme_boundaries(text, data):
    start, end = sorted(data.draw(st.integers(0, len(text))) for _ in range(2))
    edges = [0, *(match.end() for match in regex.finditer(r"\X", text))]
    expected = max(e for e in edges if e <= start), min(e for e in edges if e >= end)
    assert snap_to_graphemes(text, start, end) == expected


@given(texts)
def test_sentences_hold_all_the_text_in_order(text):
    joined = "".join(text[start:end] for start, end in split_sentences(text))
    assert "".join(joined.split()) == "".join(text.split())


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Ada B. Lee paid 3.5 million, e.g. in gold.", '"Why?"', "Nobody knows."],
        ["他来了。", "她走了！"],
        ["वह आया।", "वह गई।"],
    ],
)
def test_sentence_boundaries(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


def test_languages_of_paragraphs():
    expected = ["en"] * 10 + ["es", "fr", "de", "hi", "zh", "ru"]
    assert [detect_language(passage["text"]) for passage in PASSAGES] == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("", "en"),
        ("Porto", "en"),
        ("Mira lives in Porto.", "en"),
        ("x = foo(bar) + 3; return baz", "en"),
        ("Buenos Aires, Córdoba, Rosario, Mendoza, La Plata, Santiago del Estero", "en"),
        ("What does 北京市 mean?", "en"),
        ("花子は京都に住む", "ja"),
        ("சென்னை எங்கே?", "ta"),
        ("¿Quién construyó la presa?", "es"),
        ("LA PRESA FUE CONSTRUIDA POR LOS VECINOS DEL PUEBLO EN 1962.", "es"),
        (PASSAGES[0]["text"] * 3 + PASSAGES[11]["text"] * 4, "fr"),
    ],
)
def test_languages_of_short_and_mixed_text(text, language):
    assert detect_language(text) == language


def test_language_names():
    assert [language_code(name) for name in ("Hindi", "es-UY", "ZH")] == ["hi", "es", "zh"]
    with pytest.raises(InputError, match="ISO 639"):
        language_code("not a language")
