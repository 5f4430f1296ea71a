"""The joint model: several encoders' last layers, aligned by character, under one linear head.

A linear head on joined states is the sum of a head on each. So every encoder keeps its share of
the head and runs in its own fast engine, and only their logits need to be aligned.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth.engines.engine import Engine, Floats, Inputs
from quoth.spans.windows import Window, Windower


class View(NamedTuple):
    """A window of the first encoder, as another reads it."""

    inputs: Inputs
    positions: NDArray[np.intp]
    """`[the window's tokens, 2]`: where to find each one's start logit, and its end logit."""


def view(window: Window, windower: Windower) -> View:
    offset, end = window.characters
    tokens = windower.tokenizer.encode(window.tokens.text[offset:end])
    question = windower.encode_question(window.question).ids
    count = min(len(tokens), windower.room(question))
    inputs = windower.tokenizer.pair(question, tokens.ids[:count])
    own = slice(window.first, window.stop)
    # A token is known by its characters' ends, since some tokenizers count the space before it.
    text = window.tokens.text
    starts = [start + text[start : start + 1].isspace() for start in window.tokens.starts[own]]
    firsts = np.searchsorted(tokens.ends, np.array(starts) - offset, "right")
    lasts = np.searchsorted(tokens.starts, window.tokens.ends[own] - offset, "left") - 1
    positions = np.full((len(window.inputs.ids), 2), inputs.null)
    found = np.column_stack([firsts, lasts]).clip(0, max(0, count - 1))
    positions[window.inputs.context] = found + inputs.context.start
    return View(inputs, positions)


def run_jointly(
    first: Engine, others: Sequence[tuple[Engine, Windower]], windows: Iterable[Window]
) -> Iterator[Floats]:
    def aligned(engine: Engine, windower: Windower, own: Iterable[Window]) -> Iterator[Floats]:
        ahead, behind = tee(view(window, windower) for window in own)
        for logits in engine.run(seen.inputs for seen in ahead):
            yield np.take_along_axis(logits, next(behind).positions, axis=0)

    lead, *rest = tee(windows, len(others) + 1)
    streams = [aligned(*other, own) for other, own in zip(others, rest, strict=True)]
    for outputs in zip(first.run(window.inputs for window in lead), *streams, strict=True):
        yield np.sum(outputs, axis=0)
