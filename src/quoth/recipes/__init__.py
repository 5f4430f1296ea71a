"""Whole experiments from one file, and their reports."""

from quoth.errors import require_extra

require_extra("train", "Running a recipe", "torch", "transformers", "jinja2", "matplotlib")

from quoth.recipes.reporting import report  # noqa: E402
from quoth.recipes.runner import plan, run  # noqa: E402

__all__ = ["plan", "report", "run"]
