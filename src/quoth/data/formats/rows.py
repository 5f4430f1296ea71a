"""A question to a row: Hugging Face's layout, chaii's, and anyone's spreadsheet."""

import json
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from quoth.data.cells import as_offset, as_text, unpack, without_decimal
from quoth.data.columns import Columns
from quoth.data.example import BLANK, Example, Label
from quoth.data.tables import NoHeaderError

_UNLABELLED = "unknown"
_TRUE = {"true", "1", "1.0", "yes", "y", "verdadero", "vrai", "wahr"}


class RowParser:
    def __init__(self, columns: Columns, resolve_context: Callable[[str], str]) -> None:
        self._columns = columns
        self._resolve_context = resolve_context

    def parse(self, row: dict[str, Any]) -> Example:
        roles = self._columns.roles(tuple(row))
        if self._columns.missing_from(row):
            raise NoHeaderError(list(row))
        cells = {role: row[name] for role, name in roles.items()}
        context = self._resolve_context(as_text(cells["context"]))
        # In Hugging Face's layout, null answers are not the same as an empty list of them.
        is_null = roles.get("answer") == "answers" and cells["answer"] is None
        return Example(
            as_text(cells.get("id")).strip(),
            as_text(cells["question"]),
            context,
            None if is_null or "answer" not in cells else _answers(cells, context),
            as_text(cells.get("title")).strip() or None,
            as_text(cells.get("language")).strip() or None,
            _meta({name: cell for name, cell in row.items() if name not in roles.values()}),
        )


def _answers(cells: dict[str, Any], context: str) -> tuple[Label, ...] | None:
    flag = as_text(cells.get("impossible")).strip().lower()
    if flag in _TRUE:
        return ()
    texts, starts = cells["answer"], unpack(cells.get("start"))
    if isinstance(texts, str) and (texts == "[]" or texts not in context):  # "[12]" may be a quote
        texts = unpack(texts)
    if isinstance(texts, list) and texts and isinstance(texts[0], dict):
        texts, starts = [a["text"] for a in texts], [a.get("answer_start") for a in texts]
    elif isinstance(texts, dict):
        texts, starts = texts["text"], texts.get("answer_start")
    labels = tuple(
        Label(text if text in context else without_decimal(text), as_offset(start))
        for cell, start in zip_longest(_listed(texts), _listed(starts))
        if (text := as_text(cell)).strip()
    )
    return labels or (None if flag == _UNLABELLED else BLANK)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _meta(others: dict[str, Any]) -> dict[str, Any]:
    """The other cells, as JSON can hold them, with those that `to_row` packed together."""
    meta = {
        name: cell if isinstance(cell, str | int | float | list | dict) else str(cell)
        for name, cell in others.items()
        if cell not in ("", None)
    }
    packed = meta.get("meta")
    if isinstance(packed, dict) or str(packed).startswith('{"'):
        del meta["meta"]
        return meta | (packed if isinstance(packed, dict) else json.loads(str(packed)))
    return meta


def describe(example: Example) -> dict[str, Any]:
    names = ("id", "title", "language", "question", "context")
    return {name: getattr(example, name) for name in names}


def to_row(example: Example) -> dict[str, Any]:
    """Hugging Face's layout. `meta` is JSON text, so that every row has the same schema."""
    labels = example.answers or ()
    answers = {"text": [a.text for a in labels], "answer_start": [a.start for a in labels]}
    return describe(example) | {
        "answers": answers if example.is_labelled else None,
        "is_impossible": example.is_unanswerable if example.is_labelled else None,
        "meta": json.dumps(dict(example.meta), ensure_ascii=False) if example.meta else "",
    }


def to_cells(example: Example) -> dict[str, Any]:
    """A spreadsheet's row: one answer as it stands, several as a list."""
    row = to_row(example)
    texts = example.gold_texts
    starts = [answer.start for answer in example.answers or ()]
    is_plain = len(texts) <= 1 and not "".join(texts).lstrip().startswith(("[", "{"))
    return describe(example) | {
        "answer": "".join(texts) if is_plain else repr(texts),
        "answer_start": "".join(map(str, starts)) if is_plain else repr(starts),
        "is_impossible": str(row["is_impossible"]).lower() if example.is_labelled else _UNLABELLED,
        "meta": row["meta"],
    }
