"""Quoth over HTTP: answering questions, and collecting new ones."""

from quoth.errors import require_extra

require_extra("serve", "Serving", "fastapi", "prometheus_client", "uvicorn")

from quoth.server.annotating import annotate, annotation_app  # noqa: E402
from quoth.server.answering import answering_app, serve  # noqa: E402

__all__ = ["annotate", "annotation_app", "answering_app", "serve"]
