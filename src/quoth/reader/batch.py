"""Answering and scoring whole data sets."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, tee
from pathlib import Path
from typing import Any, NamedTuple

from quoth.data import Data, Dataset, Example, as_dataset
from quoth.data.example import fingerprint
from quoth.data.predictions import SUFFIXES, read_predictions, write_predictions
from quoth.errors import InputError, name_some, warn
from quoth.files import StrPath, check_output, digest
from quoth.journal import open_journal
from quoth.progress import progress
from quoth.reader.reader import Reader
from quoth.scoring.report import no_labels, score
from quoth.version import __version__


class _Survey(NamedTuple):
    total: int
    labelled: int
    repeated_ids: list[str]
    fingerprint: str


def predict(
    data: Data,
    output: StrPath,
    *,
    reader: Reader | None = None,
    exhaustive: bool = False,
    kaggle: bool = False,
) -> int:
    """Answer every question into `output`, and return how many. An interrupted call resumes.

    The suffix chooses the format. With `kaggle`, or the name submission.csv, it is Kaggle's.
    """
    dataset, path = as_dataset(data), Path(output)
    kaggle = kaggle or path.name.lower() == "submission.csv"
    if path.suffix.lower() not in ((".csv",) if kaggle else SUFFIXES):
        endings = ".csv" if kaggle else ", ".join(SUFFIXES)
        raise InputError(f"Cannot tell how to write {path}. End its name in {endings}")
    check_output(path, dataset.files)
    survey = _survey(dataset)
    if survey.repeated_ids and (kaggle or path.suffix.lower() == ".json"):
        raise InputError(
            f"{dataset.name} gives one id to different questions, and {path} holds one answer "
            f"for each: {name_some(survey.repeated_ids)}. Write .jsonl, or make the ids unique"
        )
    reader = reader or Reader()
    models = reader.describe((example.question, example.context) for example in dataset)
    job = digest(__version__, survey.fingerprint, models, reader.language, exhaustive)
    with open_journal(path, job) as journal:
        for row in prediction_rows(
            dataset, reader, total=survey.total, done=len(journal), exhaustive=exhaustive
        ):
            journal.append(row)
        write_predictions(journal, path, kaggle=kaggle)
    return survey.total


def evaluate(
    data: Data,
    *,
    predictions: StrPath | Mapping[str, str] | None = None,
    reader: Reader | None = None,
    exhaustive: bool = False,
) -> dict[str, Any]:
    """Score `predictions` (a file, or texts by id), or else the reader. Scores are in percent."""
    dataset = as_dataset(data)
    survey = _survey(dataset)
    if not survey.labelled:
        raise no_labels(dataset.name)
    if predictions is not None:
        return _score_predictions(dataset, predictions, survey)
    reader = reader or Reader()
    models = reader.describe((example.question, example.context) for example in dataset)
    rows = prediction_rows(dataset, reader, total=survey.total, exhaustive=exhaustive)
    scores = score(zip(dataset, (row["text"] for row in rows), strict=True))
    for model in models:
        scores["signature"] += (
            "|model:{model}@{fingerprint:.8}|precision:{precision}"
            "|window:{windows[length]},{windows[overlap]}"
            "|longest:{decoding[max_answer_length]}|threshold:{decoding[threshold]:g}"
        ).format(**model)
    return scores


def _survey(dataset: Dataset) -> _Survey:
    """Walk the data once, so that a fault at its end shows before the model starts."""
    contents: dict[str, int] = {}
    labels: Counter[bool] = Counter()
    repeated = []

    def count(example: Example) -> Example:
        labels[example.is_labelled] += 1
        content = hash((example.question, example.context))
        if contents.setdefault(example.id, content) != content:
            repeated.append(example.id)
        return example

    identity = fingerprint(map(count, dataset))
    dataset.report(strict=True)
    return _Survey(labels.total(), labels[True], repeated, identity)


def prediction_rows(
    examples: Iterable[Example],
    reader: Reader,
    *,
    total: int,
    done: int = 0,
    exhaustive: bool = False,
) -> Iterator[dict[str, Any]]:
    """A row for each example after the first `done`."""
    ahead, behind = tee(islice(examples, done, None))
    answers = reader.stream(((e.question, e.context) for e in ahead), exhaustive=exhaustive)
    results = zip(behind, answers, strict=True)
    for example, answer in progress(
        results, "Answering", unit="questions", total=total, initial=done
    ):
        fields = {name: getattr(answer, name) for name in ("text", "start", "end", "confidence")}
        yield {"id": example.id, "question": example.question} | fields


def _score_predictions(
    dataset: Dataset, predictions: StrPath | Mapping[str, str], survey: _Survey
) -> dict[str, Any]:
    is_file = isinstance(predictions, str | os.PathLike)
    texts = read_predictions(Path(predictions) if is_file else predictions)  # type: ignore[arg-type]
    seen: Counter[str] = Counter()

    def predicted(example: Example) -> str | None:
        seen[example.id] += 1
        if example.id not in texts:
            return None
        return texts[example.id][min(seen[example.id], len(texts[example.id])) - 1]

    results = progress(dataset, "Scoring", unit="questions", total=survey.total)
    scores = score((example, predicted(example)) for example in results)
    if missing := scores["missing_ids"]:
        warn(f"{len(missing):,} questions have no prediction, and score 0: {name_some(missing)}")
    if extra := [id_ for id_, count in seen.items() if len(set(texts.get(id_, ()))) > count]:
        raise InputError(f"The predictions give differing answers for one id: {name_some(extra)}")
    return scores
