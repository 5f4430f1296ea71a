"""Rows into JSONL, Parquet and CSV files, streamed and written atomically."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from quoth.data.cells import guard
from quoth.errors import InputError
from quoth.files import atomic, atomic_text

Rows = Iterable[Mapping[str, Any]]


def write_jsonl(rows: Rows, path: Path) -> None:
    with atomic_text(path) as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def write_sheet(rows: Rows, path: Path, columns: Sequence[str]) -> None:
    """A CSV or TSV for spreadsheets: a BOM so that Excel reads UTF-8, and no cell a formula."""
    with atomic_text(path, "utf-8-sig") as file:
        writer = csv.writer(file, "excel-tab" if path.suffix.lower() == ".tsv" else "excel")
        writer.writerow(columns)
        for row in rows:
            cells = (row[column] for column in columns)
            writer.writerow(guard(cell) if isinstance(cell, str) else cell for cell in cells)


def write_parquet(rows: Rows, path: Path, prototype: Mapping[str, Any]) -> None:
    """`prototype` is a row with no nulls or empty lists, from which the schema is taken."""
    import pyarrow
    import pyarrow.parquet

    schema = pyarrow.Table.from_pylist([prototype]).schema
    remaining = iter(rows)
    with atomic(path) as draft, pyarrow.parquet.ParquetWriter(draft, schema) as writer:
        while batch := list(islice(remaining, 4096)):
            try:
                writer.write_table(pyarrow.Table.from_pylist(batch, schema))
            except UnicodeError as error:
                raise InputError("Parquet cannot hold a lone surrogate. Write .jsonl") from error
