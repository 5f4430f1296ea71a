"""One module for each layout of a record."""

from collections.abc import Iterable
from typing import Any

from quoth.data.example import Example, Rejection
from quoth.data.formats import label_studio, mrqa, newsqa, squad, tydi
from quoth.data.formats.rows import RowParser


def parse_record(record: Any, rows: RowParser) -> Iterable[Example | Rejection]:
    """Recognise a record's layout by its keys. Offsets come out as the file gave them."""
    if not isinstance(record, dict):
        raise TypeError(f"an object was expected, not {str(record)[:40]!r}")
    if "paragraphs" in record:
        return squad.parse_article(record)
    if "qas" in record:
        return mrqa.parse_context(record)
    if record.keys() == {"header"}:
        return ()
    if "document_plaintext" in record:
        return [tydi.parse_row(record)]
    if isinstance(record.get("questions"), list) and "text" in record:
        return newsqa.parse_story(record)
    if isinstance(record.get("data"), dict):
        return [label_studio.parse_task(record, rows)]
    if newsqa.is_row(record):
        return [newsqa.parse_row(record)]
    return [rows.parse(record)]
