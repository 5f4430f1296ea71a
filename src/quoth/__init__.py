"""Answer a question with an exact quote from your documents, or say that they hold none."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from quoth.version import __version__

# Set before any dependency loads, and inherited by worker processes.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from quoth.documents import Document, Documents
    from quoth.errors import InputError, ModelError, QuothError, QuothWarning
    from quoth.reader import Answer, Candidate, Reader, evaluate, pipeline, predict, prepare

__all__ = [
    "Answer",
    "Candidate",
    "Document",
    "Documents",
    "InputError",
    "ModelError",
    "QuothError",
    "QuothWarning",
    "Reader",
    "__version__",
    "evaluate",
    "pipeline",
    "predict",
    "prepare",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `quoth --help` and data work do not wait for the engines.
    if name in __all__:
        for home in ("errors", "documents", "reader"):
            if hasattr(module := import_module(f"quoth.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'quoth' has no attribute {name!r}")
