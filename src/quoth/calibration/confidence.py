"""Fitting the confidence model."""

from collections.abc import Mapping, Sequence

import numpy as np

from quoth.errors import InputError
from quoth.spans.calibration import ConfidenceModel, feature_row

RIGHT, UNANSWERABLE, NEITHER = range(3)
_PENALTY = 5.0


def fit_confidence(signals: Sequence[Mapping[str, float]], cases: Sequence[int]) -> ConfidenceModel:
    """`cases` holds RIGHT, UNANSWERABLE or NEITHER for each question."""
    from sklearn.linear_model import LogisticRegression

    if not signals:
        raise InputError("No context has any text to quote. Check the data")
    names = sorted(signals[0])
    features = np.array([feature_row(own, names) for own in signals])
    centre, scale = features.mean(axis=0), features.std(axis=0) + 1e-3
    # Half a question of each case, so that one which the data lacks is unlikely, not impossible.
    rows = np.vstack([(features - centre) / scale, np.zeros((3, len(centre)))])
    fitted = LogisticRegression(alpha=_PENALTY, max_iter=1000).fit(
        rows, [*cases, RIGHT, UNANSWERABLE, NEITHER], [1.0] * len(cases) + [0.5] * 3
    )
    weights = fitted.coef_ / scale
    return ConfidenceModel(
        signals=names,
        weights=weights.tolist(),
        biases=(fitted.intercept_ - weights @ centre).tolist(),
        ranges=[features.min(axis=0).tolist(), features.max(axis=0).tolist()],
    )
