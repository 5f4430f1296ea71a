"""A workbook's cells as its user sees them."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from quoth.errors import InputError
from quoth.files import check_size

Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a first cell and of a last, from 0."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_sheets(content: bytes, path: Path, most_bytes: int) -> dict[str, list[Any]]:
    """Each sheet's rows. A cell that is merged down, as a shared context often is, is in each."""
    from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

    try:
        if content.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            check_size(sum(part.file_size for part in parts), most_bytes, f"{path}, unpacked,")
        book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(content)), {}
        for name in book.sheet_names:
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges or []
            except MergedCellsNotSupported:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                merged = list(_merged_in_open_document(content, name))
            sheets[name] = _fill_down(sheet.to_python(skip_empty_area=False), merged)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"{path} is encrypted, damaged or not a spreadsheet: {error}") from error
    return sheets


def _merged_in_open_document(content: bytes, name: str) -> Iterator[Range]:
    body = zipfile.Path(io.BytesIO(content), "content.xml")
    if not body.exists() or b"number-rows-spanned" not in (xml := body.read_bytes()):
        return
    tables, top = ElementTree.fromstring(xml).iter(f"{_TABLE}table"), 0
    for table in (own for own in tables if own.get(f"{_TABLE}name") == name):
        for row in table.iter(f"{_TABLE}table-row"):
            column = 0
            for cell in row:
                if (height := _count(cell, "rows-spanned")) > 1:
                    yield (top, column), (top + height - 1, column)
                column += _count(cell, "columns-repeated")
            top += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    number = element.get(f"{_TABLE}number-{what}", "")
    return int(number) if number.isdecimal() else 1


def _fill_down(rows: list[Any], merged: list[Range]) -> list[Any]:
    filled_to: dict[int, int] = {}
    for (top, column), (bottom, _) in sorted(merged):
        if filled_to.get(column, -1) < top < len(rows) and column < len(rows[top]):
            filled_to[column] = bottom
            for row in rows[top : bottom + 1]:
                row[column] = rows[top][column]
    return rows
