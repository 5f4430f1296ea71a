"""Which windows each step trains on. A pure function of the seed, so any step can be resumed."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth.engines.engine import Inputs
from quoth.errors import InputError
from quoth.spans.windows import Windower
from quoth.training.features import Feature, Features
from quoth.training.settings import TrainSettings

_BATCHES_SORTED_TOGETHER = 50
_MOST_ANSWERLESS = 2  # for each question and epoch, or a long document would drown its answer


class Sample(NamedTuple):
    inputs: Inputs
    labels: list[tuple[int, int]]
    """Start and end positions."""
    weights: list[float]
    """Of the labels; they add up to 1."""
    number: int
    """Of the example."""
    first: int


def labels_in(inputs: Inputs, first: int, answers: list[list[int]]) -> list[tuple[int, int]]:
    """The answers that a window holds whole, or else "no answer"."""
    shift, stop = inputs.context.start - first, inputs.context.stop
    inside = [(a + shift, b + shift) for a, b in answers if a >= first and b + shift < stop]
    return inside or [(inputs.null, inputs.null)]


class Batches:
    def __init__(
        self, features: Features, windower: Windower, settings: TrainSettings, size: int
    ) -> None:
        self._features = features
        self._windower = windower
        self._settings = settings
        self.size = size
        self.unplaced = 0
        """Answerable questions left out, since no window can hold their answer."""
        answering, answerless = [], []
        for number in range(len(features)):
            holding, empty = self._sort_windows(number, features[number])
            answering += holding
            answerless += empty
        if not answering:
            raise InputError("No answer fits in a window. Raise the window length")
        # Rows of (example, first token, length); answerless ones also have a chance of being used.
        self._answering = np.array(answering)
        self._answerless = np.array(answerless).reshape(-1, 4)
        self._draws = round(self._answerless[:, 3].sum())
        self.per_epoch = -(-(len(answering) + self._draws) // size)
        self._epoch = lru_cache(maxsize=1)(self._plan_epoch)

    def _sort_windows(
        self, number: int, feature: Feature
    ) -> tuple[list[tuple[int, ...]], list[tuple[float, ...]]]:
        question = feature.question[: self._windower.question_limit]
        room, count = self._windower.room(question), len(feature.context)
        holding, empty = [], []
        for first in self._windower.starts(question, count):
            if any(first <= a and b < first + room for a, b in feature.answers):
                holding.append(first)
            # A window with part of an answer is neither right nor empty, and is left out.
            elif all(b < first or a >= first + room for a, b in feature.answers):
                empty.append(first)
        if not holding and not feature.is_unanswerable:
            holding = [max(0, (a + b + 1 - room) // 2) for a, b in feature.answers if b - a < room]
            if not holding:
                self.unplaced += 1
                return [], []
        expected = min(self._settings.answerless * len(empty), _MOST_ANSWERLESS)
        chance = max(expected, float(feature.is_unanswerable)) / max(1, len(empty))

        def row(first: int) -> tuple[int, ...]:
            return number, first, len(question) + min(room, count - first)

        return list(map(row, holding)), [(*row(first), chance) for first in empty]

    def _plan_epoch(self, epoch: int) -> NDArray[np.int64]:
        """`[batches, size, 3]`, with windows of like length together, so little is padding."""
        generator = np.random.default_rng([self._settings.seed, epoch])
        # Evenly spaced draws: every epoch has the same size, and a chance of 1 is a certainty.
        reach = np.cumsum(self._answerless[:, 3])
        drawn = np.searchsorted(reach, np.arange(self._draws) + generator.random(), "right")
        answerless = self._answerless[drawn.clip(max=len(reach) - 1), :3].astype(np.int64)
        rows = generator.permutation(np.concatenate([self._answering, answerless]))
        rows = np.resize(rows, (self.per_epoch * self.size, 3))
        pools = np.arange(len(rows)) // (self.size * _BATCHES_SORTED_TOGETHER)
        batches = rows[np.lexsort((rows[:, 2], pools))].reshape(self.per_epoch, self.size, 3)
        return generator.permutation(batches)

    def tokens(self, step: int) -> int:
        epoch, position = divmod(step, self.per_epoch)
        return int(self._epoch(epoch)[position, :, 2].sum())

    def __getitem__(self, step: int) -> list[Sample]:
        epoch, position = divmod(step, self.per_epoch)
        generator = np.random.default_rng([self._settings.seed, epoch, position])
        rows = self._epoch(epoch)[position].tolist()
        return [self._sample(number, first, generator) for number, first, _ in rows]

    def _sample(self, number: int, first: int, generator: np.random.Generator) -> Sample:
        feature, settings = self._features[number], self._settings
        tokenizer = self._windower.tokenizer
        question = feature.question[: self._windower.question_limit]
        room = self._windower.room(question)
        held = [(a, b) for a, b in feature.answers if first <= a and b < first + room]
        if held and generator.random() < settings.crop:
            a, b = held[generator.integers(len(held))]
            first = int(generator.integers(max(0, b + 1 - room), a + 1))
        inputs = tokenizer.pair(question, feature.context[first : first + room])
        labels = labels_in(inputs, first, feature.answers)
        if settings.cutout:
            is_cut = generator.random(len(inputs.ids)) < generator.uniform(0, settings.cutout)
            for start, end in labels:
                is_cut[start : end + 1] = False
            inputs.ids[inputs.context][is_cut[inputs.context]] = (
                tokenizer.mask_id or tokenizer.unknown_id or 0
            )
        return Sample(inputs, labels, [1 / len(labels)] * len(labels), number, first)
