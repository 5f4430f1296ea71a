"""Collecting new questions on paragraphs, by the method of FQuAD2.0 (Heinrich et al., 2022)."""

from quoth.annotation.store import Store, export

__all__ = ["Store", "export"]
