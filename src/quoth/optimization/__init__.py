"""Making a reader faster within a budget of accuracy."""

from quoth.optimization.search import TECHNIQUES, optimize

__all__ = ["TECHNIQUES", "optimize"]
