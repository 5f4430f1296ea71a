"""Whether confidences mean what they say, and whether they tell right from wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_BINS = 10
_CURVE_POINTS = 20


def confidence_scores(confidence: NDArray[Any], is_right: NDArray[np.bool_]) -> dict[str, Any]:
    """As shares from 0 to 1. All are None unless every outcome has a confidence."""
    if np.isnan(confidence).any():
        return dict.fromkeys(("calibration_error", "reliability", "risk_coverage", "aurc"))
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    reliability = [
        {
            "confidence": float(confidence[bins == number].mean()),
            "accuracy": float(is_right[bins == number].mean()),
            "questions": int(np.sum(bins == number)),
        }
        for number in np.unique(bins)
    ]
    gaps = (abs(row["confidence"] - row["accuracy"]) * row["questions"] for row in reliability)
    risks = _risks(confidence, is_right)
    counts = np.unique(np.ceil(np.linspace(0, len(risks), _CURVE_POINTS + 1)[1:]).astype(int))
    return {
        "calibration_error": sum(gaps) / len(confidence),
        "reliability": reliability,
        "risk_coverage": [
            [count / len(risks), risks[count - 1].item()] for count in counts.tolist()
        ],
        "aurc": float(risks.mean()),
    }


def _risks(confidence: NDArray[Any], is_right: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The share wrong among the n most confident, for each n. Ties share their errors."""
    _, groups, sizes = np.unique(-confidence, return_inverse=True, return_counts=True)
    errors = np.repeat(np.bincount(groups, ~is_right) / sizes, sizes)
    return np.cumsum(errors) / np.arange(1, len(errors) + 1)
