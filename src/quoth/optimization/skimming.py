"""Fitting a skimmer to the model's own answers, so it needs no labels."""

from collections.abc import Sequence

import numpy as np

from quoth.engines.cpu import CpuEngine
from quoth.engines.engine import Floats, Inputs
from quoth.engines.skimming import NAMED_FEATURES, QUESTION, describe_sentences, find_owners
from quoth.errors import InputError
from quoth.progress import progress

FLOORS = (0.002, 0.004, 0.007, 0.012, 0.02, 0.04, 0.08)
_PENALTY = 10.0


def choose_cuts(layers: int) -> tuple[int, ...]:
    return tuple(sorted({round(layers * twelfths / 12) for twelfths in (3, 7)} - {0, layers}))


def spread_floor(floor: float, cuts: Sequence[int], layers: int) -> Floats:
    """Bolder at the later cuts, where the model has all but made up its mind."""
    return np.array([floor * 3 * cut / layers for cut in cuts], np.float32)


def fit_weights(engine: CpuEngine, windows: Sequence[Inputs]) -> Floats:
    """`engine` is already cut into the stages between which the skimmer will work."""
    features, targets = [], []
    traces = progress(
        engine.trace(windows), "Fitting a skimmer", unit="windows", total=len(windows)
    )
    for inputs, (*stages, logits) in zip(windows, traces, strict=True):
        owners = find_owners(inputs)
        if len(target := sentence_targets(inputs, logits, owners[owners != QUESTION])) > 1:
            features.append([describe_sentences(states, owners)[0] for states in stages])
            targets.append(target)
    if not targets:
        raise InputError("each context is a single sentence")
    return np.stack([fit_softmax(stage, targets) for stage in zip(*features, strict=True)])


def sentence_targets(inputs: Inputs, logits: Floats, owners: np.ndarray) -> Floats:
    """Each sentence's share of the answer; less in all where the model is sure there is none."""
    context = logits[inputs.context]
    shares = np.exp(context - np.logaddexp.reduce(context, axis=0)).mean(axis=1)
    margin = context.max(axis=0).sum() - logits[inputs.null].sum()
    weight = 0.6 + 0.4 * np.tanh((margin + 4) / 4)
    return np.add.reduceat(weight * shares, np.unique(owners, return_index=True)[1]).astype("f")


def fit_softmax(groups: Sequence[Floats], targets: Sequence[Floats]) -> Floats:
    """Weights whose softmax over each group's rows is closest to its targets."""
    from scipy.optimize import minimize

    rows = np.concatenate([group - group.mean(axis=0) for group in groups])
    scale = rows.std(axis=0) + 1e-6
    # The few features that say how well a sentence matches carry over to any text. The many
    # that say what it is about do so less, and are held back more.
    scale[NAMED_FEATURES:] *= 4
    rows /= scale
    wanted, sizes = np.concatenate(targets), [len(group) for group in groups]
    starts = np.cumsum([0, *sizes[:-1]])
    totals = np.add.reduceat(wanted, starts).repeat(sizes)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (rows @ weights.astype(np.float32)).astype(float)
        scores -= np.logaddexp.reduceat(scores, starts).repeat(sizes)
        slope = (totals * np.exp(scores) - wanted).astype(np.float32) @ rows
        return _PENALTY / 2 * weights @ weights - wanted @ scores, slope + _PENALTY * weights

    fitted = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B")
    return np.asarray(fitted.x / scale, np.float32)
