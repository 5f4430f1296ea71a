"""Choosing an ensemble's strategy and weights by cross-validation."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from quoth.calibration.grid import Values
from quoth.calibration.material import Mask, fold_masks
from quoth.data import Example
from quoth.ensembles.combination import MIXERS, Combination
from quoth.progress import progress
from quoth.scoring import f1
from quoth.scoring.outcomes import golds_of

_LEADER_WEIGHT = 3.0
_STANDARD_ERRORS = 0.5
"""By how much a mixture must beat the best member alone."""

Answers = Callable[[Combination], Sequence[str]]


class Contest:
    def __init__(self, examples: list[Example], members: list[list[str]], answers: Answers) -> None:
        """`members` has each one's answers, and `answers` gives a combination's."""
        self._golds = list(map(golds_of, examples))
        self._folds = fold_masks(examples)
        self._members = np.array([self._score(texts) for texts in members])
        self._results = cache(
            lambda name, weights: self._score(answers(Combination(name, [*weights])))
        )

    def run(self, strategies: Sequence[str]) -> tuple[Combination, dict[str, Any]]:
        """The winner on all the questions, and how each strategy does on those it did not see."""
        everything = np.ones(len(self._golds), bool)
        table = [
            {"strategy": name, "f1": self._cross_validate([name])}
            | {"weights": self._choose([name], everything).weights}
            for name in progress(strategies, "Comparing", unit="strategies")
        ]
        return self._choose(strategies, everything), {
            "members": (100 * self._members.mean(axis=1)).tolist(),
            "strategies": table,
            "f1": self._cross_validate(strategies),
        }

    def _score(self, texts: Sequence[str]) -> Values:
        return np.array([f1(text, *golds) for text, golds in zip(texts, self._golds, strict=True)])

    def _result(self, combination: Combination) -> Values:
        return self._results(combination.strategy, tuple(combination.weights))

    def _cross_validate(self, strategies: Sequence[str]) -> float:
        held_out = (self._result(self._choose(strategies, ~own))[own] for own in self._folds)
        return 100 * float(np.concatenate(list(held_out)).mean())

    def _choose(self, strategies: Sequence[str], chosen: Mask) -> Combination:
        skills = np.maximum(100 * self._members[:, chosen].mean(axis=1), 0.01).round(2)
        equal = np.ones(len(skills))
        mixtures = [equal, *(equal + (_LEADER_WEIGHT - 1) * np.eye(len(skills))[[skills.argmax()]])]
        entries = [
            Combination(name, weights.tolist())
            for name in strategies
            for weights in (mixtures if name in MIXERS else [skills])
        ]
        best = max(entries, key=lambda entry: self._result(entry)[chosen].sum())
        lead = (self._result(best) - self._members[skills.argmax()])[chosen]
        is_clear = lead.sum() > _STANDARD_ERRORS * np.linalg.norm(lead)
        return (
            best if is_clear or "best" not in strategies else Combination("best", skills.tolist())
        )
