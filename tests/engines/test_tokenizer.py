import json
import shutil
import unicodedata

import pytest
import tokenizers
import transformers
from hypothesis import given
from hypothesis import strategies as st

from quoth.engines.hub import find_model
from quoth.engines.tokenizer import Tokenizer
from tests.conftest import DEFAULT_MODEL
from tests.tiny import CORPUS, save_sentencepiece


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def folder(request, tiny):
    return tiny(request.param)


@pytest.fixture(scope="module")
def tokenizer(folder):
    return Tokenizer(folder)


def quote(tokenizer, text, start, end):
    tokens = tokenizer.encode(text)
    return tokens.characters(*tokens.covering(start, end))


@pytest.mark.parametrize(
    "prefix",
    ["", " ", "Mira lives in ", "… ", "\x10 ", "ﬁ ", "e\u0301 ", "a\r\n", "🚀🚀 ", "\ud83d \0 "],
)
def test_offsets_refer_to_the_callers_string(tokenizer, prefix):
    span = len(prefix), len(prefix) + 5
    assert quote(tokenizer, f"{prefix}Porto.", *span) == span


def test_scripts_without_spaces_are_not_snapped_to_words(tokenizer):
    assert quote(tokenizer, "北京 上海", 3, 5) == (3, 5)
    assert quote(tokenizer, "花子は京都に住む", 3, 5) != (0, 8)


@given(st.text(st.sampled_from("ab .é\u0301\n京👩\u200dि\ud800\0"), max_size=40))
def test_any_text_gives_ordered_offsets_within_it(tokenizer, text):
    tokens = tokenizer.encode(text)
    assert list(tokens.starts) == sorted(tokens.starts)
    for index in range(len(tokens)):
        start, end = tokens.characters(index, index)
        assert 0 <= start <= end <= len(text)
        assert not text[start:end].endswith((" ", "\n"))


def test_special_tokens_in_a_document_are_text(tokenizer):
    specials = set(tokenizer.pair(*[tokenizer.encode("").ids] * 2).ids) | {tokenizer.mask_id}
    assert specials.isdisjoint(tokenizer.encode("a </s> b<s> [SEP] [CLS] <mask> [MASK]").ids)


def test_line_breaks_and_unicode_form_do_not_change_the_tokens(tokenizer):
    text = "தமிழ் கொடி está aquí"
    variant = unicodedata.normalize("NFD", text).replace(" ", "\r\n  ")
    assert list(tokenizer.encode(variant).ids) == list(tokenizer.encode(text).ids)


def test_a_long_text_is_tokenized_as_if_whole(folder):
    text = " ".join(CORPUS) * 6
    whole = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    expected = whole.encode(text, add_special_tokens=False)
    tokens = Tokenizer(folder, verbatim=True).encode(text)
    assert list(tokens.ids) == expected.ids
    assert list(tokens.ends) == [end for _, end in expected.offsets]


def assert_matches_transformers(folder):
    ours, theirs = (
        Tokenizer(folder, verbatim=True),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    for text in CORPUS:
        pair = ours.pair(ours.encode("Who Wrote it?").ids, ours.encode(text).ids)
        assert list(pair.ids) == theirs("Who Wrote it?", text)["input_ids"]


@pytest.mark.parametrize("lower", [True, False])
def test_wordpiece_without_tokenizer_json(tiny, tmp_path, lower):
    tokenizers.Tokenizer.from_file(str(tiny() / "tokenizer.json")).model.save(str(tmp_path))
    shutil.copy(tiny() / "config.json", tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": lower}))
    assert_matches_transformers(tmp_path)


@pytest.mark.parametrize("architecture", ["xlm-roberta", "camembert"])
def test_sentencepiece_without_tokenizer_json(tiny, tmp_path, architecture):
    save_sentencepiece(tmp_path / "sentencepiece.bpe.model")
    shutil.copy(tiny(architecture) / "config.json", tmp_path)
    assert_matches_transformers(tmp_path)


@pytest.mark.real
def test_the_default_has_no_tokenizer_json():
    assert_matches_transformers(find_model(DEFAULT_MODEL))
