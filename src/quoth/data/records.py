"""Records out of a file or a Hub data set, whatever it is packed in."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from quoth.data.json_stream import JsonRecords
from quoth.data.tables import MAX_TABLE_BYTES, HeaderTest, Row, read_table
from quoth.errors import InputError, require_extra
from quoth.files import MEGABYTE, check_file, check_size

HUB_PREFIX = "hf:"
_MAX_FILE_BYTES = 50_000 * MEGABYTE
_MAX_EXPANSION = 200  # text packs about 4 to 1, and a context repeated in every row about 50


class Records:
    """Can be walked again and again. JSON and Parquet are streamed; a table is read once."""

    def __init__(self, source: str, lacks: HeaderTest, *, streaming: bool = False) -> None:
        """`streaming` reads a Hub data set as it comes, without downloading it first."""
        self._source = source
        self._streaming = streaming
        self._lacks = lacks
        self.table: list[Row] | None = None

    def __iter__(self) -> Iterator[Row]:
        if self._source.startswith(HUB_PREFIX):
            yield from _numbered("row", _hub_rows(self._source, self._streaming))
            return
        if self.table is None:
            path = Path(self._source)
            with _open(path) as file:
                head = file.peek(4096)[:4096]
                opening = head.decode(json.detect_encoding(head), "ignore").lstrip()
                if head.startswith(b"PAR1"):
                    yield from _numbered("row", _parquet_rows(path))
                elif _is_json(path, opening):
                    text = io.TextIOWrapper(file, json.detect_encoding(head))
                    yield from _numbered("entry", _json_records(text, path))
                else:
                    content = file.read(MAX_TABLE_BYTES + 1)
                    check_size(len(content), MAX_TABLE_BYTES, path)
                    self.table = read_table(content, path, self._lacks)
        yield from self.table or ()


def _is_json(path: Path, opening: str) -> bool:
    suffixes = set(map(str.lower, path.suffixes[-2:]))
    if suffixes & {".csv", ".tsv"}:
        return False
    return opening.startswith(("{", "[")) or bool(suffixes & {".json", ".jsonl"})


def _numbered(unit: str, records: Iterator[Any]) -> Iterator[Row]:
    return ((f"{unit} {number}", record) for number, record in enumerate(records, start=1))


class _Unpacked(io.RawIOBase):
    """A gzip stream that refuses to grow out of all proportion."""

    def __init__(self, packed: IO[bytes], path: Path) -> None:
        self._stream = gzip.GzipFile(fileobj=packed)
        self._limit = max(100 * MEGABYTE, _MAX_EXPANSION * path.stat().st_size)
        self._name = f"{path}, unpacked,"

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        check_size(self._stream.tell(), self._limit, self._name)
        return self._stream.readinto(memoryview(buffer)[:MEGABYTE])


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    check_file(path, _MAX_FILE_BYTES)
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            yield io.BufferedReader(_Unpacked(file, path)) if is_packed else file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _json_records(file: TextIO, path: Path) -> Iterator[Any]:
    count = 0
    try:
        for record in JsonRecords(file):
            count += 1
            yield record
    except (ValueError, RecursionError) as error:
        reason = str(error)
        if isinstance(error, InputError):
            raise
        if isinstance(error, json.JSONDecodeError):
            reason = f"{error.msg} at {error.doc[error.pos : error.pos + 40]!r}"
        raise InputError(f"{path} is not valid JSON, in entry {count + 1}: {reason}") from error


def _parquet_rows(path: Path) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(2048):
                yield from batch.to_pylist()
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a valid Parquet file: {error}") from error


def _hub_rows(source: str, streaming: bool) -> Iterator[Any]:
    """The rows of hf:NAME[:CONFIG][@SPLIT]."""
    require_extra("train", "Reading a Hub data set", "datasets")
    import datasets

    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # a usage ping, apart from the download
    dataset, _, split = source.removeprefix(HUB_PREFIX).partition("@")
    name, _, config = dataset.partition(":")
    try:
        yield from datasets.load_dataset(
            name, config or None, split=split or "train", streaming=streaming
        )
    except Exception as error:  # datasets passes on whatever its loaders raise
        raise InputError(
            f"Cannot load {source}: {error}. The form is hf:NAME[:CONFIG][@SPLIT]"
        ) from error
