"""Scoring a reader, or a file of predictions, on a data set."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from quoth.data import Data, Dataset, Example, as_dataset
from quoth.data.example import context_key
from quoth.data.predictions import Prediction, read_predictions
from quoth.errors import InputError, name_some, warn
from quoth.files import StrPath
from quoth.progress import progress
from quoth.reader.batch import answer_examples, pairs_of, survey
from quoth.reader.folders import trained_on as trained_contexts
from quoth.reader.reader import Reader
from quoth.scoring.comparison import diagnose_gap, paired_test
from quoth.scoring.outcomes import Judgement, judge, no_labels
from quoth.scoring.report import report

Predictions = StrPath | Mapping[str, str]
_MODEL_SIGNATURE = (
    "|model:{model}@{fingerprint:.8}|precision:{precision}"
    "|window:{windows[length]},{windows[overlap]}"
    "|longest:{decoding[max_answer_length]}|threshold:{decoding[threshold]:g}"
)


def evaluate(
    data: Data,
    *,
    predictions: Predictions | None = None,
    reader: Reader | None = None,
    exhaustive: bool = False,
    against: Reader | Predictions | None = None,
    validation: Data | None = None,
    validation_predictions: Predictions | None = None,
    trained_on: Sequence[Data] = (),
) -> dict[str, Any]:
    """Score `predictions` (a file, or texts by id), or else the reader. Scores are in percent.

    With both, the predictions are taken as that reader's.
    `against` is a second system, for a paired test. With `validation`, the result explains the gap
    between that set and `data`; `trained_on` is training data that the reader does not know of.
    """
    dataset = as_dataset(data)
    total = _count_labelled(dataset)
    system = (reader := reader or Reader()) if predictions is None else predictions
    if validation is not None and not (validation_predictions or reader):
        raise InputError("Give the validation set's predictions too, or score a model")
    models = reader.describe(pairs_of(dataset)) if reader else []
    judgement = _judge(dataset, total, system, exhaustive)
    scores: dict[str, Any] = report(judgement) | {"comparison": None, "gap": None}
    scores["signature"] += "".join(_MODEL_SIGNATURE.format(**model) for model in models)
    scores["signature"] += "|exhaustive" * bool(exhaustive and models)
    if against is not None:
        other = _judge(dataset, total, against, exhaustive)
        scores["comparison"] = paired_test(judgement.outcomes, other.outcomes)
    if validation is not None:
        held_out, own = as_dataset(validation), validation_predictions or reader or system
        earlier = _judge(held_out, _count_labelled(held_out), own, exhaustive)
        trained = {context_key(e.context) for source in trained_on for e in as_dataset(source)}
        trained = trained.union(*(trained_contexts(Path(model["model"])) for model in models))
        scores["gap"] = diagnose_gap(earlier.outcomes, judgement.outcomes, trained)
    return scores


def _count_labelled(dataset: Dataset) -> int:
    """The number of questions, once it is known that some have answers."""
    found = survey(dataset)
    if not found.labelled:
        raise no_labels(dataset.name)
    return found.total


def _judge(
    dataset: Dataset, total: int, system: Reader | Predictions, exhaustive: bool
) -> Judgement:
    if isinstance(system, Reader):
        results = answer_examples(dataset, partial(system.stream, exhaustive=exhaustive), total)
        return judge((e, Prediction(answer.text, answer.confidence)) for e, answer in results)
    judgement = judge(
        progress(match_predictions(dataset, system), "Scoring", unit="questions", total=total)
    )
    if missing := judgement.missing_ids:
        warn(f"{len(missing):,} questions have no prediction, and score 0: {name_some(missing)}")
    return judgement


def match_predictions(
    examples: Iterable[Example], predictions: Predictions
) -> Iterator[tuple[Example, Prediction | None]]:
    """Each example with its prediction. Where an id repeats, they pair up in order."""
    is_file = isinstance(predictions, str | os.PathLike)
    given = read_predictions(Path(predictions) if is_file else predictions)  # type: ignore[arg-type]
    seen: Counter[str] = Counter()
    for example in examples:
        seen[example.id] += 1
        own = given.get(example.id)
        yield example, own[min(seen[example.id], len(own)) - 1] if own else None
    if extra := [id_ for id_, n in seen.items() if len({p.text for p in given.get(id_, ())}) > n]:
        raise InputError(f"The predictions give differing answers for one id: {name_some(extra)}")
