"""From logits to ranked spans."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from quoth.engines.engine import Floats
from quoth.errors import InputError
from quoth.spans.windows import Window


@dataclass(frozen=True, kw_only=True)
class DecodingSettings:
    max_answer_length: int = 50
    """In tokens."""
    threshold: float = 0.0
    """The margin over "no answer" that a span needs."""
    candidates: int | None = None
    """A span must start and end among this many of its window's highest logits."""
    null_cap: float | None = None
    """The most that "no answer" can score."""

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
    text: str

    def overlaps(self, other: Span) -> bool:
        return self.document == other.document and self.start < other.end and other.start < self.end


class Seen(NamedTuple):
    """A window that has been read."""

    window: Window
    logits: Floats
    handicap: float
    """Taken off its spans' scores, for being one window of many and perhaps an unlikely one."""

    @property
    def null(self) -> float:
        return float(self.logits[self.window.inputs.null].sum())

    def baseline(self, abstains: bool, null_cap: float | None = None) -> float:
        """What a span's logits are measured against, to give its margin.

        Raw logits drift from window to window, and a softmax makes the only span of a tiny passage
        certain; margins compare. The null logit of a model that never learnt to abstain is noise.
        """
        null = self.null if null_cap is None else min(self.null, null_cap)
        return self.handicap + null * abstains


def ranked_spans(
    window: Window,
    logits: Floats,
    max_length: int,
    candidates: int | None = None,
    *,
    whole_words: bool = True,
) -> Iterator[Span]:
    """A window's spans, best first, scored by start plus end logit. Some share their characters."""
    context = logits[window.inputs.context]
    if candidates and candidates < len(context):
        context = np.where(context >= np.sort(context, axis=0)[-candidates], context, -np.inf)
    starts, ends = context.T
    width = min(max_length, len(ends))
    padded = np.concatenate([ends, np.full(width - 1, -np.inf, ends.dtype)])
    scores = (starts[:, None] + np.lib.stride_tricks.sliding_window_view(padded, width)).ravel()
    for index in _best_first(scores):
        offset, extent = divmod(int(index), width)
        first, tokens = window.first + offset, window.tokens
        start, end = tokens.characters(first, first + extent, whole_words=whole_words)
        yield Span(float(scores[index]), start, end, window.document, tokens.text[start:end])


def _best_first(scores: Floats) -> Iterator[np.intp]:
    """The indices of the finite scores. Most callers stop at the first, and so need no sort."""
    best = scores.argmax()
    if scores[best] > -np.inf:
        yield best
        finite = np.flatnonzero(scores > -np.inf)
        yield from (index for index in finite[np.argsort(-scores[finite])] if index != best)


def quotable_spans(seen: Seen, settings: DecodingSettings) -> Iterator[Span]:
    """The ranked spans with letters, digits or symbols. Punctuation alone answers nothing."""
    window = seen.window
    if not _has_content(window.tokens.text[slice(*window.characters)]):
        return iter(())
    spans = ranked_spans(window, seen.logits, settings.max_answer_length, settings.candidates)
    return (span for span in spans if _has_content(span.text))


def _has_content(text: str) -> bool:
    return any(unicodedata.category(character)[0] in "LNS" for character in text)
