"""How much accuracy a candidate loses and how much speed it gains, beside the original."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth.data import Example
from quoth.documents import Documents
from quoth.reader.evidence import gather
from quoth.reader.model import Model
from quoth.scoring import f1
from quoth.scoring.outcomes import golds_of
from quoth.spans.verdict import Verdict, decide

_STANDARD_ERRORS = 1.28  # 90%, on one side
_TIMED_SECONDS = 1.0


class Result(NamedTuple):
    speed: float
    """As a multiple of the original's."""
    f1: float
    drop: float
    doubt: float
    """How much larger the drop may be on other questions."""
    answerable_drop: float

    def is_within(self, max_drop: float) -> bool:
        # Abstaining more often can hide lost answers in the overall score.
        return self.drop + self.doubt <= max_drop and self.answerable_drop <= 2 * max_drop


def verdicts(model: Model, examples: Sequence[Example]) -> list[Verdict]:
    """Without the calibration, which a changed model will not keep."""
    results = []
    for evidence, documents in gather(model, examples):
        language = model.language_of(documents)
        threshold = model.decoding_for(language).threshold
        results.append(decide(model.find(evidence, language), threshold))
    return results


def seconds_each(model: Model, examples: Sequence[Example]) -> float:
    questions = [(example.question.strip(), Documents([example.context])) for example in examples]
    started = time.perf_counter()
    for part in model.parts:
        list(part.read(questions, exhaustive=False))
    return (time.perf_counter() - started) / len(examples)


class Judge:
    """Where a question has no label, the original's answer counts as right."""

    def __init__(self, original: Model, examples: Sequence[Example], pace: float) -> None:
        self._original = original
        self._examples = examples
        self._timed = examples[:: max(1, int(len(examples) * pace / _TIMED_SECONDS))]
        own = verdicts(original, examples)
        self._golds = [
            golds_of(e if e.is_labelled else e._replace(lost=(verdict.text,)))
            for e, verdict in zip(examples, own, strict=True)
        ]
        self._is_answerable = np.array([not f1("", *golds) for golds in self._golds])
        self._scores = self._score(own)
        self.baseline = Result(1.0, float(self._scores.mean()), 0.0, 0.0, 0.0)
        self.least_doubt = _STANDARD_ERRORS * 100 / len(examples)

    def __call__(self, candidate: Model) -> Result:
        scores = self._score(verdicts(candidate, self._examples))
        drops = self._scores - scores
        # As if one more answer were lost, since a few questions that all agree prove little.
        error = np.hypot(np.linalg.norm(drops - drops.mean()), 100) / len(drops)
        return Result(
            speed=self._speed(candidate),
            f1=float(scores.mean()),
            drop=float(drops.mean()),
            doubt=float(_STANDARD_ERRORS * error),
            answerable_drop=float(
                drops[self._is_answerable].sum() / max(1, self._is_answerable.sum())
            ),
        )

    def _score(self, results: list[Verdict]) -> NDArray[np.float64]:
        pairs = zip(results, self._golds, strict=True)
        return np.array([100 * f1(verdict.text, *golds) for verdict, golds in pairs])

    def _speed(self, candidate: Model) -> float:
        """In turns, and the best of each, since disturbances only ever slow a run."""
        both = self._original, candidate
        turns = [[seconds_each(model, self._timed) for model in both] for _ in range(4)]
        original, own = np.min(turns, axis=0)
        return float(original / own)
