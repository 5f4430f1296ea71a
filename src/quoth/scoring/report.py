"""A data set's scores. The keys are always the same; a score with nothing under it is None."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth.data import Example
from quoth.data.predictions import Prediction
from quoth.scoring.confidence import confidence_scores
from quoth.scoring.intervals import RESAMPLES, SEED, bootstrap_interval
from quoth.scoring.outcomes import RIGHT, Judgement, Outcomes, judge
from quoth.version import __version__

_LENGTH_EDGES = (1000, 3000, 10_000, 30_000)
_LENGTH_NAMES = ("under 1k", "1k to 3k", "3k to 10k", "10k to 30k", "over 30k")


def score(results: Iterable[tuple[Example, str | None]]) -> dict[str, Any]:
    """Score (example, predicted text) pairs. A prediction of None is missing: wrong."""
    return report(judge((e, None if text is None else Prediction(text)) for e, text in results))


def report(judgement: Judgement) -> dict[str, Any]:
    """Scores in percent, except those of confidence."""
    outcomes = judgement.outcomes
    groups = {
        "language": outcomes.language,
        "source": outcomes.source,
        "length": length_groups(outcomes),
        "kind": outcomes.kind,
    }
    return {
        **_summarize(outcomes),
        **confidence_scores(outcomes.confidence, outcomes.f1 >= RIGHT),
        "breakdowns": {name: _break_down(outcomes, labels) for name, labels in groups.items()},
        "missing": len(judgement.missing_ids),
        "missing_ids": judgement.missing_ids,
        "unlabelled": judgement.unlabelled,
        "signature": f"quoth:{__version__}|languages:{','.join(sorted(set(outcomes.language)))}"
        f"|intervals:95%,by-document,{RESAMPLES},seed{SEED}",
    }


def length_groups(outcomes: Outcomes) -> NDArray[Any]:
    groups = np.digitize(outcomes.context_length, _LENGTH_EDGES)
    return np.asarray(np.array(_LENGTH_NAMES, object)[groups])


def _break_down(outcomes: Outcomes, labels: NDArray[Any]) -> dict[str, dict[str, Any]]:
    names, groups = np.unique(labels, return_inverse=True)
    totals = np.bincount(groups)
    means = {
        key: 100 * np.bincount(groups, getattr(outcomes, key)) / totals for key in ("exact", "f1")
    }
    return {
        name: {"total": int(totals[n])} | {key: float(values[n]) for key, values in means.items()}
        for n, name in enumerate(names)
        if name
    }


def _percent(values: Any) -> float | None:
    return 100 * float(np.mean(values)) if len(values) else None


def _summarize(outcomes: Outcomes) -> dict[str, Any]:
    answerable, abstained = outcomes.answerable, outcomes.abstained
    summary: dict[str, Any] = {}
    for prefix, chosen in (("", slice(None)), ("HasAns_", answerable), ("NoAns_", ~answerable)):
        summary[f"{prefix}exact"] = _percent(outcomes.exact[chosen])
        summary[f"{prefix}f1"] = _percent(outcomes.f1[chosen])
        summary[f"{prefix}total"] = len(outcomes.f1[chosen])
    precision, recall = ~answerable[abstained], abstained[~answerable]
    return summary | {
        "no_answer_precision": _percent(precision),
        "no_answer_recall": _percent(recall),
        "no_answer_f1": _percent(np.concatenate([precision, recall])),
        "wrong_answers": _percent(outcomes.f1[~abstained] < RIGHT),
        "answerable_answered": _percent(~abstained[answerable]),
        "jaccard": _percent(outcomes.jaccard),
        "empty_baseline_f1": _percent(outcomes.empty_f1),
        "exact_interval": bootstrap_interval(100 * outcomes.exact, outcomes.document),
        "f1_interval": bootstrap_interval(100 * outcomes.f1, outcomes.document),
        "documents": int(outcomes.document.max()) + 1,
    }
