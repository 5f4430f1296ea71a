"""The work that a server has accepted: bounded, shared fairly, and dropped if nobody waits."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from quoth.server.responses import busy
from quoth.spans.reading import cancellation

_CHARACTERS_PER_WINDOW = 1200
_USUALLY_READ = 10
_INDEXED_IN_A_WINDOWS_TIME = 50_000


def estimate(characters: int, *, exhaustive: bool = False, is_indexed: bool = False) -> float:
    """A question's work, in windows."""
    windows = max(1, characters / _CHARACTERS_PER_WINDOW)
    indexing = 0 if is_indexed else characters / _INDEXED_IN_A_WINDOWS_TIME
    return indexing + (windows if exhaustive else min(windows, _USUALLY_READ))


class Workload:
    """Each request has a thread, and the engine takes a few windows from each in turn."""

    def __init__(self, capacity: int) -> None:
        self.accepted = 0.0
        self._capacity = capacity
        self._threads = ThreadPoolExecutor(capacity, "quoth-request")

    async def run[Result](self, request: Request, work: float, job: Callable[[], Result]) -> Result:
        # A huge request takes its turns like any other, so it need not fill the queue. Large ones
        # together leave a quarter of it to the small.
        work = max(1, min(work, self._capacity / 4))
        room = self._capacity * (1 if work <= _USUALLY_READ + 1 else 0.75)
        if self.accepted + work > room:
            raise busy()
        abandoned = threading.Event()

        def carry_out() -> Result:
            cancellation.set(abandoned)
            return job()

        def release(_: object) -> None:
            self.accepted -= work

        self.accepted += work
        result = asyncio.get_running_loop().run_in_executor(self._threads, carry_out)
        result.add_done_callback(release)
        departure = asyncio.ensure_future(_departure(request))
        events: list[asyncio.Future[Any]] = [result, departure]
        await asyncio.wait(events, return_when=asyncio.FIRST_COMPLETED)
        departure.cancel()
        if not result.done():
            abandoned.set()
            await asyncio.gather(result, return_exceptions=True)
            raise HTTPException(499, "The client went away")
        return result.result()


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
