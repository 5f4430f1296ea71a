"""A fitted confidence model and error bound, as a reader applies them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MARGIN_KNOTS = (-8.0, -4.0, 0.0, 4.0, 8.0)


def feature_row(signals: Mapping[str, float], names: Sequence[str]) -> list[float]:
    """The named signals, then hinges that let the margin's effect bend."""
    hinges = (max(0.0, signals["margin"] - knot) for knot in _MARGIN_KNOTS)
    return [*(signals[name] for name in names), *hinges]


@dataclass(frozen=True, kw_only=True)
class ConfidenceModel:
    """A softmax over three cases: the best span is right; there is no answer; neither."""

    signals: list[str]
    weights: list[list[float]]
    biases: list[float]
    ranges: list[list[float]]
    """The lowest and highest features that it was fitted on. It does not extrapolate."""

    def chances(self, signals: Mapping[str, float]) -> NDArray[np.float64]:
        features = np.clip(feature_row(signals, self.signals), self.ranges[0], self.ranges[1])
        scores = np.asarray(self.weights) @ features + self.biases
        return np.asarray(np.exp(scores - np.logaddexp.reduce(scores)))


@dataclass(frozen=True, kw_only=True)
class Calibration:
    reader: dict[str, Any]
    """Everything that decided the answers on which it was fitted."""
    model: ConfidenceModel
    fitted_on: list[str] = field(default_factory=list)
    """Keys of the contexts behind `model`. A bound cannot be tested on those."""
    max_error: float | None = None
    min_confidence: float | None = None
    """Answering only from here up keeps wrong answers within `max_error`."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Calibration:
        return replace(cls(**stored), model=ConfidenceModel(**stored["model"]))

    def differences(self, reader: Mapping[str, Any]) -> list[str]:
        return [name for name, value in self.reader.items() if reader.get(name) != value]
