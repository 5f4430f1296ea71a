"""A data set's scores. The keys are always the same; a score with nothing under it is None."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from quoth.data import Example
from quoth.errors import InputError
from quoth.scoring.intervals import RESAMPLES, SEED, bootstrap_interval
from quoth.scoring.metrics import exact_match, f1, jaccard
from quoth.text.language import ENGLISH, detect_language
from quoth.version import __version__


class _Outcome(NamedTuple):
    exact: float
    f1: float
    jaccard: float
    empty_f1: float
    answerable: bool
    abstained: bool
    document: int


def score(results: Iterable[tuple[Example, str | None]]) -> dict[str, Any]:
    """Score (example, predicted text) pairs, in percent. A prediction of None is missing: wrong."""
    rows, missing, languages, unlabelled = [], [], set(), 0
    documents: dict[int, int] = {}
    for example, prediction in results:
        if not example.is_labelled:
            unlabelled += 1
            continue
        if prediction is None:
            missing.append(example.id)
        languages.add(language := language_of(example))
        document = documents.setdefault(hash(example.document), len(documents))
        rows.append(_judge(example, prediction, language, document))
    if not rows:
        raise no_labels("The data")
    outcomes = _Outcome._make(map(np.array, zip(*rows, strict=True)))
    return _summarize(outcomes) | {
        "missing": len(missing),
        "missing_ids": missing,
        "unlabelled": unlabelled,
        "signature": f"quoth:{__version__}|languages:{','.join(sorted(languages))}"
        f"|intervals:95%,by-document,{RESAMPLES},seed{SEED}",
    }


def no_labels(name: str) -> InputError:
    return InputError(
        f"{name} has no answers. If they are in a column with an unusual name, add --columns "
        "answer=NAME; to answer unlabelled questions, use `quoth predict`"
    )


_detect = lru_cache(maxsize=16)(detect_language)


def language_of(example: Example) -> str:
    """As the data states it, or else as detected in the context, or failing that the question."""
    if example.language:
        return example.language
    language = _detect(example.context)
    is_unclear = language == ENGLISH and len(example.context) < 100
    return detect_language(f"{example.question} {example.context}") if is_unclear else language


def _judge(example: Example, prediction: str | None, language: str, document: int) -> _Outcome:
    golds = [*example.gold_texts, *example.meta.get("aliases", ())]
    facts = f1("", golds, language), not example.is_unanswerable
    if prediction is None:
        return _Outcome(0.0, 0.0, 0.0, *facts, False, document)
    scores = exact_match(prediction, golds, language), f1(prediction, golds, language)
    return _Outcome(*scores, jaccard(prediction, golds), *facts, not prediction.strip(), document)


def _percent(values: Any) -> float | None:
    return 100 * float(np.mean(values)) if len(values) else None


def _summarize(outcomes: Any) -> dict[str, Any]:
    """`outcomes` is an `_Outcome` with an array in each field."""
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
        "jaccard": _percent(outcomes.jaccard),
        "empty_baseline_f1": _percent(outcomes.empty_f1),
        "exact_interval": bootstrap_interval(100 * outcomes.exact, outcomes.document),
        "f1_interval": bootstrap_interval(100 * outcomes.f1, outcomes.document),
        "documents": int(outcomes.document.max()) + 1,
    }
