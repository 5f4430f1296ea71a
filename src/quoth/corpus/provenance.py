"""Where each example came from, and which examples are the same."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import PurePath

from quoth.data import Data, Example, as_dataset


def read_with_origin(data: Data) -> list[Example]:
    """The examples, each with its `source` file and its `source_id` there. The first ones stay."""
    dataset = as_dataset(data)
    source = PurePath(dataset.name).name if dataset.files else dataset.name
    return [
        example._replace(meta={"source": source, "source_id": example.id, **example.meta})
        for example in dataset.read()
    ]


def pool(sources: Iterable[Data]) -> list[Example]:
    """The examples of several sources, each with its origin."""
    return [example for source in sources for example in read_with_origin(source)]


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case or spacing."""
    return " ".join(text.casefold().split())


def pair_keys(examples: Iterable[Example]) -> Iterator[tuple[int, str]]:
    """For each example, a key for its context and one for its question, valid in this process."""
    context_key = cache(lambda context: hash(text_key(context)))
    return ((context_key(e.context), text_key(e.question)) for e in examples)
