"""Skimming: between layers, dropping the sentences that are unlikely to hold the answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from quoth.engines.engine import Floats, Inputs

QUESTION = -1
"""The owner of every token outside the context."""
Owners = NDArray[np.intp]
NAMED_FEATURES = 6
"""A sentence's features are these, and then its mean state."""
_TYPICAL_SENTENCE = 30


def find_owners(inputs: Inputs) -> Owners:
    owners = np.full(len(inputs.ids), QUESTION)
    positions = np.arange(inputs.context.start, inputs.context.stop)
    starts = () if inputs.sentences is None else inputs.sentences
    owners[inputs.context] = np.searchsorted(starts, positions, "right")
    return owners


def describe_sentences(states: Floats, owners: Owners) -> tuple[Floats, NDArray[np.intp]]:
    """`[sentences, features]`, and each sentence's length in tokens."""
    unit = states - states.mean(axis=0)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-6
    question, context = unit[owners == QUESTION], unit[owners != QUESTION]
    _, starts, lengths = np.unique(owners[owners != QUESTION], True, return_counts=True)
    likeness = np.einsum("td,qd->tq", context, question)  # BLAS's threads would fight the engine's
    nearest = np.maximum.reduceat(likeness, starts)
    lead = nearest - nearest.max(axis=0)
    match = np.column_stack([nearest.mean(axis=1), nearest.max(axis=1), (lead == 0).mean(axis=1)])
    beside = np.pad(match[:, 0] - match[:, 0].max(), 1, constant_values=-0.2)
    means = np.add.reduceat(context, starts) / lengths[:, None]
    features = [match, beside[:-2], beside[2:], np.log(lengths), means]
    return np.column_stack(features).astype(np.float32), lengths


@dataclass(frozen=True)
class Skimmer:
    cuts: tuple[int, ...]
    """The layers after which it looks."""
    weights: Floats
    """`[cuts, features]`. A softmax over sentences gives the chance that each holds the answer."""
    floors: Floats
    """The chance that a sentence of typical length needs, to pass each cut. Longer needs more."""

    def keep(self, stage: int, states: Floats, owners: Owners) -> NDArray[np.bool_]:
        """Which of `[tokens, width]` states go on. `owners` has the sentence of each."""
        is_kept: NDArray[np.bool_] = owners == QUESTION
        if not is_kept.all():
            features, lengths = describe_sentences(states, owners)
            scores = (features * self.weights[stage]).sum(axis=1)
            chances = np.exp(scores - np.logaddexp.reduce(scores))
            is_likely = chances >= self.floors[stage] * lengths / _TYPICAL_SENTENCE
            is_kept[~is_kept] = (is_likely | (scores == scores.max())).repeat(lengths)
        return is_kept
