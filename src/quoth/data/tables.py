"""Rows out of CSV, TSV and spreadsheets, wherever the header is and whatever the separator."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from quoth.data.cells import as_text, unguard
from quoth.data.columns import plain_name
from quoth.data.sheets import read_sheets
from quoth.errors import InputError, warn
from quoth.files import MEGABYTE, decode

Row = tuple[str, dict[str, Any]]
"""A place such as "row 7", and the cells by column name."""
HeaderTest = Callable[[list[str]], list[str]]
"""Says which needed columns a would-be header lacks."""

MAX_TABLE_BYTES = 2000 * MEGABYTE
_TITLE_ROWS = 30


class NoHeaderError(InputError):
    def __init__(self, nearest: list[str]) -> None:
        self.nearest = nearest


def read_table(content: bytes, path: Path, lacks: HeaderTest) -> list[Row]:
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = read_sheets(content, path, MAX_TABLE_BYTES)
        name = _best_reading({name: rows[:_TITLE_ROWS] for name, rows in sheets.items()}, lacks)
        for other, rows in sheets.items():
            if other != name and any(not lacks(_names(row)) for row in rows[:_TITLE_ROWS]):
                warn(f"{path}: only the sheet {name!r} is read. Save {other!r} as its own file")
        return list(_rows(sheets[name], path, lacks))
    csv.field_size_limit(MAX_TABLE_BYTES)
    text = decode(content, path)
    openings = {
        separator: list(
            islice(csv.reader(_lines(text[:100_000]), delimiter=separator), _TITLE_ROWS)
        )
        for separator in ",;\t|"
    }
    separator = _best_reading(openings, lacks)
    header = next(row for row in openings[separator] if not lacks(_names(row)))
    is_spaced = all(name.startswith(" ") for name in header[1:])  # typed as "a, b, c"
    return list(_rows(_cells(text, separator, is_spaced, path), path, lacks))


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline="")


def _names(row: Sequence[Any]) -> list[str]:
    return [as_text(cell).strip() for cell in row]


def _best_reading(openings: dict[str, list[Any]], lacks: HeaderTest) -> str:
    """The separator or sheet whose first rows hold a header."""
    headers = [(key, _names(row)) for key, rows in openings.items() for row in rows]
    key, header = min(
        headers, key=lambda h: (len(lacks(h[1])), sum(map(bool, h[1])) < 2), default=("", [])
    )
    if lacks(header):
        raise NoHeaderError(header)
    return key


def _cells(text: str, separator: str, is_spaced: bool, path: Path) -> Iterator[list[str]]:
    # Strict, or one stray quotation mark would swallow the rows after it.
    reader = csv.reader(_lines(text), delimiter=separator, strict=True, skipinitialspace=is_spaced)
    number = 0
    try:
        for number, row in enumerate(reader, start=1):  # noqa: B007
            yield list(map(unguard, row))
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: a quotation mark is unclosed or misplaced ({error}). "
            "Put the whole cell in quotes, and double those inside it"
        ) from error


def _rows(cells: Iterable[Sequence[Any]], path: Path, lacks: HeaderTest) -> Iterator[Row]:
    numbered = enumerate(cells, start=1)
    header = next(names for _, row in numbered if not lacks(names := _names(row)))
    plain = [plain_name(name) for name in header if plain_name(name)]
    if repeated := [name for name in plain if plain.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]!r}. Rename one")
    for number, row in numbered:
        names = _names(row)
        if not any(names) or names == header:
            continue
        if any(names[len(header) :]):
            raise InputError(
                f"{path}, row {number}: {len(row)} cells under {len(header)} column names. "
                "Put quotes around a cell that holds the separator"
            )
        padded = [*row, *[""] * len(header)]
        yield f"row {number}", {n: cell for n, cell in zip(header, padded, strict=False) if n}
