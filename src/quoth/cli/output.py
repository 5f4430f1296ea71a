"""Results on standard output and messages on standard error. Users' text stays text."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # these could drive the terminal


def printable(text: object) -> str:
    return _CONTROL.sub("\ufffd", re.sub(r"\s+", " ", str(text)))


def complain(kind: str, message: object) -> None:
    from tqdm import tqdm

    tqdm.write(f"{kind}: {printable(message)}", sys.stderr)


def print_json(value: object) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    print(json.dumps(value, ensure_ascii=not is_unicode, indent=2))


def format_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(format_value, value)) or "-"
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {format_value(item)}" for key, item in value.items()) or "-"
    if isinstance(value, float):
        return f"{value:,.2f}" if abs(value) >= 0.01 or not value else f"{value:.2g}"
    if type(value) is int:
        return f"{value:,}"
    return "-" if value is None else printable(value)


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    cells = [[Text(format_value(cell)) for cell in row] for row in rows]
    names = header or [""] * len(cells[0])
    columns = (Column(Text(printable(name)), overflow="fold") for name in names)
    table = Table(*columns, box=None, show_header=bool(header), pad_edge=False)
    for row in cells:
        table.add_row(*row)
    Console(width=None if sys.stdout.isatty() else 400).print(table)


def print_facts(facts: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(facts)
    else:
        print_table(None, [(name.replace("_", " "), value) for name, value in facts.items()])
