"""What holds for any model, on tiny ones."""

import json
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from quoth import Documents, InputError, ModelError, QuothWarning, Reader
from quoth.engines.tokenizer import Tokenizer
from tests.text.test_text import texts
from tests.tiny import PASSAGES

TEXT = PASSAGES[0]["text"]
SPANISH = PASSAGES[10]["text"]
PAIRS = [(question, p["text"]) for p in PASSAGES for question in p["questions"]]


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def small(request, tiny):
    return Reader(tiny(request.param), window_length=64, overlap=16)


@given(st.one_of(texts, st.text(st.characters(), max_size=200)))
def test_every_quote_is_a_slice_on_grapheme_boundaries(small, text):
    answer = small.ask("Who?", text, top_k=5)
    edges = {0, *(match.end() for match in regex.finditer(r"\X", text))}
    assert 0 <= answer.confidence <= 1
    assert bool(answer) == bool(answer.text)
    for quote in answer.candidates:
        assert text[quote.start : quote.end] == quote.text
        assert {quote.start, quote.end} <= edges
        assert quote.before + quote.text + quote.after in text


def test_top_k_is_distinct_and_a_prefix(small):
    answers = {k: small.ask("Who?", TEXT, top_k=k) for k in (1, 4, 5, 60)}
    assert len({quote.text for quote in answers[60].candidates}) == 60
    for k, answer in answers.items():
        assert answer.candidates == answers[60].candidates[:k]
        assert (answer.text, answer.confidence) == (answers[1].text, answers[1].confidence)


@pytest.mark.parametrize("text", ["", ".", " \n", "\0", "... !"])
def test_no_valid_span(small, text):
    answer = small.ask("Who?", text)
    assert (bool(answer), answer.text, answer.start, answer.end) == (False, "", None, None)


def test_alone_in_a_batch_and_across_threads(small):
    pairs = [("Who?", ""), *PAIRS, ("Who?", "")]
    alone = [small.ask(*pair).text for pair in pairs]
    assert [answer.text for answer in small.ask_many(pairs)] == alone
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda pair: small.ask(*pair).text, pairs)) == alone


def test_huge_questions(small):
    assert small.ask(" " * 25_000 + "Who?", TEXT) == small.ask("Who?", TEXT)
    with pytest.warns(QuothWarning, match="only its start"):
        assert small.ask("why " * 600, TEXT).candidates


@pytest.mark.parametrize(
    ("question", "context", "message"),
    [
        ("", TEXT, "empty"),
        (" \n", TEXT, "empty"),
        (None, TEXT, "not a string"),
        ("?" * 1_000_001, TEXT, "limit"),
        ("Who?", b"bytes", "not bytes"),
        ("Who?", 50_000_001, "limit"),
    ],
    ids=range(6),
)
def test_bad_input(small, question, context, message):
    with pytest.raises(InputError, match=message):
        small.ask(question, "a" * context if isinstance(context, int) else context)


def test_a_document_is_tokenized_once(tiny, monkeypatch):
    reader, seen, encode = Reader(tiny()), [], Tokenizer.encode
    monkeypatch.setattr(Tokenizer, "encode", lambda self, t: seen.append(t) or encode(self, t))
    documents = Documents([SPANISH])
    for number in range(25):
        reader.ask(f"Who is {number}?", TEXT)
        reader.ask_many([(f"Who is {number}?", documents)] * 2)
    assert (seen.count(TEXT), seen.count(SPANISH)) == (1, 1)


@pytest.mark.parametrize("piece", [TEXT, "ab"], ids=["words", "no spaces"])
def test_reading_a_megabyte_holds_few_windows_at_once(tiny, piece):
    text = "".join(f"{piece}{number}" for number in range(1_000_000 // (len(piece) + 5)))
    reader, documents = Reader(tiny("roberta")), Documents([text])
    reader.ask("Who?", documents)
    tracemalloc.start()
    quote = reader.ask("Who?", documents, exhaustive=True).candidates[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text[quote.start : quote.end] == quote.text
    assert peak < 3_000_000


def test_language_chooses_the_default(tiny, monkeypatch, tmp_path):
    english, multilingual = str(tiny()), str(tiny("xlm-roberta"))
    (tmp_path / "settings.toml").write_text(f"multilingual_model = {multilingual!r}")
    monkeypatch.setenv("QUOTH_SETTINGS", str(tmp_path / "settings.toml"))
    monkeypatch.setenv("QUOTH_ENGLISH_MODEL", english)
    pairs = [
        ("Who?", TEXT),
        ("Who?", SPANISH),
        ("¿Quién construyó la presa?", TEXT),
        ("Wer?", "Ada"),
    ]
    models = [answer.model for answer in Reader().ask_many(pairs)]
    assert models == [english, multilingual, multilingual, english]
    assert Reader().ask("Who?", Documents([TEXT, SPANISH])).model == multilingual
    assert Reader(language="en").ask("Who?", SPANISH).model == english
    assert Reader(english).ask("Who?", SPANISH).model == english


def test_a_folders_settings_apply_and_a_later_format_is_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny(), tmp_path / "reader")
    manifest = {
        "format_version": 1,
        "kind": "checkpoint",
        "windows": {"length": 100, "overlap": 20, "max_question_length": 64},
        "decoding": {"max_answer_length": 5, "threshold": 1000.0},
        "abstains": True,
        "provenance": {},
    }
    (folder / "quoth.json").write_text(json.dumps(manifest))
    assert Reader(folder).describe()[0]["windows"] == manifest["windows"]
    assert not Reader(folder).ask("Who?", TEXT)
    assert Reader(folder, threshold=-1000).ask("Who?", TEXT)
    (folder / "quoth.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(ModelError, match="later Quoth"):
        Reader(folder)
