"""One question on one context: the unit of every data set."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import xxhash


class Label(NamedTuple):
    """A gold answer. Once loaded, `context[start:end] == text`."""

    text: str
    start: int = -1

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class _Blank(tuple[Label, ...]):
    __slots__ = ()


BLANK = _Blank()
"""Answers left empty with no word why: unanswerable, unless the whole file is like that."""


class Example(NamedTuple):
    id: str
    question: str
    context: str
    answers: tuple[Label, ...] | None = None
    """None if unlabelled, empty if unanswerable."""
    title: str | None = None
    language: str | None = None
    meta: Mapping[str, Any] = {}
    """Other fields of the source, and where the example came from."""
    lost: tuple[str, ...] = ()
    """Gold answers that are not in the context. They can be scored against, but not trained on."""

    @property
    def is_labelled(self) -> bool:
        return self.answers is not None

    @property
    def is_unanswerable(self) -> bool:
        return self.answers == () and not self.lost

    @property
    def gold_texts(self) -> list[str]:
        return [*(answer.text for answer in self.answers or ()), *self.lost]

    @property
    def document(self) -> str:
        """What splits and intervals keep together: the article if it is known, else the context."""
        return self.title or self.context

    def tagged(self, **fields: Any) -> Example:
        return self._replace(meta={**self.meta, **fields})


class Rejection(NamedTuple):
    """A row that was left out, and why."""

    example: Example
    reason: str
    place: str = ""
    is_malformed: bool = False
    """True if the file is at fault, false if the row is sound but of no use here."""


def fingerprint(examples: Iterable[Example]) -> str:
    """Changes with any id, question, context or answer, and with their order."""
    total = xxhash.xxh3_128()
    for e in examples:
        total.update(f"{e.id}\0{e.question}\0{e.context}\0{e.answers}\0".encode(errors="replace"))
    return total.hexdigest()


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case or spacing."""
    return " ".join(text.casefold().split())


@lru_cache(maxsize=16)
def context_key(context: str) -> str:
    """A short `text_key`, by which a reader folder knows the contexts that it was fitted on."""
    return xxhash.xxh3_64_hexdigest(text_key(context).encode(errors="replace"))
