"""Logits for a data set, kept in the cache so that the model runs only once on each question."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from quoth.data import Example
from quoth.documents import Documents
from quoth.documents.recent import RecentTexts
from quoth.files import digest
from quoth.progress import progress
from quoth.reader.model import Evidence, Model, Part
from quoth.settings import cache_folder
from quoth.spans.decoding import Seen
from quoth.spans.ranking import Index
from quoth.spans.screening import Reading
from quoth.version import __version__

_SCHEMA = "CREATE TABLE IF NOT EXISTS readings (key TEXT PRIMARY KEY, layout TEXT, logits BLOB)"


def gather(
    model: Model, examples: Sequence[Example], *, exhaustive: bool = False
) -> Iterator[tuple[Evidence, Documents]]:
    """What the model reads for each example. An interrupted call resumes."""
    texts = RecentTexts()
    keys = [digest(example.question.strip(), example.context) for example in examples]
    with ExitStack() as stack:
        stores = [stack.enter_context(closing(_Store(part, exhaustive))) for part in model.parts]
        for store in stores:
            missing = {key: e for key, e in zip(keys, examples, strict=True) if key not in store}
            if not missing:
                continue
            questions = ((e.question.strip(), texts[e.context]) for e in missing.values())
            results = zip(missing, store.part.read(questions, exhaustive), strict=True)
            for result in progress(results, "Reading", unit="questions", total=len(missing)):
                store.put(*result)
        for key, example in zip(keys, examples, strict=True):
            own = texts[example.context]
            yield [store.get(key, example.question.strip(), own) for store in stores], own


class _Store:
    def __init__(self, part: Part, exhaustive: bool) -> None:
        self.part = part
        name = digest(__version__, part.describe_reading(), part.screener.abstains, exhaustive)
        try:
            self._database = _open(cache_folder("readings") / f"{name}.sqlite")
        except OSError, sqlite3.Error:  # a read-only or damaged cache costs only time
            self._database = sqlite3.connect("")
            self._database.execute(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def __contains__(self, key: str) -> bool:
        query = "SELECT 1 FROM readings WHERE key = ?"
        return self._database.execute(query, [key]).fetchone() is not None

    def put(self, key: str, reading: Reading) -> None:
        places = [(seen.window.first, seen.window.stop, seen.handicap) for seen in reading.seen]
        logits = b"".join(seen.logits.astype(np.float32).tobytes() for seen in reading.seen)
        row = key, json.dumps([places, *reading[1:]]), logits
        with self._database:
            self._database.execute("REPLACE INTO readings VALUES (?, ?, ?)", row)

    def get(self, key: str, question: str, documents: Documents) -> Reading:
        query = "SELECT layout, logits FROM readings WHERE key = ?"
        layout, content = self._database.execute(query, [key]).fetchone()
        places, *extent = json.loads(layout)
        windower = self.part.screener.windower
        encoded = windower.encode_question(question)
        [tokens] = documents.derived(windower, Index).documents
        logits, seen = np.frombuffer(content, np.float32).reshape(-1, 2), []
        for first, stop, handicap in places:
            window = windower.cut(encoded, tokens, first, stop)
            own, logits = np.split(logits, [len(window.inputs.ids)])
            seen.append(Seen(window, own, handicap))
        return Reading(seen, *extent)


def _open(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=60)
    database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_SCHEMA}")
    return database
