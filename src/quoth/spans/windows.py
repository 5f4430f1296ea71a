"""Overlapping windows, so that a model of fixed length can read a text of any length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from quoth.engines.engine import Inputs, Integers
from quoth.engines.tokenizer import Tokenizer, Tokens
from quoth.errors import InputError, warn

_SHORTEST_WINDOW = 16


@dataclass(frozen=True, kw_only=True)
class WindowSettings:
    """Lengths in tokens. A window's includes the question and the special tokens."""

    length: int = 384
    overlap: int = 128
    max_question_length: int = 64

    def __post_init__(self) -> None:
        if not 0 <= self.overlap < self.length:
            raise InputError(
                f"The overlap ({self.overlap}) must be at least 0 and less than the window "
                f"length ({self.length}). Lower the overlap or raise the length"
            )
        if self.length < _SHORTEST_WINDOW or self.max_question_length < 1:
            raise InputError(
                f"A window needs at least {_SHORTEST_WINDOW} tokens and a question at least 1, "
                f"not {self.length} and {self.max_question_length}"
            )

    @classmethod
    def within(
        cls, model_limit: int, length: int | None = None, overlap: int | None = None
    ) -> "WindowSettings":
        """Settings that fit a model, with defaults for what is not given."""
        length = min(cls.length, model_limit) if length is None else length
        if length > model_limit:
            raise InputError(
                f"The window length ({length}) is more than the model reads ({model_limit} tokens)"
            )
        return cls(
            length=length, overlap=min(cls.overlap, length // 2) if overlap is None else overlap
        )


class Window(NamedTuple):
    inputs: Inputs
    tokens: Tokens
    """Of the whole document."""
    first: int
    """The index in `tokens` at which this window's context starts."""
    document: int


@dataclass(frozen=True)
class Windower:
    tokenizer: Tokenizer
    settings: WindowSettings

    @property
    def question_limit(self) -> int:
        space = self.settings.length - self.tokenizer.special_count
        return min(self.settings.max_question_length, space // 2)

    def encode_question(self, question: str) -> Integers:
        limit = self.question_limit
        ids = self.tokenizer.encode(question).ids
        if len(ids) > limit:
            ids = self.tokenizer.encode(" ".join(question.split())).ids
        if len(ids) > limit:
            warn(f"A question is longer than {limit} tokens, and only its start is read")
        return ids[:limit]

    def room(self, question: Integers) -> int:
        """How many tokens of context fit beside the question."""
        return self.settings.length - self.tokenizer.special_count - len(question)

    def extent(self, question: Integers, documents: Sequence[Tokens]) -> float:
        """How many windows the text would fill with no overlap, in fractions of a window."""
        return sum(map(len, documents)) / self.room(question)

    def starts(self, question: Integers, token_count: int) -> range:
        """Where each window begins. Together they cover every token."""
        room = self.room(question)
        overlap = min(self.settings.overlap, room * 3 // 4)  # a long question leaves less room
        return range(0, max(token_count - overlap, min(token_count, 1)), room - overlap)

    def cut(self, question: Integers, tokens: Tokens, first: int, document: int = 0) -> Window:
        context = tokens.ids[first : first + self.room(question)]
        return Window(self.tokenizer.pair(question, context), tokens, first, document)

    def windows(self, question: Integers, documents: Sequence[Tokens]) -> Iterator[Window]:
        for index, tokens in enumerate(documents):
            for first in self.starts(question, len(tokens)):
                yield self.cut(question, tokens, first, index)
