"""A log of finished rows, from which an interrupted job carries on."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from quoth.errors import warn
from quoth.files import exclusive

_FORMAT_VERSION = 1


class Journal:
    """Rows as JSON lines, under a header that identifies the job."""

    def __init__(self, file: BinaryIO, job: str) -> None:
        self._file = file
        self._count = 0
        header = _line({"format_version": _FORMAT_VERSION, "job": job})
        file.seek(0)
        if (found := file.readline()) != header:
            if found:
                warn("The data, model or settings changed since the interrupted run: starting anew")
            file.truncate(0)
            file.write(header)
            return
        end = len(header)
        for line in file:
            if not line.endswith(b"\n") or b"\0" in line:  # cut short by a kill or a power loss
                break
            end += len(line)
            self._count += 1
        file.truncate(end)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        self._file.readline()
        return map(json.loads, self._file)

    def append(self, row: object) -> None:
        self._file.write(_line(row))
        self._file.flush()
        self._count += 1


def _line(row: object) -> bytes:
    return json.dumps(row).encode() + b"\n"


@contextmanager
def open_journal(output: Path, job: str) -> Iterator[Journal]:
    """The journal of the `job` that makes `output`; removed when the block ends without error."""
    path = output.with_name(f".{output.name}.partial")
    with exclusive(output):
        with path.open("a+b") as file:
            journal = Journal(file, job)
            try:
                yield journal
            except BaseException:
                if not len(journal):
                    file.close()
                    path.unlink()
                raise
        path.unlink()
