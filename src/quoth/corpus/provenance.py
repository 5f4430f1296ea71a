"""Where each example came from, and which examples are the same."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import PurePath

from quoth.data import Data, Example, as_dataset
from quoth.data.example import context_key, text_key
from quoth.errors import warn
from quoth.scoring.outcomes import no_labels


def read_with_origin(data: Data) -> list[Example]:
    """The examples, each with its `source` file and its `source_id` there. The first ones stay."""
    dataset = as_dataset(data)
    source = PurePath(dataset.name).name if dataset.files else dataset.name
    return [
        example._replace(meta={"source": source, "source_id": example.id, **example.meta})
        for example in dataset.read()
    ]


def as_sources(data: Data | Sequence[Data]) -> Sequence[Data]:
    """One data set or several, as several."""
    is_several = isinstance(data, list | tuple) and data and not isinstance(data[0], Example)
    return data if is_several else [data]  # type: ignore[return-value,list-item]


def labelled_examples(data: Data) -> list[Example]:
    dataset = as_dataset(data)
    rows = dataset.read()
    labelled = [example for example in rows if example.is_labelled]
    if not labelled:
        raise no_labels(dataset.name)
    if len(labelled) < len(rows):
        warn(f"{dataset.name}: left out {len(rows) - len(labelled):,} unlabelled questions")
    return labelled


def pool(sources: Iterable[Data]) -> list[Example]:
    """The examples of several sources, each with its origin."""
    return [example for source in sources for example in read_with_origin(source)]


def pair_keys(examples: Iterable[Example]) -> Iterator[tuple[str, str]]:
    """For each example, a key for its context and one for its question."""
    key = cache(context_key)
    return ((key(e.context), text_key(e.question)) for e in examples)
