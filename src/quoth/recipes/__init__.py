"""Whole experiments from one file, and their reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from quoth.errors import require_extra

require_extra("train", "Running a recipe", "torch", "transformers", "jinja2", "matplotlib")

from quoth.recipes.reporting import report  # noqa: E402

if TYPE_CHECKING:
    from quoth.recipes.runner import plan, run

__all__ = ["plan", "report", "run"]


def __getattr__(name: str) -> Any:
    # The runner loads torch, which takes several times as long as writing a report.
    if name in __all__:
        return getattr(import_module("quoth.recipes.runner"), name)
    raise AttributeError(f"module 'quoth.recipes' has no attribute {name!r}")
