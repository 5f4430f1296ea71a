"""What a step reads: files, models, and what other steps made."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from quoth.data import Dataset
from quoth.data.records import HUB_PREFIX
from quoth.errors import InputError

_DATA_KEYS = {"data", "validation", "trained_on", "target"}
_FILE_KEYS = {"text", "predictions", "validation_predictions", "out_of_fold", "answers"}
_MODEL_KEYS = {"model", "members", "student", "encoder", "against"}
INPUT_KEYS = _DATA_KEYS | _FILE_KEYS | _MODEL_KEYS
_DATASET_KEYS = {"path", "limit", "language", "columns"}
_REFERENCE = re.compile(r"@([\w-]+)(?:/([\w./-]+)|:(\w+))?")


class Reference(NamedTuple):
    """ "@step" is a step's output, "@step/train.json" a file in it, and "@step:f1" a result."""

    step: str
    file: str | None
    result: str | None

    @classmethod
    def parse(cls, value: Any) -> Reference | None:
        match = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
        return cls(*match.groups()) if match else None


def find_references(value: Any) -> list[Reference]:
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [reference for item in items for reference in find_references(item)]
    return [reference] if (reference := Reference.parse(value)) else []


def locate(key: str, value: Any, folder: Path) -> Any:
    """Files and folders become `Path`s. References and names on the Hub stay as they are."""
    if isinstance(value, list):
        return [locate(key, item, folder) for item in value]
    if isinstance(value, dict) and key in _DATA_KEYS:
        if "path" not in value or value.keys() - _DATASET_KEYS:
            raise InputError(f"a table for {key} has a path, and perhaps limit, language, columns")
        return value | {"path": locate(key, value["path"], folder)}
    if not isinstance(value, str):
        raise InputError(f"{key} must name a file, a model or a step, not {value!r}")
    if Reference.parse(value) or value.startswith(HUB_PREFIX):
        return value
    if (path := folder / Path(value).expanduser()).exists():
        return path.resolve()
    if key in _MODEL_KEYS and re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", value):
        return value
    raise InputError(f"{key} names {path}, which does not exist")


def as_argument(key: str, value: Any) -> Any:
    """As the public functions take it."""
    if isinstance(value, list) and key in INPUT_KEYS:
        return [as_argument(key, item) for item in value]
    if key not in _DATA_KEYS:
        return str(value) if isinstance(value, Path) else value
    options = dict(value) if isinstance(value, dict) else {"path": value}
    return Dataset(options.pop("path"), **options)


def context_files(key: str, value: Any) -> list[Path]:
    """What the tables among a located `value` take their contexts from."""
    if isinstance(value, list):
        return [path for item in value for path in context_files(key, item)]
    is_file = isinstance(value.get("path") if isinstance(value, dict) else value, Path)
    return as_argument(key, value).context_files() if is_file and key in _DATA_KEYS else []
