"""Two systems on one data set, and one system on two."""

import math
from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth.scoring.intervals import SEED, bootstrap_interval
from quoth.scoring.outcomes import Outcomes
from quoth.scoring.report import length_groups

_PERMUTATIONS = 10_000


def paired_test(first: Outcomes, second: Outcomes) -> dict[str, Any]:
    """The first system's lead in F1, with a permutation test that swaps whole documents."""
    differences = 100 * (first.f1 - second.f1)
    sums, generator = np.bincount(first.document, differences), np.random.default_rng(SEED)
    sums = sums[sums != 0]
    flipped = (sums @ generator.choice([-1.0, 1.0], len(sums)) for _ in range(_PERMUTATIONS))
    as_extreme = sum(abs(total) >= abs(sums.sum()) - 1e-9 for total in flipped)
    return {
        "other_f1": 100 * float(second.f1.mean()),
        "difference": float(differences.mean()),
        "interval": bootstrap_interval(differences, first.document),
        "p_value": float(as_extreme + 1) / (_PERMUTATIONS + 1),
        "better": int(np.sum(differences > 0)),
        "worse": int(np.sum(differences < 0)),
    }


def diagnose_gap(validation: Outcomes, test: Outcomes, trained: Set[str]) -> dict[str, Any]:
    """How many points of the fall from validation to test each difference would explain alone.

    Each is found by weighting the validation questions to resemble the test's in that respect.
    """
    sets = validation, test
    cuts = np.percentile([*validation.answer_length[validation.answerable], 0], [33, 67])
    groups = {
        "shared_documents": [np.array([key in trained for key in o.context]) for o in sets],
        "unanswerable_share": [~o.answerable for o in sets],
        "document_length": [length_groups(o) for o in sets],
        "answer_length": [np.digitize(o.answer_length, cuts) for o in sets],
    }
    measures = {
        "shared_documents": [100 * labels.mean() for labels in groups["shared_documents"]],
        "unanswerable_share": [100 * labels.mean() for labels in groups["unanswerable_share"]],
        "document_length": [np.median(o.context_length) for o in sets],
        "answer_length": [o.answer_length.sum() / max(1, o.answerable.sum()) for o in sets],
    }
    # Or a change in the unanswerable share would show as one in the answers' lengths too.
    among = {"answer_length": [o.answerable for o in sets]}
    causes = {}
    for name, labels in groups.items():
        ours, theirs = among.get(name, [slice(None)] * 2)
        effect = _effect(validation.f1[ours], labels[0][ours], labels[1][theirs])
        causes[name] = {
            "validation": float(measures[name][0]),
            "test": float(measures[name][1]),
            "explains": effect and effect * len(labels[0][ours]) / len(labels[0]),
        }
    spans = [bootstrap_interval(100 * o.f1, o.document) for o in sets]
    widths = [(span[1] - span[0]) / 2 for span in spans if span]
    return {
        "validation_f1": 100 * float(validation.f1.mean()),
        "gap": 100 * float(validation.f1.mean() - test.f1.mean()),
        "noise": math.hypot(*widths) if len(widths) == 2 else None,
        "causes": causes,
    }


def _effect(f1: NDArray[Any], ours: NDArray[Any], theirs: NDArray[Any]) -> float | None:
    """None if most of the test's questions are of kinds that validation lacks."""
    comparable = theirs[np.isin(theirs, ours)]
    if len(comparable) <= len(theirs) / 2:
        return None
    labels, counts = np.unique(comparable, return_counts=True)
    reweighted = np.average([f1[ours == label].mean() for label in labels], weights=counts)
    return 100 * float(f1.mean() - reweighted)
