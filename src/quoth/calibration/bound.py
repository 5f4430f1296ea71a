"""A confidence threshold with a guaranteed error rate, by Learn-then-Test (Angelopoulos et al.).

Each threshold on a fixed grid is a hypothesis, "more than P of the answers above it are wrong",
with an exact binomial test. They are tested from strict to lenient by the fallback procedure: a
few get a share of the 5%, and one that is rejected hands its level on to the next. So the chance
of accepting any bad threshold is at most 5%, whether or not the error rises steadily.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quoth.calibration.material import Mask
from quoth.errors import InputError

LEVEL = 0.05
_THRESHOLDS = np.linspace(0.995, 0, 200)
# Where the levels are spent: at a confidence of 1 - P times the key. If confidence means what it
# says, a test has most power a little above 1 - P. The others are for when it does not.
_STARTS = {0.25: 0.05, 0.6: 0.85, 1.2: 0.1}


def certify(confidences: NDArray[np.float64], is_wrong: Mask, max_error: float) -> float | None:
    """The lowest confidence from which at most `max_error` of the answers are wrong, if any."""
    from scipy.stats import binom

    answered, wrong = _counts(confidences, is_wrong)
    shares = np.zeros(len(_THRESHOLDS))
    for multiple, share in _STARTS.items():
        shares[np.argmin(abs(_THRESHOLDS - (1 - multiple * max_error)))] += share
    lowest, level = None, 0.0
    for threshold, share, p in zip(
        _THRESHOLDS, shares, binom.cdf(wrong, answered, max_error), strict=True
    ):
        level += LEVEL * share
        if level and p <= level:
            lowest = float(threshold)
        else:
            level = 0.0
    return lowest


def shortfall(
    confidences: NDArray[np.float64], is_wrong: Mask, max_error: float, questions: int
) -> InputError:
    """Why nothing could be certified from data of so many `questions`, and what would do."""
    answered, wrong = _counts(confidences, is_wrong)
    # Half an error more than was seen, since a clean run of a few answers says little.
    room = max_error - (wrong + 0.5) / (answered + 1)
    evidence = np.max(np.where(room > 0, room**2 * answered, 0)) / (max_error * (1 - max_error))
    aim = f"to guarantee at most {max_error * 100:g}% wrong answers"
    if not evidence and len(confidences) * max_error >= 50:
        return InputError(
            f"Even the reader's surest answers are too often wrong {aim}. Raise --max-error, or "
            "train on data like this"
        )
    wanted = 2.7**2  # standard errors: a significant result, four times in five
    needed = max(2 * questions, questions * wanted / evidence if evidence else 100 / max_error)
    rounded = int(round(needed, 1 - int(math.log10(needed))))
    return InputError(
        f"{questions:,} questions are too few {aim}. Roughly {rounded:,} are needed: add data, or "
        "raise --max-error"
    )


def _counts(
    confidences: NDArray[np.float64], is_wrong: Mask
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """At each threshold, the answers given and those that are wrong."""
    given, wrong = np.sort(confidences), np.sort(confidences[is_wrong])
    return len(given) - np.searchsorted(given, _THRESHOLDS), len(wrong) - np.searchsorted(
        wrong, _THRESHOLDS
    )
