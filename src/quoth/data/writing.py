"""Saving examples, in any format that the loader reads back whole."""

from collections.abc import Iterable
from pathlib import Path

from quoth.data.example import Example, Label, Rejection
from quoth.data.formats import label_studio, squad
from quoth.data.formats.rows import to_cells, to_row
from quoth.data.sinks import write_jsonl, write_parquet, write_sheet
from quoth.errors import InputError, name_some, warn
from quoth.files import StrPath, atomic_text

_BY_SUFFIX = {
    ".json": "squad",
    ".jsonl": "jsonl",
    ".parquet": "parquet",
    ".csv": "csv",
    ".tsv": "csv",
}
_FORMATS = [*dict.fromkeys(_BY_SUFFIX.values()), "label-studio"]
_PROTOTYPE = Example("", "", "", (Label("", 0),), "", "")


def output_format(path: StrPath, format: str | None = None) -> str:
    chosen = format or _BY_SUFFIX.get(Path(path).suffix.lower())
    if chosen not in _FORMATS:
        raise InputError(
            f"Cannot tell how to write {path}. End its name in {', '.join(_BY_SUFFIX)}, "
            f"or choose a format from {', '.join(_FORMATS)}"
        )
    return chosen


def save(
    examples: Iterable[Example], path: StrPath, *, format: str | None = None
) -> list[Rejection]:
    """Write examples in `format`, or else by the suffix; .json is SQuAD 2.0.

    Answers that are not in their text are left out, with a warning, and returned.
    """
    path, format = Path(path), output_format(path, format)
    rejections: list[Rejection] = []

    def keep(example: Example) -> bool:
        if example.lost:
            rejections.append(Rejection(example, "an answer is not in the text"))
        return bool(example.answers) or not example.lost

    kept = (example._replace(lost=()) for example in examples if keep(example))
    if format == "jsonl":
        write_jsonl(map(to_row, kept), path)
    elif format == "parquet":
        write_parquet(map(to_row, kept), path, to_row(_PROTOTYPE))
    elif format == "csv":
        write_sheet(map(to_cells, kept), path, list(to_cells(_PROTOTYPE)))
    else:
        with atomic_text(path) as file:
            (squad if format == "squad" else label_studio).write(kept, file)
    if ids := [rejection.example.id for rejection in rejections]:
        warn(
            f"{path} leaves out the answers of {len(ids):,} questions, which are not in their "
            f"text: {name_some(ids)}. `quoth data check --rejected SHEET.csv` lists them"
        )
    return rejections


def save_rejections(rejections: Iterable[Rejection], path: StrPath) -> None:
    """A sheet of rejected rows with their reasons. Once put right, it loads like any other."""
    rows = ({"reason": r.reason, "place": r.place} | to_cells(r.example) for r in rejections)
    write_sheet(rows, Path(path), ["reason", "place", *to_cells(_PROTOTYPE)])
