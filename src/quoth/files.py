"""Reading files within limits, and writing them all at once or not at all."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import xxhash

from quoth.errors import InputError

StrPath = str | os.PathLike[str]
MEGABYTE = 1_000_000


def check_size(size: int, limit: int, name: object) -> None:
    if size > limit:
        raise InputError(f"{name} is over the limit of {limit // MEGABYTE:,} MB. Split it up")


def check_file(path: Path, limit: int) -> None:
    """Refuse what is missing, too large, or not a regular file: a pipe could block for ever."""
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path")
    check_size(path.stat().st_size, limit, path)


def decode(content: bytes, name: object) -> str:
    import chardet

    uncoloured = content.replace(b"\x1b", b" ")  # a log's colour codes do not make it binary
    guess = chardet.detect(
        uncoloured,
        max_bytes=len(content) or 1,
        prefer_superset=True,
        exclude_encodings=["hz", "utf-7"],
    )
    if guess["encoding"] is None:
        raise InputError(f"{name} is a binary file, not text")
    return content.decode(guess["encoding"], "replace")


def read_text(path: Path, limit: int = 1000 * MEGABYTE) -> str:
    check_file(path, limit)
    return decode(path.read_bytes(), path)


def read_json(path: Path) -> Any:
    check_file(path, 1000 * MEGABYTE)
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error


def digest(*parts: object) -> str:
    """A short fingerprint of values, by their JSON form, and of files, by their content."""
    total = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                total.update(hashlib.file_digest(file, xxhash.xxh3_128).digest())
        else:
            total.update(json.dumps(part, sort_keys=True, default=str).encode())
    return total.hexdigest()


def digest_tree(path: Path) -> str:
    """Of a file, or of all the files in a folder."""
    return digest(*sorted(file for file in [path, *path.rglob("*")] if file.is_file()))


def check_output(output: Path, inputs: Iterable[StrPath]) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file for the output")
    if output.exists() and any(Path(path).exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input. Choose another name for the output")


@contextmanager
def atomic(destination: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or folder; it becomes `destination` on success."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(
        tempfile.mkdtemp(suffix=".draft", prefix=f".{destination.name}.", dir=destination.parent)
    )
    try:
        draft = staging / destination.name
        yield draft
        for path in [draft, *draft.rglob("*")]:
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        draft.replace(destination)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def atomic_text(destination: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    # A lone surrogate is written as \udXXX, which is also its JSON escape.
    with (
        atomic(destination) as draft,
        draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        yield file


def write_json(destination: Path, value: object) -> None:
    with atomic_text(destination) as file:
        file.write(json.dumps(value, ensure_ascii=False, indent=2) + "\n")


@contextmanager
def exclusive(output: Path) -> Iterator[None]:
    """Hold `output` for one run. The lock dies with its process, so a kill leaves it free."""
    from filelock import FileLock, Timeout

    output = output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(output.with_name(f".{output.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing {output}. Wait, or name another output") from None
    try:
        yield
    finally:
        if os.name == "posix":
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()
