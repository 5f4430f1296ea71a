"""A data set as token ids, cached on disk and memory-mapped.

Each context is stored once, and windows are cut as they are needed. So the cache is a fraction of
the size of stored windows, and serves every window setting and every random crop.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quoth.caching import cached
from quoth.data import Example
from quoth.data.example import fingerprint
from quoth.engines.engine import Integers
from quoth.engines.tokenizer import Tokenizer, Tokens
from quoth.files import digest
from quoth.progress import progress
from quoth.text.scripts import strip_span

_FORMAT_VERSION = 1


class Feature(NamedTuple):
    question: Integers
    context: Integers
    answers: list[list[int]]
    """The first and last token of each distinct answer."""
    is_unanswerable: bool


def answer_tokens(example: Example, tokens: Tokens) -> list[list[int]]:
    """The distinct labels of an example. An answer that the tokenizer drops whole has none."""
    spans = (
        tokens.covering(*strip_span(example.context, a.start, a.end)) for a in example.answers or ()
    )
    return [[first, last] for first, last in dict.fromkeys(spans) if first <= last]


class Features:
    def __init__(self, examples: Sequence[Example], tokenizer: Tokenizer) -> None:
        key = digest(_FORMAT_VERSION, tokenizer.fingerprint, fingerprint(examples))
        folder = cached("features", key, lambda folder: _build(examples, tokenizer, folder))
        self._values = np.asarray(np.memmap(folder / "values", np.int32, "r"))
        self._index = np.asarray(np.memmap(folder / "index", np.int64, "r")).reshape(-1, 6)

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, number: int) -> Feature:
        start, end, question, answers, after, is_unanswerable = self._index[number].tolist()
        values = self._values
        spans = values[answers:after].reshape(-1, 2).tolist()
        return Feature(values[question:answers], values[start:end], spans, bool(is_unanswerable))

    def answer_lengths(self) -> list[int]:
        return [last - first + 1 for n in range(len(self)) for first, last in self[n].answers]


def _build(examples: Sequence[Example], tokenizer: Tokenizer, folder: Path) -> None:
    by_context: dict[str, list[int]] = {}
    for number, example in enumerate(examples):
        by_context.setdefault(example.context, []).append(number)
    index = np.zeros((len(examples), 6), np.int64)
    with (folder / "values").open("wb") as file:

        def append(values: object) -> int:
            file.write(np.asarray(values, np.int32).tobytes())
            return file.tell() // 4

        end = append([0])  # an empty file cannot be mapped
        for context, numbers in progress(by_context.items(), "Tokenizing", unit="contexts"):
            tokens = tokenizer.encode(context)
            span = end, (end := append(tokens.ids))
            for number in numbers:
                example = examples[number]
                question = append(tokenizer.encode(example.question.strip()).ids)
                after = append(answer_tokens(example, tokens))
                index[number] = *span, end, question, after, example.is_unanswerable
                end = after
    index.tofile(folder / "index")
