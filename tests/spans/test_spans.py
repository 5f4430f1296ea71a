import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth import InputError
from quoth.engines.tokenizer import Tokenizer
from quoth.spans.decoding import DecodingSettings, Seen, ranked_spans
from quoth.spans.findings import find
from quoth.spans.reading import read
from quoth.spans.screening import Reading
from quoth.spans.windows import Windower, WindowSettings
from tests.tiny import PASSAGES

PROSE = st.lists(st.sampled_from(["a ", "a a a a ", "a. A ", "a.\n\nA ", "\n\n"]), max_size=120)


@pytest.fixture(scope="module")
def tokenizer(tiny):
    return Tokenizer(tiny())


def cut(tokenizer, text, question="Who?", **settings):
    windower, tokens = Windower(tokenizer, WindowSettings(**settings)), tokenizer.encode(text)
    asked = windower.encode_question(question)
    return [windower.cut(asked, tokens, *passage) for passage in windower.passages(tokens)]


@given(st.integers(16, 80), st.floats(0, 0.99), st.integers(1, 50), PROSE)
def test_passages_cover_every_token_and_none_is_spare(tokenizer, length, share, asked, words):
    overlap, text = int(share * length), "".join(words)
    reach = 0
    for window in cut(tokenizer, text, "a " * asked, length=length, overlap=overlap):
        assert len(window.inputs.ids) <= length
        assert reach - overlap <= window.first <= reach < window.stop
        reach = window.stop
    assert reach == len(tokenizer.encode(text))


@given(st.integers(16, 80), st.floats(0, 0.99), st.integers(1, 8), st.integers(0, 300))
def test_sliding_windows_cover_every_token(tokenizer, length, share, asked, count):
    windower = Windower(tokenizer, WindowSettings(length=length, overlap=int(share * length)))
    question, reach = windower.encode_question("a " * asked).ids, 0
    for first in windower.starts(question, count):
        assert first <= reach < count
        reach = min(count, first + windower.room(question))
    assert reach == count


def test_passages_are_whole_sentences_and_repeat_little(tokenizer):
    text = "\n\n".join(passage["text"] for passage in PASSAGES[:10])
    windows = cut(tokenizer, text, length=256)
    pieces = [text[slice(*window.characters)] for window in windows]
    assert len(pieces) > 5
    assert all(piece[0].isupper() and piece[-1] == "." for piece in pieces)
    assert sum(map(len, pieces)) < 1.25 * len(text)


def test_a_heading_stays_with_its_text(tokenizer):
    text = "A a a a. " * 5 + "\n\nThe harbour\n\n" + "A a a a a a a a a a a a a a a. " * 2
    windows = cut(tokenizer, text, length=80, overlap=16)
    assert text[slice(*windows[1].characters)].startswith("The harbour")


def test_overlap_as_large_as_the_window():
    with pytest.raises(InputError, match=r"overlap \(64\).*length \(64\)"):
        WindowSettings(length=64, overlap=64)


@given(st.integers(0, 1000), st.integers(1, 12), st.sampled_from([None, 1, 5]))
def test_spans_rank_as_in_a_brute_force_search(tokenizer, seed, longest, candidates):
    [window] = cut(tokenizer, PASSAGES[0]["text"][:80])
    logits = np.random.default_rng(seed).normal(size=(len(window.inputs.ids), 2)).astype("f")
    context = logits[window.inputs.context]
    starts, ends = np.argsort(-context, axis=0)[:candidates].T
    pairs = [(i, j) for i in starts for j in ends if 0 <= j - i < longest]
    pairs.sort(key=lambda pair: -(context[pair[0], 0] + context[pair[1], 1]))
    spans = ranked_spans(window, logits, longest, candidates)
    assert [(s.start, s.end) for s in spans] == [window.tokens.characters(*p) for p in pairs]


@given(st.integers(0, 1000))
def test_a_shift_in_one_windows_logits_changes_nothing(tokenizer, seed):
    windows = cut(tokenizer, PASSAGES[0]["text"], length=48, overlap=16)

    def spans(shift):
        generator = np.random.default_rng(seed)
        seen = [
            Seen(window, generator.normal(size=(len(window.inputs.ids), 2)) + shift * index, 0.0)
            for index, window in enumerate(windows)
        ]
        found = find(Reading(seen, len(seen), len(seen)), DecodingSettings(), abstains=True)
        return [(span.start, span.end, round(span.score, 6)) for span in found.spans]

    assert spans(0) == spans(8)


class Rounds:
    def __init__(self, sizes):
        self.sizes, self.added = sizes, 0

    def rounds(self):
        for number, size in enumerate(self.sizes):
            assert self.added == sum(self.sizes[:number])
            yield [id(self)] * size

    def add(self, window, logits):
        assert window == logits == id(self)
        self.added += 1


@given(st.lists(st.lists(st.integers(0, 4), max_size=4), max_size=12), st.integers(0, 9))
def test_jobs_get_each_round_back_before_the_next_and_finish_in_order(plans, ahead):
    def run(windows):
        pending = []
        for window in windows:
            pending.append(window)
            if len(pending) > ahead:
                yield pending.pop(0)
        yield from pending

    jobs = list(map(Rounds, plans))
    assert [(job, job.added) for job in read(run, jobs)] == [(job, sum(job.sizes)) for job in jobs]
