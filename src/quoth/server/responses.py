"""JSON responses, and the one shape of an error."""

import json
from typing import Any

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # as ASCII, which can carry a lone surrogate


class Error(BaseModel):
    error: str


def error_response(error: HTTPException) -> Json:
    return Json({"error": error.detail}, error.status_code, error.headers)


def busy() -> HTTPException:
    return HTTPException(503, "The server is busy. Try again shortly", {"Retry-After": "2"})
