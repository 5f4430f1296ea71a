"""What both servers are built on."""

import socket
import sys
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from quoth.errors import InputError, QuothError
from quoth.server.guard import Guard, is_loopback
from quoth.server.responses import Error, Json, error_response
from quoth.version import __version__

_STATIC = Path(__file__).with_name("static")


def make_app(title: str, page: str, *, token: str | None, max_body: int) -> FastAPI:
    app = FastAPI(
        title=title,
        version=__version__,
        docs_url=None,  # these pages load their scripts from other sites
        redoc_url=None,
        default_response_class=Json,
        responses={code: {"model": Error} for code in (400, 401, 403, 404, 409, 413, 422, 503)},
    )
    app.add_middleware(Guard, token=token, max_body=max_body)
    for kind in (HTTPException, RequestValidationError, QuothError):
        app.add_exception_handler(kind, _explain)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / page))
    return app


async def _explain(_: Request, error: Exception) -> Json:
    if isinstance(error, HTTPException):
        return error_response(error)
    if not isinstance(error, RequestValidationError):
        return Json({"error": str(error)}, 422)
    faults = (f"{'.'.join(map(str, e['loc']))[:200]}: {e['msg']}" for e in error.errors()[:5])
    return Json({"error": "; ".join(faults)}, 422)


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Bind at once, so that a mistake shows before a model is loaded."""
    if not token and not is_loopback(host):
        raise InputError(
            f"Other machines can reach {host}, so a token is required. Set QUOTH_TOKEN to a long "
            "secret, or leave out --host"
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error}. Try another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: Any, listener: socket.socket) -> None:
    """Until SIGINT or SIGTERM, after which the requests that were accepted are finished."""
    host, port = listener.getsockname()[:2]
    print(f"Listening on http://{f'[{host}]' if ':' in host else host}:{port}", file=sys.stderr)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
