"""Bootstrap intervals that resample documents, since questions on one document are alike."""

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000
SEED = 0


def bootstrap_interval(values: ArrayLike, documents: ArrayLike) -> list[float] | None:
    """The 95% interval of the mean of `values`. One document gives none."""
    _, owners = np.unique(documents, return_inverse=True)
    sums, counts = np.bincount(owners, np.asarray(values, float)), np.bincount(owners)
    if len(counts) < 2:
        return None
    generator = np.random.default_rng(SEED)
    draws = (generator.integers(len(counts), size=len(counts)) for _ in range(RESAMPLES))
    means = [sums[draw].sum() / counts[draw].sum() for draw in draws]
    return [float(bound) for bound in np.percentile(means, [2.5, 97.5])]
