"""Windows, so that a model of fixed length can read a text of any length."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from quoth.engines.engine import Inputs, Integers
from quoth.engines.tokenizer import Tokenizer, Tokens
from quoth.errors import InputError, warn

_SHORTEST_WINDOW = 16
_LONGEST_HEADING = 16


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
    ) -> WindowSettings:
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
    question: str

    @property
    def stop(self) -> int:
        return int(self.first + self.inputs.context.stop - self.inputs.context.start)

    @property
    def characters(self) -> tuple[int, int]:
        return int(self.tokens.starts[self.first]), int(self.tokens.ends[self.stop - 1])


class Question(NamedTuple):
    text: str
    ids: Integers


@dataclass(frozen=True)
class Windower:
    tokenizer: Tokenizer
    settings: WindowSettings

    @property
    def question_limit(self) -> int:
        space = self.settings.length - self.tokenizer.special_count
        return min(self.settings.max_question_length, space // 2)

    def encode_question(self, question: str) -> Question:
        limit = self.question_limit
        ids = self.tokenizer.encode(question).ids
        if len(ids) > limit:
            ids = self.tokenizer.encode(" ".join(question.split())).ids
        if len(ids) > limit:
            warn(f"A question is longer than {limit} tokens, and only its start is read")
        return Question(question, ids[:limit])

    def room(self, question: Integers) -> int:
        """How many tokens of context fit beside the question."""
        return self.settings.length - self.tokenizer.special_count - len(question)

    def starts(self, question: Integers, token_count: int) -> range:
        """Where sliding windows begin. Together they cover every token."""
        room = self.room(question)
        overlap = min(self.settings.overlap, room * 3 // 4)  # a long question leaves less room
        return range(0, max(token_count - overlap, min(token_count, 1)), room - overlap)

    def passages(self, tokens: Tokens) -> list[tuple[int, int]]:
        """Runs of whole sentences that fit beside any question, and cover every token.

        Only what an answer could straddle or depend on is repeated: the sentence before a cut
        within a paragraph, and a heading before a cut between two.
        """
        size = self.settings.length - self.tokenizer.special_count - self.question_limit
        overlap = min(self.settings.overlap, size // 2)
        passages, first, reach = [], 0, 0
        while len(tokens) - first > size:
            starts, opens_paragraph = tokens.sentences
            earliest = max(first + size // 2, reach)
            low, high = bisect_right(starts, earliest), bisect_right(starts, first + size)
            if low == high:
                reach, repeated = first + size, overlap
            else:
                breaks = low + np.flatnonzero(opens_paragraph[low:high])
                cut = breaks[-1] if len(breaks) else high - 1
                reach, repeated = int(starts[cut]), int(starts[cut] - starts[max(cut - 1, 0)])
                repeated *= not len(breaks) or repeated <= _LONGEST_HEADING
            passages.append((first, reach))
            first = reach - min(repeated, overlap)
        return [*passages, (first, len(tokens))] if len(tokens) else []

    def cut(
        self, question: Question, tokens: Tokens, first: int, stop: int, document: int = 0
    ) -> Window:
        inputs = self.tokenizer.pair(question.ids, tokens.ids[first:stop])
        starts = tokens.sentences.starts
        inside = starts[bisect_right(starts, first) : bisect_left(starts, stop)]
        inputs = inputs._replace(sentences=inside + (inputs.context.start - first))
        return Window(inputs, tokens, first, document, question.text)
