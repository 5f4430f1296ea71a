"""JSON records one at a time, from a list, a list under "data", or JSON Lines.

The standard decoder parses each record. Streaming parsers alter lone surrogates, refuse NaN, and
take quadratic memory on deep nesting.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

_CHUNK = 1 << 20
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(strict=False)  # people paste text with line breaks in it


class JsonRecords:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._buffer = ""
        self._position = 0

    def __iter__(self) -> Iterator[Any]:
        if self._peek() == "[":
            yield from (self._value() for _ in self._members("[]"))
        elif self._peek() == "{":
            yield from self._first_object()
        while self._peek():
            yield self._value()

    def _first_object(self) -> Iterator[Any]:
        record, is_wrapper = {}, False
        for _ in self._members("{}"):
            key = str(self._value())
            self._take(":")
            if key == "data" and self._peek() == "[":
                is_wrapper = True
                yield from (self._value() for _ in self._members("[]"))
            else:
                record[key] = self._value()
        if not is_wrapper:
            yield record

    def _members(self, brackets: str) -> Iterator[None]:
        """Stop before each member of a list or object, for the caller to read it."""
        opening, closing = brackets[0], brackets[1]
        self._take(opening)
        while self._peek() != closing:
            yield
            if self._peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, expected: str) -> None:
        if self._peek() != expected:
            raise json.JSONDecodeError(f"Expecting {expected!r}", self._buffer, self._position)
        self._position += 1

    def _peek(self) -> str:
        while True:
            self._position = _SPACE.match(self._buffer, self._position).end()  # type: ignore[union-attr]
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, self._position = _DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError:
                if not self._read_more():
                    raise
            else:
                return value

    def _read_more(self) -> bool:
        # Doubling, so that a huge record is not parsed again and again.
        more = self._file.read(max(_CHUNK, len(self._buffer) - self._position))
        if more:
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)
