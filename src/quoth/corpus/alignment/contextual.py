"""The default aligner: weighs contextual word alignment, fuzzy matches and span shapes."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from quoth.corpus.alignment.evidence import Array, Evidence, gather_evidence
from quoth.corpus.alignment.words import WordEncoder
from quoth.data import Label

Weights = dict[str, float]


@cache
def _shipped_weights() -> dict[str, Any]:
    """Fitted by benchmarks/fit_alignment.py."""
    return dict(json.loads((files(__package__) / "weights.json").read_bytes()))


def find_answer(
    encoder: WordEncoder, source: str, answer: Label, target: str, hint: str = ""
) -> tuple[Label, float] | None:
    """The answer in `target`, and an estimate of its F1 against a translator's choice."""
    evidence = gather_evidence(encoder.encode(source), answer, encoder.encode(target), hint)
    if evidence is None:
        return None
    weights = _shipped_weights()
    (start, end), signs = choose_span(evidence, weights["span"])
    odds = sum(weights["confidence"][name] * value for name, value in signs.items())
    return Label(target[start:end], start), float(1 / (1 + np.exp(-odds)))


def choose_span(evidence: Evidence, weights: Weights) -> tuple[list[int], dict[str, float]]:
    """The span with the best expected overlap, and the signs of whether to trust it."""
    scores = np.sum([weights[name] * values for name, values in evidence.features.items()], axis=0)
    probabilities = np.exp(scores - np.logaddexp.reduce(scores))
    expected = overlaps(evidence.spans, evidence.spans) ** 2 @ probabilities
    best = int(np.argmax(expected))
    own = {name: float(evidence.features[name][best]) for name in ("coverage", "purity", "same")}
    signs = {"constant": 1.0, "expected": float(expected[best])} | own | evidence.support
    return evidence.spans[best].tolist(), signs


def overlaps(spans: Array, others: Array) -> Array:
    """`[spans, others]`: the F1 of their characters."""
    shared = np.minimum(spans[:, 1:], others[:, 1]) - np.maximum(spans[:, :1], others[:, 0])
    return np.asarray(2 * shared.clip(0) / (np.diff(spans) + np.diff(others).T))
