"""Plain text out of documents and data sets, for work that needs no questions."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from quoth.data.cells import as_text
from quoth.data.columns import plain_name
from quoth.data.records import Records
from quoth.data.tables import NoHeaderError
from quoth.documents import Documents
from quoth.documents.formats import SUFFIXES
from quoth.errors import InputError

_TEXT_NAMES = ("text", "context", "content", "body", "paragraph", "passage", "document")


def holds_documents(source: str) -> bool:
    return Path(source).is_dir() or Path(source).suffix.lower() in SUFFIXES


def read_texts(source: str, column: str | None = None) -> Iterator[str]:
    """A context that neighbouring questions repeat comes once."""
    texts: Iterator[str]
    if holds_documents(source):
        texts = (document.text for document in Documents.load(source))
    else:
        texts = _from_records(source, [plain_name(column)] if column else list(_TEXT_NAMES))
    return (text for text, _ in groupby(texts) if text.strip())


def _from_records(source: str, names: list[str]) -> Iterator[str]:
    def lacks(header: list[str]) -> list[str]:
        return names[:1] if set(names).isdisjoint(map(plain_name, header)) else []

    def text_of(record: Any) -> str:
        cells = {plain_name(name): cell for name, cell in record.items()}
        return as_text(cells[min(cells.keys() & names, key=names.index)])

    place = "its header"
    try:
        for place, record in Records(source, lacks, streaming=True):  # noqa: B007
            nested = record.get("paragraphs")  # SQuAD's articles
            yield from map(text_of, nested if isinstance(nested, list) else [record])
    except InputError as error:
        if not isinstance(error, NoHeaderError):
            raise
        raise _no_text(source, place, names) from error
    except (ValueError, TypeError, AttributeError) as error:
        raise _no_text(source, place, names) from error


def _no_text(source: str, place: str, names: list[str]) -> InputError:
    return InputError(
        f"{source}, {place}: there is no {names[0]!r}. Name its column with --text-column"
    )
