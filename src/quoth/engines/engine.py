"""What every engine takes and returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

from quoth.errors import InputError

Floats = NDArray[np.float32]
Integers = NDArray[np.int32]
Precision = Literal["auto", "int8", "bfloat16", "float32"]


class Inputs(NamedTuple):
    """One unpadded sequence: a question and a stretch of context, with special tokens."""

    ids: Integers
    types: Integers
    context: slice
    null: int
    """The position that stands for "no answer"."""
    sentences: Integers | None = None
    """The positions at which the context's sentences start, where they are known."""


@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    precision: str = "auto"
    threads: int | None = None
    device: str | None = None
    layer: int | None = None
    """Return the hidden states after this many layers, and need no answer head."""

    def __post_init__(self) -> None:
        if self.precision not in get_args(Precision):
            choices = ", ".join(get_args(Precision))
            raise InputError(f"Unknown precision {self.precision!r}. Choose from {choices}")
        if self.threads is not None and self.threads < 1:
            raise InputError(f"threads must be at least 1, not {self.threads}")


class Engine(Protocol):
    precision: str
    device: str
    abstains: bool
    """Whether the model has learnt to point at the null position when there is no answer."""

    @property
    def word_vectors(self) -> Floats:
        """`[vocabulary, width]`: the model's input embeddings."""
        ...

    def run(self, sequences: Iterable[Inputs]) -> Iterator[Floats]:
        """Yield, in order, each sequence's `[tokens, 2]` start and end logits.

        Only a bounded number of sequences is read ahead. Safe to call from several threads.
        """
        ...
