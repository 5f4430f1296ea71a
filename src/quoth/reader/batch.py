"""Answering whole data sets."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice, tee
from pathlib import Path
from typing import Any, NamedTuple

from quoth.data import Data, Dataset, Example, as_dataset
from quoth.data.example import fingerprint
from quoth.data.predictions import SUFFIXES, write_predictions
from quoth.errors import InputError, name_some
from quoth.files import StrPath, check_output, digest
from quoth.journal import open_journal
from quoth.progress import progress
from quoth.reader.answer import Answer
from quoth.reader.cluster import stream_on_ray
from quoth.reader.reader import Reader
from quoth.version import __version__

Stream = Callable[[Iterable[tuple[str, str]]], Iterator[Answer]]


class Survey(NamedTuple):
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
    ray: str | None = None,
) -> int:
    """Answer every question into `output`, and return how many. An interrupted call resumes.

    The suffix chooses the format. With `kaggle`, or the name submission.csv, it is Kaggle's.
    `ray` is the address of a cluster to do the work, or "local".
    """
    dataset, path = as_dataset(data), Path(output)
    kaggle = kaggle or path.name.lower() == "submission.csv"
    if path.suffix.lower() not in ((".csv",) if kaggle else SUFFIXES):
        endings = ".csv" if kaggle else ", ".join(SUFFIXES)
        raise InputError(f"Cannot tell how to write {path}. End its name in {endings}")
    check_output(path, dataset.files)
    found = survey(dataset)
    if found.repeated_ids and (kaggle or path.suffix.lower() == ".json"):
        raise InputError(
            f"{dataset.name} gives one id to different questions, and {path} holds one answer "
            f"for each: {name_some(found.repeated_ids)}. Write .jsonl, or make the ids unique"
        )
    reader = reader or Reader()
    models = reader.describe(pairs_of(dataset))
    stream: Stream = partial(reader.stream, exhaustive=exhaustive)
    if ray is not None:
        known = {model["fingerprint"] for model in models}
        stream = partial(
            stream_on_ray, reader, address=ray, fingerprints=known, exhaustive=exhaustive
        )
    job = digest(__version__, found.fingerprint, models, reader.language, exhaustive)
    with open_journal(path, job) as journal:
        for result in answer_examples(dataset, stream, found.total, done=len(journal)):
            journal.append(prediction_row(*result))
        write_predictions(journal, path, kaggle=kaggle)
    return found.total


def survey(dataset: Dataset) -> Survey:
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
    return Survey(labels.total(), labels[True], repeated, identity)


def pairs_of(examples: Iterable[Example]) -> Iterator[tuple[str, str]]:
    return ((example.question, example.context) for example in examples)


def answer_examples(
    examples: Iterable[Example], stream: Stream, total: int, done: int = 0
) -> Iterable[tuple[Example, Answer]]:
    """Each example after the first `done`, with its answer."""
    ahead, behind = tee(islice(examples, done, None))
    results = zip(behind, stream(pairs_of(ahead)), strict=True)
    return progress(results, "Answering", unit="questions", total=total, initial=done)


def prediction_row(example: Example, answer: Answer) -> dict[str, Any]:
    fields = {name: getattr(answer, name) for name in ("text", "start", "end", "confidence")}
    return {"id": example.id, "question": example.question} | fields
