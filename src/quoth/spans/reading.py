"""Running many questions' windows through an engine as one stream."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

import numpy as np

from quoth.engines.engine import Engine, Floats, Inputs
from quoth.errors import ModelError
from quoth.spans.windows import Window


class Decoder(Protocol):
    """Gathers what one question's windows say."""

    def add(self, window: Window, logits: Floats) -> None: ...


AnyDecoder = TypeVar("AnyDecoder", bound=Decoder)


def read(
    engine: Engine, jobs: Iterable[tuple[AnyDecoder, Iterable[Window]]]
) -> Iterator[AnyDecoder]:
    """Show each decoder its windows' logits, and yield the decoders in order as they finish.

    The engine works ahead across questions, so no core waits at the end of one.
    """
    # What was sent, in order; a decoder with no window marks the end of its question.
    sent: deque[tuple[AnyDecoder, Window | None]] = deque()

    def send() -> Iterator[Inputs]:
        for decoder, windows in jobs:
            for window in windows:
                sent.append((decoder, window))
                yield window.inputs
            sent.append((decoder, None))

    def finished() -> Iterator[AnyDecoder]:
        while sent and sent[0][1] is None:
            yield sent.popleft()[0]

    for logits in engine.run(send()):
        yield from finished()
        if not np.isfinite(logits).all():
            raise ModelError(
                "The model's scores are not finite. Try precision 'float32'; if that fails too, "
                "its weights are damaged"
            )
        decoder, window = sent.popleft()
        assert window is not None
        decoder.add(window, logits)
        yield from finished()
    yield from finished()
