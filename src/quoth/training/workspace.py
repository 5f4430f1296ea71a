"""A run's output folder: claimed for one job, and filled so that a kill loses nothing."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from quoth.engines.hub import weight_files
from quoth.errors import InputError
from quoth.files import atomic, exclusive, read_json, write_json
from quoth.reader.manifest import MANIFEST
from quoth.training.hardware import Hardware
from quoth.training.loop import Log

_RECORD = "run.json"
_FORMAT_VERSION = 1


def claim(output: Path, job: str) -> None:
    """Mark a new or empty folder as this job's, or check that it already is."""
    record = output / _RECORD
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file. Name a folder for the output")
    if not record.exists():
        if output.exists() and any(
            not name.startswith(f".{_RECORD}") for name in os.listdir(output)
        ):
            raise InputError(f"{output} already holds something else. Name a new or empty folder")
        write_json(record, {"format_version": _FORMAT_VERSION, "job": job})
    elif read_json(record) != {"format_version": _FORMAT_VERSION, "job": job}:
        raise InputError(
            f"{output} holds a run with other data, settings or model. Repeat that command to "
            "resume it, or name a new folder"
        )


@contextmanager
def workspace(output: Path, job: str, hardware: Hardware) -> Iterator[Path]:
    """Hold `output` for `job`, and yield a folder for unfinished work, removed on success."""
    work = output / ".unfinished"
    with ExitStack() as stack:

        def enter() -> None:
            claim(output, job)
            stack.enter_context(exclusive(output / _RECORD))
            claim(output, job)  # again, in case another job's claim came between
            for draft in list(output.glob("**/.*.draft")):  # left by a kill during a save
                shutil.rmtree(draft, ignore_errors=True)

        hardware.on_main(enter)
        yield work
        hardware.on_main(lambda: shutil.rmtree(work, ignore_errors=True))


def publish(reader: Path, output: Path) -> None:
    """Put a reader's files into `output`. What lets it load comes last."""
    last = weight_files(reader) or [reader / MANIFEST]
    for path in sorted(filter(Path.is_file, reader.rglob("*")), key=lambda p: (p in last, p)):
        with atomic(output / path.relative_to(reader)) as draft:
            shutil.copyfile(path, draft)


@contextmanager
def metrics_log(output: Path, trackers: Sequence[str], hardware: Hardware) -> Iterator[Log]:
    """Rows go to metrics.jsonl, and to the trackers that accelerate knows by these names."""
    from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

    available = list(map(str, get_available_trackers())) if trackers else []
    if absent := [name for name in trackers if name not in available]:
        raise InputError(f"The tracker {absent[0]!r} is not installed. Installed: {available}")
    opened = []
    for kind in (LOGGER_TYPE_TO_CLASS[name] for name in trackers if hardware.rank == 0):
        opened.append(kind(output.resolve().name, *[output] * kind.requires_logging_directory))
        opened[-1].start()

    def log(row: dict[str, Any]) -> None:
        if hardware.rank == 0:
            with (output / "metrics.jsonl").open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
        numbers = {name: value for name, value in row.items() if isinstance(value, float)}
        for tracker in opened:
            tracker.log(
                {f"{row['run']}/{name}": x for name, x in numbers.items()}, step=row["step"]
            )

    try:
        yield log
    finally:
        for tracker in opened:
            tracker.finish()
