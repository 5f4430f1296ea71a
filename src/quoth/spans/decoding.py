"""From logits to ranked spans, and the choice between answering and abstaining."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from quoth.engines.engine import Floats
from quoth.errors import InputError
from quoth.spans.windows import Window

# Confidence weighs this many rivals, however many candidates the caller asks to see.
_RIVALS = 20
# A margin counts the evidence twice: once at the start of the span and once at its end.
_TEMPERATURE = 2.0


@dataclass(frozen=True, kw_only=True)
class DecodingSettings:
    max_answer_length: int = 50
    """In tokens."""
    threshold: float = 0.0
    """The margin over "no answer" that a span needs, in a text that fits one window."""

    def __post_init__(self) -> None:
        if self.max_answer_length < 1:
            raise InputError(f"The longest answer must be 1 or more, not {self.max_answer_length}")
        if math.isnan(self.threshold):
            raise InputError("The threshold must be a number, not NaN")


class Span(NamedTuple):
    score: float
    start: int
    end: int
    document: int


def ranked_spans(
    window: Window, logits: Floats, max_length: int, *, whole_words: bool = True
) -> Iterator[Span]:
    """A window's spans, best first, scored by start plus end logit. Some share their characters."""
    starts, ends = logits[window.inputs.context].T
    width = min(max_length, len(ends))
    padded = np.concatenate([ends, np.full(width - 1, -np.inf, ends.dtype)])
    scores = (starts[:, None] + np.lib.stride_tricks.sliding_window_view(padded, width)).ravel()
    for index in np.argsort(-scores):
        if scores[index] == -np.inf:
            return
        offset, extent = divmod(int(index), width)
        first = window.first + offset
        start, end = window.tokens.characters(first, first + extent, whole_words=whole_words)
        yield Span(float(scores[index]), start, end, window.document)


class Verdict(NamedTuple):
    spans: list[Span]
    """Best first, each with another text, scored by the probability that it is the answer."""
    margin: float
    """By how much the best span clears the threshold."""
    confidence: float

    @property
    def is_answered(self) -> bool:
        return self.margin > 0


class SpanDecoder:
    """Keeps the best spans of one question, in bounded memory.

    A span is scored by its margin over its own window's "no answer". Raw logits drift from window
    to window, and a softmax makes the only span of a tiny passage certain; margins compare.
    """

    def __init__(
        self, settings: DecodingSettings, *, top_k: int, abstains: bool, window_count: float
    ) -> None:
        self._settings = settings
        self._top_k = top_k
        self._abstains = abstains
        self._window_count = max(1.0, window_count)
        self._best: dict[str, Span] = {}

    def add(self, window: Window, logits: Floats) -> None:
        keep = max(_RIVALS, self._top_k)
        floor = min(span.score for span in self._best.values()) if len(self._best) >= keep else None
        # The null logit of a model that never learnt to abstain is noise.
        null = float(logits[window.inputs.null].sum()) if self._abstains else 0.0
        if not _has_content(window):
            return
        seen: set[str] = set()
        for span in ranked_spans(window, logits, self._settings.max_answer_length):
            margin = span.score - null
            if len(seen) >= keep or (floor is not None and margin <= floor):
                break
            text = window.tokens.text[span.start : span.end]
            if any(map(_is_content, text)):
                seen.add(text)
                if text not in self._best or margin > self._best[text].score:
                    self._best[text] = span._replace(score=margin)
        self._best = dict(sorted(self._best.items(), key=lambda item: -item[1].score)[:keep])

    def verdict(self) -> Verdict:
        spans = list(self._best.values())
        if not spans:
            return Verdict([], margin=-math.inf, confidence=1.0)
        excess = spans[0].score - self._settings.threshold - _extra_margin(self._window_count)
        margin = excess if self._abstains else math.inf
        answerable = (1 + math.tanh(margin / _TEMPERATURE / 2)) / 2
        weights = [math.exp(span.score - spans[0].score) for span in spans]
        scale = answerable / sum(weights[:_RIVALS])
        ranked = [
            span._replace(score=weight * scale)
            for span, weight in zip(spans[: self._top_k], weights, strict=False)
        ]
        return Verdict(ranked, margin, ranked[0].score if margin > 0 else 1 - answerable)


def _extra_margin(window_count: float) -> float:
    """Each window is one more chance of a false answer, so more text must give more evidence.

    Dividing the odds among the windows, log(count), suits a large collection. The windows of one
    article err together, and it would cost them too many true answers.
    """
    share = math.log(window_count)
    return min(share, share**2 / 6)


def _is_content(character: str) -> bool:
    """Letters, digits and symbols can answer a question; punctuation and spaces alone cannot."""
    return unicodedata.category(character)[0] in "LNS"


def _has_content(window: Window) -> bool:
    tokens, context = window.tokens, window.inputs.context
    last = window.first + context.stop - context.start - 1
    return any(map(_is_content, tokens.text[tokens.starts[window.first] : tokens.ends[last]]))
