"""Prometheus metrics. They hold no text of any request."""

import time
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ROUTES = {"/", "/v1/ask", "/v1/extract"}


class Metrics:
    def __init__(self, queued: Callable[[], float]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Gauge("quoth_queued_windows", "Accepted work", registry=registry).set_function(queued)
        self.questions = Counter("quoth_questions", "Questions", ["outcome"], registry=registry)
        self.windows = Counter("quoth_windows_read", "Windows read", registry=registry)
        self._seconds = Histogram(
            "quoth_request_seconds", "Time to respond", ["path", "status"], registry=registry
        )

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            started = time.perf_counter()

            async def observe(message: Message) -> None:
                if message["type"] == "http.response.start" and scope["method"] == "POST":
                    path = scope["path"] if scope["path"] in _ROUTES else "other"
                    self._seconds.labels(path, message["status"]).observe(
                        time.perf_counter() - started
                    )
                await send(message)

            await app(scope, receive, observe)

        return timed
