"""Choosing an ensemble's strategy, weights and threshold by cross-validation."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from quoth.calibration.grid import Values, best_threshold, is_ahead
from quoth.calibration.material import Mask, fold_masks
from quoth.data import Example
from quoth.ensembles.combination import MIXERS, Combination
from quoth.progress import progress
from quoth.scoring import f1
from quoth.scoring.outcomes import golds_of

_LEADER_WEIGHT = 3.0
_STANDARD_ERRORS = 0.5
"""By how much a mixture must beat the best member alone."""
_BY_MARGIN = ("best", "characters", "characters-raw", "average")
"""The other strategies abstain by vote, so they have no threshold to fit."""

Quotes = Callable[[Combination], Sequence[tuple[str, float]]]


class Entry(NamedTuple):
    combination: Combination
    threshold: float = 0.0


class Contest:
    def __init__(self, examples: list[Example], members: list[list[str]], quotes: Quotes) -> None:
        """`members` has each one's answers; `quotes` gives a combination's, with their margins."""
        self._golds = list(map(golds_of, examples))
        self._folds = fold_masks(examples)
        self._members = np.array([self._score(texts) for texts in members])
        self._declined = self._score([""] * len(examples))
        self._quotes = quotes
        self._judged = cache(self._judge)

    def run(self, strategies: Sequence[str]) -> tuple[Entry, dict[str, Any]]:
        """The winner on all the questions, and how each strategy does on those it did not see."""
        everything = np.ones(len(self._golds), bool)
        # With one kind of question alone, a threshold would be moved to always answer, or never.
        adjusts = len(strategies) > 1 and bool(np.ptp(self._declined))
        table = [
            {"strategy": name, "f1": self._cross_validate([name], adjusts)}
            | {"weights": self._choose([name], everything, adjusts).combination.weights}
            for name in progress(strategies, "Comparing", unit="strategies")
        ]
        return self._choose(strategies, everything, adjusts), {
            "members": (100 * self._members.mean(axis=1)).tolist(),
            "strategies": table,
            "f1": self._cross_validate(strategies, adjusts),
        }

    def _score(self, texts: Sequence[str]) -> Values:
        return np.array([f1(text, *golds) for text, golds in zip(texts, self._golds, strict=True)])

    def _judge(self, strategy: str, *weights: float) -> tuple[Values, Values]:
        """The F1 of each question's best span, and its margin."""
        texts, margins = zip(*self._quotes(Combination(strategy, [*weights])), strict=True)
        return self._score(texts), np.array(margins)

    def _result(self, entry: Entry) -> Values:
        overlaps, margins = self._judged(entry.combination.strategy, *entry.combination.weights)
        return np.where(margins > entry.threshold, overlaps, self._declined)

    def _cross_validate(self, strategies: Sequence[str], adjusts: bool) -> float:
        held_out = [self._result(self._choose(strategies, ~f, adjusts))[f] for f in self._folds]
        return 100 * float(np.concatenate(held_out).mean())

    def _adjusted(self, plain: Entry, chosen: Mask) -> Entry:
        """With the best threshold, if that is clearly better than the members' own."""
        if plain.combination.strategy not in _BY_MARGIN:
            return plain
        overlaps, margins = self._judged(plain.combination.strategy, *plain.combination.weights)
        threshold, _ = best_threshold(margins[chosen], (overlaps - self._declined)[chosen], 0.0)
        moved = plain._replace(threshold=threshold)
        return moved if is_ahead((self._result(moved) - self._result(plain))[chosen]) else plain

    def _choose(self, strategies: Sequence[str], chosen: Mask, adjusts: bool) -> Entry:
        skills = np.maximum(100 * self._members[:, chosen].mean(axis=1), 0.01).round(2)
        equal = np.ones(len(skills))
        mixtures = [equal, *(equal + (_LEADER_WEIGHT - 1) * np.eye(len(skills))[[skills.argmax()]])]
        entries = [
            Entry(Combination(name, weights.tolist()))
            for name in strategies
            for weights in (mixtures if name in MIXERS else [skills])
        ]
        entries = [self._adjusted(entry, chosen) if adjusts else entry for entry in entries]
        best = max(entries, key=lambda entry: self._result(entry)[chosen].sum())
        alone = next((entry for entry in entries if entry.combination.strategy == "best"), best)
        lead = (self._result(best) - self._result(alone))[chosen]
        return best if is_ahead(lead, _STANDARD_ERRORS) else alone
