"""Recent strings as `Documents`, so that many questions on one are tokenized once."""

import threading

from cachetools import LRUCache

from quoth.documents.collection import Documents

_REMEMBERED_CHARACTERS = 2_000_000


def _weight(documents: Documents) -> int:
    # A huge text counts as half the budget: it is kept, but not with many others.
    return min(len(documents[0].text) + 200, _REMEMBERED_CHARACTERS // 2)


class RecentTexts:
    def __init__(self) -> None:
        self._recent: LRUCache[str, Documents] = LRUCache(_REMEMBERED_CHARACTERS, _weight)
        self._lock = threading.Lock()

    def __getitem__(self, context: str | Documents) -> Documents:
        if isinstance(context, Documents):
            return context
        with self._lock:
            return self._recent.setdefault(context, Documents([context]))
