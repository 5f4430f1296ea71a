import sqlite3
import threading
from contextlib import closing, suppress

import httpx
import pytest

from quoth import InputError
from quoth.annotation import Store
from quoth.annotation.paragraphs import read_paragraphs
from quoth.annotation.rules import copied_text
from quoth.data import Label, load
from tests.server.conftest import STORY, running

ANSWERABLE = {"annotator": "A", "question": "What?", "start": 24, "end": 32}


def test_add_edit_undo_and_export(annotation, tmp_path, cli):
    path = "/v1/paragraphs/1/questions/question-"
    with running(*annotation) as server:
        assert [
            server.post("/v1/next", json={"annotator": name}).json()["number"] for name in "ABA"
        ] == [1, 2, 1]
        for _ in range(2):  # as after a lost reply
            [saved] = server.put(path + "1", json=ANSWERABLE).json()["questions"]
        assert (saved["start"], saved["end"]) == (25, 32)
        change = ANSWERABLE | {"question": "Which?", "version": saved["version"]}
        assert server.put(path + "1", json=change | {"annotator": "B"}).status_code == 409
        assert server.put(path + "1", json=change).status_code == 200
        assert server.put(path + "1", json=change | {"question": "Stale?"}).status_code == 409
        assert server.put(path + "2", json=ANSWERABLE | {"end": 999}).status_code == 422
        unanswerable = ANSWERABLE | {"annotator": "B", "kind": "antonym"}
        _, second = server.put(path + "2", json=unanswerable).json()["questions"]
        assert second["fooled"] == bool(second["reply"])
        server.post(path + "2/delete", json={"annotator": "B", "version": second["version"]})
        for name in "AB":
            server.post("/v1/undo", json={"annotator": name})
            spent = server.post("/v1/paragraphs/1/time", json={"annotator": name, "seconds": 5})
        assert (spent.json()["seconds"], spent.json()["present"]) == (10, ["A", "B"])
    cli(*annotation, "--export", tmp_path / "out.json")
    old, first, second, *rest = load(tmp_path / "out.json")
    assert [old, *rest] == load(tmp_path / "data.json")
    assert (first.question, first.answers) == ("What?", (Label("harbour", 25),))
    assert (second.answers, second.meta["kind"]) == ((), "antonym")
    assert second.meta["plausible_answers"] == [{"text": "harbour", "answer_start": 25}]
    assert "also an input" in cli(*annotation, "--export", tmp_path / "data.json", code=2).stderr


def test_a_kill_loses_no_acknowledged_save(annotation, tmp_path):
    acknowledged = []

    def write(server, name):
        with suppress(httpx.TransportError):
            for number in range(10_000):
                path = f"/v1/paragraphs/1/questions/{name}-{number:08}"
                server.put(path, json=ANSWERABLE | {"annotator": name}).raise_for_status()
                acknowledged.append(path.rpartition("/")[2])
                if len(acknowledged) >= 40:
                    server.process.kill()

    with running(*annotation) as server:
        writers = [threading.Thread(target=write, args=(server, name)) for name in "ABCD"]
        for action in ("start", "join"):
            for writer in writers:
                getattr(writer, action)()
    assert len(acknowledged) >= 40
    assert {e.id for e in Store(tmp_path / "work.sqlite").examples()} >= set(acknowledged)


def test_other_files_are_not_taken_for_a_store(tmp_path):
    (tmp_path / "notes.txt").write_text("My own notes, which are not a database at all.")
    Store(tmp_path / "later.db")
    for name, statement in (
        ("other.db", "CREATE TABLE mine (x)"),
        ("later.db", "PRAGMA user_version = 9"),
    ):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.executescript(statement)
    for name, cause in (
        ("notes.txt", "not a database"),
        ("other.db", "another program"),
        ("later.db", "later Quoth"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=cause):
            Store(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_documents_are_cut_into_paragraphs(tmp_path):
    body = "The river rose. " * 20
    (tmp_path / "Flood.md").write_text(f"# Title\n\n{body}\n\n{body * 6}")
    first, *rest = read_paragraphs(tmp_path)
    assert (first.title, first.context) == ("Flood", f"# Title\n\n{body.strip()}")
    assert " ".join(paragraph.context for paragraph in rest) == (body * 6).strip()
    assert len(rest) == 2


@pytest.mark.parametrize(
    ("question", "context", "copied"),
    [
        ("When was the Old harbour of the town shut?", STORY, "the Old harbour of the town"),
        ("When did the old harbour close?", STORY, ""),
        ("花子は京都の古い家に住むか", "花子は京都の古い家に住む。", "花子は京都の古い家に住む"),
    ],
)
def test_copying_is_noticed(question, context, copied):
    assert copied_text(question, context) == copied
