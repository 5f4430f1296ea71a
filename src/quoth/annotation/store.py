"""Annotations in SQLite. A call returns only once its change is on the disk."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from quoth.annotation.paragraphs import Paragraph
from quoth.annotation.rules import TARGET
from quoth.data import Example, Label, save
from quoth.errors import InputError
from quoth.files import StrPath, check_file, check_output, digest

_SCHEMA_VERSION = 1
_APPLICATION_ID = 0x51756F74
_PRESENT_SECONDS = 60
_SCHEMA = f"""
BEGIN;
CREATE TABLE paragraphs (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, content TEXT NOT NULL
);
-- Nothing is overwritten: a question is its latest revision that has not been undone.
CREATE TABLE revisions (
    version INTEGER PRIMARY KEY, id TEXT NOT NULL, paragraph INTEGER NOT NULL REFERENCES paragraphs,
    annotator TEXT NOT NULL, content TEXT, is_undone INTEGER NOT NULL DEFAULT 0, time REAL NOT NULL
);
CREATE INDEX by_question ON revisions (id, version);
CREATE INDEX by_paragraph ON revisions (paragraph);
CREATE VIEW questions AS SELECT * FROM revisions AS own WHERE content IS NOT NULL AND version =
    (SELECT MAX(version) FROM revisions WHERE id = own.id AND NOT is_undone);
CREATE TABLE visits (
    paragraph INTEGER NOT NULL REFERENCES paragraphs, annotator TEXT NOT NULL,
    seconds REAL NOT NULL, last_seen REAL NOT NULL, PRIMARY KEY (paragraph, annotator)
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {_SCHEMA_VERSION};
COMMIT;
"""
_FINISHED = f"""
SELECT paragraph FROM questions WHERE json_extract(content, '$.kind') IS NOT NULL
GROUP BY paragraph HAVING COUNT(*) >= {TARGET}
"""


class NotFoundError(InputError):
    """There is no such paragraph or question."""


class ConflictError(InputError):
    """The change would overwrite another."""


class Store:
    def __init__(self, path: StrPath) -> None:
        self._path = Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as database:
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    database.executescript(_SCHEMA)
                query = "SELECT * FROM pragma_application_id, pragma_user_version"
                application, version = database.execute(query).fetchone()
        except sqlite3.Error as error:
            raise InputError(f"Cannot keep annotations in {path}: {error}") from error
        if application != _APPLICATION_ID:
            raise InputError(f"{path} is another program's database. Name a new file with --store")
        if version > _SCHEMA_VERSION:
            raise InputError(f"{path} was written by a later Quoth. Upgrade to open it")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
            database.row_factory = sqlite3.Row
            database.executescript("PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE")
            yield database

    def add(self, paragraphs: Iterable[Paragraph]) -> None:
        """Those that are already here stay as they are."""
        rows = ((digest(p.context), _serialize(p)) for p in paragraphs)
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO paragraphs VALUES (NULL, ?, ?)", rows)

    def paragraph(self, number: int) -> Paragraph:
        with self._transaction() as database:
            row = database.execute(
                "SELECT content FROM paragraphs WHERE id = ?", [number]
            ).fetchone()
        if not row:
            raise NotFoundError(f"There is no paragraph {number}")
        return _parse(row["content"])

    def work_on(self, number: int) -> dict[str, Any]:
        """A paragraph's new questions and the time spent on it, and how far the whole has come."""
        with self._transaction() as database:
            questions = database.execute(
                "SELECT * FROM questions WHERE paragraph = ? "
                "ORDER BY (SELECT MIN(version) FROM revisions WHERE id = questions.id)",
                [number],
            ).fetchall()
            visits = database.execute(
                "SELECT * FROM visits WHERE paragraph = ?", [number]
            ).fetchall()
            [[total, finished]] = database.execute(
                f"SELECT COUNT(*), (SELECT COUNT(*) FROM ({_FINISHED})) FROM paragraphs"
            )
        return {
            "questions": list(map(_question, questions)),
            "seconds": sum(visit["seconds"] for visit in visits),
            "present": [
                v["annotator"] for v in visits if v["last_seen"] > time.time() - _PRESENT_SECONDS
            ],
            "paragraphs": total,
            "finished": finished,
        }

    def next_paragraph(self, annotator: str, after: int) -> int:
        """The next that still needs questions and that nobody else has open, if any does."""
        with self._transaction() as database:
            [number] = database.execute(
                f"SELECT id FROM paragraphs ORDER BY id IN ({_FINISHED}), id IN (SELECT paragraph "
                "FROM visits WHERE annotator != ? AND last_seen > ?), id <= ?, id LIMIT 1",
                [annotator, time.time() - _PRESENT_SECONDS, after],
            ).fetchone()
            _visit(database, number, annotator, 0)
        return int(number)

    def spend(self, number: int, annotator: str, seconds: float) -> None:
        self.paragraph(number)
        with self._transaction() as database:
            _visit(database, number, annotator, seconds)

    def revise(
        self,
        id_: str,
        number: int,
        annotator: str,
        version: int | None,
        content: dict[str, Any] | None,
    ) -> None:
        """Add, change or, with no `content`, delete a question, whose `version` this replaces."""
        stored = content and json.dumps(content)
        with self._transaction() as database:
            owner = database.execute("SELECT * FROM revisions WHERE id = ?", [id_]).fetchone()
            current = database.execute("SELECT * FROM questions WHERE id = ?", [id_]).fetchone()
            if owner and (owner["annotator"], owner["paragraph"]) != (annotator, number):
                raise ConflictError(
                    f"That question is {owner['annotator']}'s, in paragraph {owner['paragraph']}"
                )
            if stored == (current and current["content"]):  # a repeat, after a lost reply
                return
            if version != (current and current["version"]):
                raise ConflictError("That question has changed in another window. Reload the page")
            row = id_, number, annotator, stored, time.time()
            database.execute("INSERT INTO revisions VALUES (NULL, ?, ?, ?, ?, 0, ?)", row)

    def undo(self, annotator: str) -> int:
        """Take back an annotator's last change, and return its paragraph."""
        with self._transaction() as database:
            rows = database.execute(
                "UPDATE revisions SET is_undone = 1 WHERE version = (SELECT MAX(version) FROM "
                "revisions WHERE annotator = ? AND NOT is_undone) RETURNING paragraph",
                [annotator],
            ).fetchall()
        if not rows:
            raise NotFoundError("There is nothing to undo")
        return int(rows[0]["paragraph"])

    def examples(self, *, only_new: bool = False) -> list[Example]:
        with self._transaction() as database:
            paragraphs = database.execute("SELECT id, content FROM paragraphs").fetchall()
            questions = database.execute("SELECT * FROM questions ORDER BY version").fetchall()
        parsed = {number: _parse(content) for number, content in paragraphs}
        for paragraph in parsed.values() if only_new else ():
            paragraph.questions.clear()
        for row in questions:
            paragraph = parsed[row["paragraph"]]
            paragraph.questions.append(_example(_question(row), paragraph))
        return [example for paragraph in parsed.values() for example in paragraph.questions]


def export(
    store: StrPath, output: StrPath, *, only_new: bool = False, inputs: Iterable[StrPath] = ()
) -> int:
    """Write the paragraphs' old and new questions as a data set, and return how many."""
    check_file(Path(store), 2**60)
    check_output(Path(output), [store, *inputs])
    return save(Store(store).examples(only_new=only_new), output)[0]


def _visit(database: sqlite3.Connection, number: int, annotator: str, seconds: float) -> None:
    database.execute("UPDATE visits SET last_seen = 0 WHERE annotator = ?", [annotator])
    database.execute(
        "INSERT INTO visits VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET seconds = seconds + excluded.seconds, last_seen = excluded.last_seen",
        [number, annotator, seconds, time.time()],
    )


def _serialize(paragraph: Paragraph) -> str:
    questions = [e._asdict() | {"context": ""} for e in paragraph.questions]
    return json.dumps(paragraph._asdict() | {"questions": questions}, default=str)


def _parse(content: str) -> Paragraph:
    stored = json.loads(content)
    questions = []
    for own in stored["questions"]:
        answers = None if own["answers"] is None else tuple(map(Label._make, own["answers"]))
        own |= {"context": stored["context"], "answers": answers, "lost": tuple(own["lost"])}
        questions.append(Example(**own))
    return Paragraph(**stored | {"questions": questions})


def _question(row: sqlite3.Row) -> dict[str, Any]:
    return {key: row[key] for key in ("id", "version", "annotator")} | dict(
        json.loads(row["content"])
    )


def _example(question: dict[str, Any], paragraph: Paragraph) -> Example:
    start, end = question["start"], question["end"]
    labels = () if start is None else (Label(paragraph.context[start:end], start),)
    meta = {key: question[key] for key in ("annotator", "fooled")}
    if question["kind"]:
        plausible = [{"text": label.text, "answer_start": label.start} for label in labels]
        labels, meta = (), meta | {"kind": question["kind"], "plausible_answers": plausible}
    place = paragraph.title, paragraph.language
    return Example(question["id"], question["question"], paragraph.context, labels, *place, meta)
