import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth import InputError
from quoth.engines.tokenizer import Tokenizer
from quoth.spans.decoding import DecodingSettings, SpanDecoder, ranked_spans
from quoth.spans.windows import Windower, WindowSettings
from tests.tiny import PASSAGES


@pytest.fixture(scope="module")
def tokenizer(tiny):
    return Tokenizer(tiny())


def cut(tokenizer, text, question="Who?", **settings):
    windower = Windower(tokenizer, WindowSettings(**settings))
    return list(windower.windows(windower.encode_question(question), [tokenizer.encode(text)]))


@given(st.integers(16, 80), st.floats(0, 0.99), st.integers(1, 50), st.integers(0, 300))
def test_windows_cover_every_token_and_none_is_spare(tokenizer, length, share, asked, count):
    windows = cut(tokenizer, "a " * count, "a " * asked, length=length, overlap=int(share * length))
    reach = 0
    for window in windows:
        context = window.inputs.ids[window.inputs.context]
        assert len(window.inputs.ids) <= length
        assert window.first <= reach < window.first + len(context)
        reach = window.first + len(context)
    assert reach == count


def test_overlap_as_large_as_the_window():
    with pytest.raises(InputError, match=r"overlap \(64\).*length \(64\)"):
        WindowSettings(length=64, overlap=64)


@given(st.integers(0, 1000), st.integers(1, 12))
def test_spans_rank_as_in_a_brute_force_search(tokenizer, seed, longest):
    [window] = cut(tokenizer, PASSAGES[0]["text"][:80])
    logits = np.random.default_rng(seed).normal(size=(len(window.inputs.ids), 2)).astype("f")
    context = logits[window.inputs.context]
    pairs = [(i, j) for i in range(len(context)) for j in range(i, min(len(context), i + longest))]
    pairs.sort(key=lambda pair: -(context[pair[0], 0] + context[pair[1], 1]))
    spans = ranked_spans(window, logits, longest)
    assert [(s.start, s.end) for s in spans] == [window.tokens.characters(*p) for p in pairs]


@given(st.integers(0, 1000))
def test_a_shift_in_one_windows_logits_changes_nothing(tokenizer, seed):
    windows = cut(tokenizer, PASSAGES[0]["text"], length=48, overlap=16)

    def verdict(shift):
        generator = np.random.default_rng(seed)
        decoder = SpanDecoder(DecodingSettings(), top_k=3, abstains=True, window_count=1)
        for index, window in enumerate(windows):
            decoder.add(window, generator.normal(size=(len(window.inputs.ids), 2)) + shift * index)
        return [(span.start, span.end, round(span.score, 6)) for span in decoder.verdict().spans]

    assert verdict(0) == verdict(8)
