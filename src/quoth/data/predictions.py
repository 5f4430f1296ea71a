"""Files of predicted answers."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from quoth.data.cells import as_text
from quoth.data.columns import plain_name
from quoth.data.records import Records
from quoth.data.sinks import Rows, write_jsonl, write_parquet, write_sheet
from quoth.data.tables import NoHeaderError
from quoth.errors import InputError
from quoth.files import atomic_text, read_json

SUFFIXES = (".json", ".jsonl", ".parquet", ".csv")
_PROTOTYPE = {"id": "", "question": "", "text": "", "start": 0, "end": 0, "confidence": 0.0}
_TEXT_NAMES = ("text", "predictionstring", "predictiontext", "prediction", "answer")


class Prediction(NamedTuple):
    text: str
    confidence: float | None = None


def write_predictions(rows: Rows, path: Path, *, kaggle: bool) -> None:
    suffix = path.suffix.lower()
    if kaggle:
        with atomic_text(path) as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["id", "PredictionString"])
            writer.writerows([row["id"], row["text"]] for row in rows)
    elif suffix == ".csv":
        write_sheet(rows, path, list(_PROTOTYPE))
    elif suffix == ".parquet":
        write_parquet(rows, path, _PROTOTYPE)
    elif suffix == ".jsonl":
        write_jsonl(rows, path)
    else:
        with atomic_text(path) as file:
            file.write("{")
            for index, row in enumerate(rows):
                entry = json.dumps({row["id"]: row["text"]}, ensure_ascii=False)[1:-1]
                file.write(("," if index else "") + "\n" + entry)
            file.write("\n}\n")


def read_predictions(source: Path | Mapping[str, str]) -> dict[str, list[Prediction]]:
    """What is predicted for each id: more than one where the data repeats an id."""
    rows: Iterable[tuple[str, Any]]
    if not isinstance(source, Path):
        rows = [("predictions", {"id": id_, "text": text}) for id_, text in source.items()]
    elif source.suffix.lower() == ".json" and isinstance(content := read_json(source), dict):
        rows = [(f"id {id_}", {"id": id_, "text": text}) for id_, text in content.items()]
    else:
        rows = Records(str(source), _lacks)
    predictions = defaultdict(list)
    place = "its header"
    try:
        for place, row in rows:  # noqa: B007
            cells = {plain_name(name): cell for name, cell in row.items()}
            text = next(cells[name] for name in _TEXT_NAMES if name in cells)
            predictions[as_text(cells["id"]).strip()].append(_prediction(text, cells))
    except (NoHeaderError, KeyError, StopIteration, TypeError, AttributeError) as error:
        raise InputError(
            f"{source}, {place}: predictions must be {{id: text}}, or rows with an id and a text"
        ) from error
    return dict(predictions)


def _prediction(text: Any, cells: Mapping[str, Any]) -> Prediction:
    """Only a confidence from 0 to 1 is one; a spreadsheet may have written it with a comma."""
    try:
        confidence = float(as_text(cells.get("confidence")).replace(",", "."))
    except ValueError:
        return Prediction(as_text(text))
    return Prediction(as_text(text), confidence if 0 <= confidence <= 1 else None)


def _lacks(header: list[str]) -> list[str]:
    names = set(map(plain_name, header))
    return [need[0] for need in (("id",), _TEXT_NAMES) if names.isdisjoint(need)]
