"""The paragraphs to annotate, from a data set or from documents."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

import regex

from quoth.data import Data, Example, as_dataset
from quoth.data.texts import holds_documents
from quoth.documents import Documents
from quoth.text.sentences import split_sentences

_SHORTEST, _LONGEST = 200, 1500


class Paragraph(NamedTuple):
    context: str
    title: str | None
    language: str | None
    questions: list[Example]


def read_paragraphs(data: Data) -> list[Paragraph]:
    dataset = as_dataset(data)
    if dataset.files and holds_documents(dataset.name):
        return [
            Paragraph(text, PurePath(document.source or "").stem, None, [])
            for document in Documents.load(dataset.name)
            for text in _cut(document.text)
        ]
    found: dict[str, Paragraph] = {}
    for e in dataset.read():
        found.setdefault(e.context, Paragraph(e.context, e.title, e.language, [])).questions.append(
            e
        )
    return list(found.values())


def _cut(text: str) -> Iterator[str]:
    """At blank lines, but a heading joins what follows, and a long run is cut between sentences."""
    first = last = 0
    for start, end in split_sentences(text):
        is_break = regex.search(r"\n\s*\n|\f", text[last:start]) and last - first >= _SHORTEST
        if last > first and (is_break or end - first > _LONGEST):
            yield text[first:last].strip()
            first = start
        last = end
    if last > first:
        yield text[first:last].strip()
