"""The CPU engine: a prepared graph, run on every core."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

from quoth.engines.encoder import Embeddings
from quoth.engines.engine import Floats, Inputs
from quoth.engines.runtime import Graph, compile_graph, has_bfloat16


class CpuEngine:
    """Gives each core a sequence of its own, or all cores to a sequence that comes alone."""

    device = "cpu"

    def __init__(
        self,
        graph: Graph | Path,
        embeddings: Embeddings,
        *,
        precision: str,
        threads: int,
        abstains: bool = True,
    ) -> None:
        self.precision = precision
        self.abstains = abstains
        self._graph = graph
        self._embeddings = embeddings
        self._threads = threads
        self._compiled: dict[int, Any] = {}
        self._compiling = threading.Lock()
        self._idle_requests: dict[int, deque[Any]] = {1: deque(), threads: deque()}
        self._workers = ThreadPoolExecutor(threads, "quoth-engine")

    def run(self, sequences: Iterable[Inputs]) -> Iterator[Floats]:
        remaining = iter(sequences)
        first = list(islice(remaining, self._threads // 2 + 1))
        streams = self._threads if len(first) > self._threads // 2 else 1
        pending: deque[Future[Floats]] = deque()
        try:
            for inputs in chain(first, remaining):
                pending.append(self._workers.submit(self._infer, inputs, streams))
                if len(pending) >= 4 * self._threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    def save_compiled(self, path: Path) -> None:
        path.write_bytes(self._compile(1).export_model().getbuffer())

    def _infer(self, inputs: Inputs, streams: int) -> Floats:
        idle = self._idle_requests[streams]
        try:
            request = idle.pop()
        except IndexError:
            request = self._compile(streams).create_infer_request()
        request.start_async([self._embeddings.embed(inputs)], share_inputs=True)
        request.wait()
        output: Floats = request.get_output_tensor().data[0].copy()
        idle.append(request)
        return output

    def _compile(self, streams: int) -> Any:
        with self._compiling:
            if streams not in self._compiled:
                self._compiled[streams] = compile_graph(
                    self._graph,
                    bfloat16=self.precision != "float32" and has_bfloat16(),
                    threads=self._threads,
                    streams=streams,
                )
            return self._compiled[streams]
