"""The CPU engine: a prepared graph, run on every core."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from quoth.engines.encoder import Embeddings
from quoth.engines.engine import Floats, Inputs
from quoth.engines.graph import pad
from quoth.engines.runtime import Graph, compile_graph, has_bfloat16
from quoth.engines.skimming import Skimmer, find_owners

# Each new length needs kernels of its own, and a pruned model needs them for each layer.
_ROUND_LENGTH = 16
_DROPPED = -1e4
"""The logits of a token that was skimmed away."""


class CpuEngine:
    """Gives each core a sequence of its own, or all cores to a sequence that comes alone.

    The model may be cut into `stages`, between which the `skimmer` drops tokens. `question_id`
    is the token from which Splinter's head points.
    """

    device = "cpu"

    def __init__(
        self,
        stages: Sequence[Graph],
        embeddings: Embeddings,
        *,
        precision: str,
        threads: int,
        abstains: bool = True,
        skimmer: Skimmer | None = None,
        question_id: int | None = None,
        folder: Path | None = None,
    ) -> None:
        self.precision = precision
        self.abstains = abstains
        self.word_vectors = embeddings.words
        self._skimmer = skimmer
        self._question_id = question_id
        self.stages = stages
        self.folder = folder
        """In the cache, if it was loaded from there."""
        self._embeddings = embeddings
        self._threads = threads
        self._compiled: dict[tuple[int, int], Any] = {}
        self._compiling = threading.Lock()
        self._idle_requests: defaultdict[tuple[int, int], deque[Any]] = defaultdict(deque)
        self._workers = ThreadPoolExecutor(threads, "quoth-engine")
        self._unfinished: set[Future[Any]] = set()

    def run(self, sequences: Iterable[Inputs]) -> Iterator[Floats]:
        return self._map(self._infer, sequences)

    def trace(self, sequences: Iterable[Inputs]) -> Iterator[list[Floats]]:
        """What each stage gives, with nothing skimmed."""
        return self._map(self._trace, sequences)

    def _map[Result](
        self, work: Callable[[Inputs, int], Result], sequences: Iterable[Inputs]
    ) -> Iterator[Result]:
        remaining = iter(sequences)
        first = list(islice(remaining, self._threads // 2 + 1))
        is_crowded = len(first) + len(self._unfinished) > self._threads // 2
        streams = self._threads if is_crowded else 1
        pending: deque[Future[Result]] = deque()
        try:
            for inputs in chain(first, remaining):
                pending.append(future := self._workers.submit(work, inputs, streams))
                self._unfinished.add(future)
                future.add_done_callback(self._unfinished.discard)
                # Enough to keep the cores busy, and few enough that another caller waits little.
                if len(pending) >= 3 * self._threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def export(self, stage: int) -> memoryview:
        """A stage as compiled for this very CPU."""
        return memoryview(self._compile(stage, 1).export_model().getbuffer())

    def _infer(self, inputs: Inputs, streams: int) -> Floats:
        states = self._run_stage(0, inputs, self._embeddings.embed(inputs), streams)
        if len(self.stages) == 1:
            return states
        owners, kept = find_owners(inputs), np.arange(len(states))
        for stage in range(1, len(self.stages)):
            if self._skimmer:
                is_kept = self._skimmer.keep(stage - 1, states, owners[kept])
                states, kept = states[is_kept], kept[is_kept]
            states = self._run_stage(stage, inputs, states[None], streams)
        logits = np.full((len(owners), 2), _DROPPED, np.float32)
        logits[kept] = states
        return logits

    def _trace(self, inputs: Inputs, streams: int) -> list[Floats]:
        outputs = [self._embeddings.embed(inputs)[0]]
        for stage in range(len(self.stages)):
            outputs.append(self._run_stage(stage, inputs, outputs[-1][None], streams))
        return outputs[1:]

    def _run_stage(self, stage: int, inputs: Inputs, states: Floats, streams: int) -> Floats:
        idle = self._idle_requests[stage, streams]
        try:
            request = idle.pop()
        except IndexError:
            request = self._compile(stage, streams).create_infer_request()
        is_pointing = self._question_id is not None and stage == len(self.stages) - 1
        # It comes before the context, so skimming does not move it.
        position = (
            [np.argmax(inputs.ids == self._question_id, keepdims=True)] if is_pointing else []
        )
        request.start_async([*pad(states, _ROUND_LENGTH), *position], share_inputs=True)
        request.wait()
        output: Floats = request.get_output_tensor().data[0, : states.shape[1]].copy()
        idle.append(request)
        return output

    def _compile(self, stage: int, streams: int) -> Any:
        with self._compiling:
            if (stage, streams) not in self._compiled:
                self._compiled[stage, streams] = compile_graph(
                    self.stages[stage],
                    bfloat16=self.precision != "float32" and has_bfloat16(),
                    threads=self._threads,
                    streams=streams,
                )
            return self._compiled[stage, streams]
