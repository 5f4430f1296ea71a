"""The joint search of decoding settings of Vaca-Serrano (2022), with an exact threshold."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth.calibration.material import Mask
from quoth.data import Example
from quoth.scoring import f1
from quoth.scoring.outcomes import golds_of
from quoth.spans.decoding import DecodingSettings, Seen, quotable_spans
from quoth.spans.screening import Reading

NULL_CAPS = tuple(step / 2 for step in range(30, -31, -1))
LENGTHS = (15, 30, 50, 100, 200)
CANDIDATES = (5, 10, 20, 50)
_SHAPES = [
    DecodingSettings(max_answer_length=length, candidates=count)
    for length, count in product(LENGTHS, CANDIDATES)
]
# The best of a thousand settings is ahead by luck alone, so it must be well ahead.
_STANDARD_ERRORS = 2

Values = NDArray[np.float64]


class Trial(NamedTuple):
    """How each question goes under one setting."""

    settings: DecodingSettings
    margins: Values
    overlaps: Values
    """The F1 of the best span."""
    variant: int = 0
    """Which way of reading, where several are compared."""


class Grid:
    """Each window's best span under each length and candidate count. The caps need no more."""

    def __init__(self, examples: Sequence[Example], readings: Sequence[Reading], abstains: bool):
        self._count, self._abstains = len(examples), abstains
        rows, facts = [], []
        for number, (example, reading) in enumerate(zip(examples, readings, strict=True)):
            golds, language = golds_of(example)
            overlap = cache(partial(f1, golds=golds, language=language))
            for seen in reading.seen:
                rows.append([(score, overlap(text)) for score, text in _best_by_shape(seen)])
                facts.append((number, seen.null, seen.handicap))
        self._scores, self._overlaps = np.reshape(rows, (-1, len(_SHAPES), 2)).T
        owners, self._nulls, self._handicaps = np.reshape(facts, (-1, 3)).T
        self._owners = owners.astype(int)

    def __iter__(self) -> Iterator[Trial]:
        for cap in (None, *NULL_CAPS) if self._abstains else (None,):
            nulls = np.minimum(self._nulls, math.inf if cap is None else cap)
            for shape, scores, overlaps in zip(_SHAPES, self._scores, self._overlaps, strict=True):
                margins = scores - self._handicaps - nulls * self._abstains
                best, chosen = np.full(self._count, -math.inf), np.zeros(self._count)
                np.maximum.at(best, self._owners, margins)
                winners = np.flatnonzero(margins == best[self._owners])[::-1]
                chosen[self._owners[winners]] = overlaps[winners]
                if not self._abstains:
                    best[np.isfinite(best)] = math.inf
                yield Trial(replace(shape, null_cap=cap), best, chosen)


def _best_by_shape(seen: Seen) -> list[tuple[float, str]]:
    @cache
    def best(shape: DecodingSettings) -> tuple[float, str]:
        span = next(quotable_spans(seen, shape), None)
        return (span.score, span.text) if span else (-math.inf, "")

    if best(_SHAPES[0]) == best(_SHAPES[-1]):  # the strictest and the loosest
        return [best(_SHAPES[0])] * len(_SHAPES)
    return list(map(best, _SHAPES))


def best_threshold(margins: Values, gains: Values, current: float) -> tuple[float, float]:
    """The threshold with the highest sum of `gains` above it, nearest to `current`; and the sum."""
    is_finite = np.isfinite(margins)
    values, groups = np.unique(margins[is_finite], return_inverse=True)
    certain = float(gains[margins == math.inf].sum())
    if not len(values):
        return current, certain
    # Entry n is for a threshold between values n - 1 and n.
    totals = np.append(np.cumsum(np.bincount(groups, gains[is_finite])[::-1])[::-1], 0)
    edges = np.concatenate([[values[0] - 1], values, [values[-1] + 1]])
    thresholds = (edges[:-1] + edges[1:]) / 2
    thresholds[np.searchsorted(values, current, "right")] = current
    best = thresholds[totals >= totals.max() - 1e-9]
    return float(best[np.argmin(abs(best - current))]), float(totals.max()) + certain


def search(current: Trial, others: Iterable[Trial], declined: Values, chosen: Mask) -> Trial:
    """The best trial on the `chosen` questions, with its best threshold."""

    def tuned(trial: Trial) -> tuple[Trial, float]:
        gains = (trial.overlaps - declined)[chosen]
        threshold, total = best_threshold(trial.margins[chosen], gains, current.settings.threshold)
        return trial._replace(settings=replace(trial.settings, threshold=threshold)), total

    def results(trial: Trial) -> Values:
        return np.where(trial.margins > trial.settings.threshold, trial.overlaps, declined)[chosen]

    plain, _ = tuned(current)
    best, _ = max(map(tuned, others), key=lambda item: item[1], default=(plain, 0))
    return best if is_ahead(results(best) - results(plain)) else plain


def is_ahead(lead: Values, standard_errors: float = _STANDARD_ERRORS) -> bool:
    """Whether gains, one for each question, add up to more than luck would give."""
    return bool(lead.sum() > standard_errors * np.linalg.norm(lead))
