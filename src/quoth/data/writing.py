"""Saving examples, in any format that the loader reads back whole."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from quoth.data.example import Example, Label, Rejection
from quoth.data.formats import label_studio, squad
from quoth.data.formats.rows import to_cells, to_row
from quoth.data.sinks import write_jsonl, write_parquet, write_sheet
from quoth.errors import InputError, name_some, warn
from quoth.files import StrPath, atomic, atomic_text, check_output

_BY_SUFFIX = {
    ".json": "squad",
    ".jsonl": "jsonl",
    ".parquet": "parquet",
    ".csv": "csv",
    ".tsv": "csv",
}
_FORMATS = [*dict.fromkeys(_BY_SUFFIX.values()), "label-studio"]
NOT_IN_TEXT = "an answer is not in the text"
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
) -> tuple[int, list[Rejection]]:
    """Write examples in `format`, or else by the suffix; .json is SQuAD 2.0.

    Returns how many were written, and those with answers that are not in their text: such answers
    are left out, with a warning.
    """
    path, format = Path(path), output_format(path, format)
    rejections: list[Rejection] = []

    written = 0

    def keep(example: Example) -> bool:
        nonlocal written
        if example.lost:
            rejections.append(Rejection(example, NOT_IN_TEXT))
        is_kept = bool(example.answers) or not example.lost
        written += is_kept
        return is_kept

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
            f"{path.name} leaves out the answers of {len(ids):,} questions, which are not in their "
            f"text: {name_some(ids)}. `quoth data check --rejected SHEET.csv` lists them"
        )
    return written, rejections


def save_parts(
    parts: Mapping[str, Iterable[Example]], folder: StrPath, suffix: str = ".json"
) -> dict[str, int]:
    """Write each part to a file in a new folder, all or none. Returns each file's count."""
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or empty folder")
    names = {f"{name}.{suffix.lstrip('.')}": examples for name, examples in parts.items()}
    with atomic(folder.resolve()) as draft:
        return {str(folder / name): save(part, draft / name)[0] for name, part in names.items()}


def check_sheet(path: Path, inputs: Iterable[StrPath]) -> None:
    check_output(path, inputs)
    if _BY_SUFFIX.get(path.suffix.lower()) != "csv":
        raise InputError(f"Rejected rows are written as a sheet. End {path} in .csv or .tsv")


def save_rejections(rejections: Iterable[Rejection], path: StrPath) -> None:
    """A sheet of rejected rows with their reasons. Once put right, it loads like any other."""
    rows = ({"reason": r.reason, "place": r.place} | to_cells(r.example) for r in rejections)
    write_sheet(rows, Path(path), ["reason", "place", *to_cells(_PROTOTYPE)])
