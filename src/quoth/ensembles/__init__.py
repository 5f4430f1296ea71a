"""Combining what several readers say about one question."""
