"""Text out of the files that people have."""

from quoth.documents.collection import Documents
from quoth.documents.document import Document

__all__ = ["Document", "Documents"]
