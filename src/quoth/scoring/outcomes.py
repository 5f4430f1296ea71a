"""How each question of a data set went, as a table."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from quoth.data import Example
from quoth.data.example import context_key
from quoth.data.predictions import Prediction
from quoth.errors import InputError
from quoth.scoring.metrics import exact_match, f1, jaccard
from quoth.text.language import ENGLISH, detect_language

RIGHT = 0.5
"""An outcome with a lower F1 is wrong."""


class Outcomes(NamedTuple):
    """Each field is an array, with an entry for each labelled question."""

    exact: Any
    f1: Any
    jaccard: Any
    empty_f1: Any
    confidence: Any
    """NaN where it is not known."""
    answerable: Any
    abstained: Any
    document: Any
    context: Any
    context_length: Any
    answer_length: Any
    language: Any
    source: Any
    kind: Any


class Judgement(NamedTuple):
    outcomes: Outcomes
    missing_ids: list[str]
    unlabelled: int


def judge(results: Iterable[tuple[Example, Prediction | None]]) -> Judgement:
    """A prediction of None is missing, and so wrong."""
    rows, missing, unlabelled = [], [], 0
    documents: dict[int, int] = {}
    for example, prediction in results:
        if not example.is_labelled:
            unlabelled += 1
            continue
        if prediction is None:
            missing.append(example.id)
        document = documents.setdefault(hash(example.document), len(documents))
        rows.append(_row(example, prediction, document))
    if not rows:
        raise no_labels("The data")
    columns = (
        np.array(c, object if isinstance(c[0], str) else None) for c in zip(*rows, strict=True)
    )
    return Judgement(Outcomes._make(columns), missing, unlabelled)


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


def golds_of(example: Example) -> tuple[list[str], str]:
    """The texts that count as right, and the language in which to compare them."""
    return [*example.gold_texts, *example.meta.get("aliases", ())], language_of(example)


def _row(example: Example, prediction: Prediction | None, document: int) -> Outcomes:
    golds, language = golds_of(example)
    text, confidence = prediction or ("", None)
    is_given = prediction is not None
    return Outcomes(
        exact=exact_match(text, golds, language) * is_given,
        f1=f1(text, golds, language) * is_given,
        jaccard=jaccard(text, golds) * is_given,
        empty_f1=f1("", golds, language),
        confidence=np.nan if confidence is None else confidence,
        answerable=not example.is_unanswerable,
        abstained=is_given and not text.strip(),
        document=document,
        context=context_key(example.context),
        context_length=len(example.context),
        answer_length=len(golds[0]) if golds else 0,
        language=language,
        source=str(example.meta.get("source", "")),
        kind=str(example.meta.get("kind") or "unstated") if example.is_unanswerable else "",
    )
