"""Who may call a server, and how much they may send."""

import asyncio
import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from quoth.files import MEGABYTE
from quoth.server.responses import busy, error_response

_BODIES_HELD = 8
"""Memory for request bodies, as a multiple of the largest allowed."""
_BODY_SECONDS = 60
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, max_body: int) -> None:
        self._app = app
        self._token = token
        self._max_body = max_body
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received = 0

        async def metered_receive() -> Message:
            nonlocal received
            message = await receive()
            size = len(message.get("body", b""))
            received += size
            self._held += size
            self._check_size(received, 0)
            return message

        async def marked_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._admit(scope, Headers(scope=scope))
            first = await _whole_body(metered_receive)
        except HTTPException as refusal:
            await error_response(refusal)(scope, receive, marked_send)
        else:
            pending = [first]

            async def replay() -> Message:
                return pending.pop() if pending else await receive()

            await self._app(scope, replay, marked_send)
        finally:
            self._held -= received

    def _admit(self, scope: Scope, headers: Headers) -> None:
        host, path = headers.get("host", ""), scope["path"]
        # Another site can point its own name at this machine, but cannot make it say "localhost".
        if not self._token and not is_loopback(_host_name(host)):
            raise HTTPException(403, "Without a token, this server answers only as localhost")
        is_page = scope["method"] in {"GET", "HEAD"} and (
            path in {"/", "/health", "/openapi.json"} or path.startswith("/static/")
        )
        if is_page:
            return
        site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        is_foreign = origin is not None and origin.partition("://")[2] != host
        if site not in {"same-origin", "none"} if site else is_foreign:
            raise HTTPException(403, "Pages of other sites may not call this server")
        offered = headers.get("authorization", "").encode("latin-1")
        if self._token and not hmac.compare_digest(offered, f"Bearer {self._token}".encode()):
            remedy = "Send the server's token, as 'Authorization: Bearer TOKEN'"
            raise HTTPException(401, remedy, {"WWW-Authenticate": "Bearer"})
        declared = int(headers.get("content-length", 0))
        self._check_size(declared, declared)

    def _check_size(self, size: int, still_to_come: int) -> None:
        if size > self._max_body:
            limit = f"The body is over the limit of {self._max_body / MEGABYTE:g} MB"
            raise HTTPException(413, limit, {"Connection": "close"})
        # Small requests still pass, so that large ones cannot shut them out.
        if size > MEGABYTE and self._held + still_to_come > _BODIES_HELD * self._max_body:
            raise busy()


async def _whole_body(receive: Receive) -> Message:
    chunks = []
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while (message := await receive())["type"] == "http.request":
                chunks.append(message.get("body", b""))
                if not message.get("more_body"):
                    return {"type": "http.request", "body": b"".join(chunks)}
    except TimeoutError:
        pass
    raise HTTPException(408, "The body did not arrive in time", {"Connection": "close"})
