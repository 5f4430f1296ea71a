"""Running many questions' windows through an engine as one stream."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Protocol

import numpy as np

from quoth.engines.engine import Engine, Floats
from quoth.errors import ModelError
from quoth.spans.windows import Window

_MOST_OPEN_QUESTIONS = 1024

Run = Callable[[Iterable[Window]], Iterator[Floats]]
"""From windows to their logits, in order."""

cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)
"""Once this event is set, reading in this context ends with `CancelledError`."""


class Job(Protocol):
    """One question."""

    def rounds(self) -> Iterator[Iterable[Window]]:
        """Each round is asked for only once the last one's logits have all been added."""
        ...

    def add(self, window: Window, logits: Floats) -> None: ...


def through(engine: Engine) -> Run:
    return lambda windows: engine.run(window.inputs for window in windows)


def read[AnyJob: Job](run: Run, jobs: Iterable[AnyJob]) -> Iterator[AnyJob]:
    """Show each job its windows' logits, and yield the jobs in order as they finish.

    The engine works ahead across questions, so no core waits while one decides whether to go on.
    """
    queue, cancelled = _Queue(iter(jobs)), cancellation.get()
    while not queue.is_over:
        for logits in run(queue.send()):
            if cancelled and cancelled.is_set():
                raise CancelledError
            if not np.isfinite(logits).all():
                raise ModelError(
                    "The model's scores are not finite. Try precision 'float32'; if that fails "
                    "too, its weights are damaged"
                )
            queue.receive(logits)
            yield from queue.finished()
        yield from queue.finished()


class _Open[AnyJob: Job]:
    def __init__(self, job: AnyJob) -> None:
        self.job = job
        self.rounds = job.rounds()
        self.awaited = 1
        self.is_finished = False


class _Queue[AnyJob: Job]:
    def __init__(self, jobs: Iterator[AnyJob]) -> None:
        self._jobs = jobs
        self._has_more = True
        self._open: deque[_Open[AnyJob]] = deque()
        self._ready: deque[tuple[_Open[AnyJob], Iterable[Window]]] = deque()
        self._sent: deque[tuple[_Open[AnyJob], Window]] = deque()

    @property
    def is_over(self) -> bool:
        return not self._has_more and not self._open

    def send(self) -> Iterator[Window]:
        """Windows, until every question that may be open is waiting for logits."""
        while self._ready or (self._has_more and len(self._open) < _MOST_OPEN_QUESTIONS):
            if self._ready:
                question, windows = self._ready.popleft()
                question.awaited = 1  # the round itself, until all of it is sent
                for window in windows:
                    question.awaited += 1
                    self._sent.append((question, window))
                    yield window
                self._settle(question)
            elif (job := next(self._jobs, None)) is not None:
                self._open.append(_Open(job))
                self._settle(self._open[-1])
            else:
                self._has_more = False

    def receive(self, logits: Floats) -> None:
        question, window = self._sent.popleft()
        question.job.add(window, logits)
        self._settle(question)

    def finished(self) -> Iterator[AnyJob]:
        while self._open and self._open[0].is_finished:
            yield self._open.popleft().job

    def _settle(self, question: _Open[AnyJob]) -> None:
        question.awaited -= 1
        if not question.awaited:
            if (windows := next(question.rounds, None)) is None:
                question.is_finished = True
            else:
                self._ready.append((question, windows))
