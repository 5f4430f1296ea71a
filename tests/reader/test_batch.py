import csv
import json
import os
import signal
import subprocess
import sys
import time

import pyarrow.parquet
import pytest

from quoth import InputError, QuothWarning, Reader, evaluate, predict
from quoth.data import Dataset, Example
from quoth.files import exclusive
from tests.tiny import PASSAGES, write_squad

ROWS = [(q, p["text"], p["text"][:3]) for p in PASSAGES[:10] for q in p["questions"]]


@pytest.fixture(scope="module")
def small(tiny):
    return Reader(tiny(), threshold=-100)


@pytest.fixture
def data(tmp_path):
    return write_squad(tmp_path / "data.json", ROWS)


@pytest.mark.parametrize("name", ["p.json", "p.jsonl", "p.parquet", "p.csv", "submission.csv"])
def test_every_format_scores_as_the_reader_does(small, data, tmp_path, name):
    own = [(q, c, small.ask(q, c).text) for q, c, _ in ROWS]
    data = write_squad(data, own)
    assert predict(data, tmp_path / name, reader=small) == len(ROWS)
    assert evaluate(data, predictions=tmp_path / name)["exact"] == 100
    assert sorted(os.listdir(tmp_path)) == ["data.json", name]


def test_evaluate_signs_its_settings(small, data):
    assert "|window:384,128|longest:50|threshold:-100" in evaluate(data, reader=small)["signature"]


def test_rows_hold_offsets_and_confidence(small, data, tmp_path):
    predict(data, tmp_path / "p.parquet", reader=small)
    rows = pyarrow.parquet.read_table(tmp_path / "p.parquet").to_pylist()
    for row, (_, context, _) in zip(rows, ROWS, strict=True):
        assert context[row["start"] : row["end"]] == row["text"]
        assert 0 < row["confidence"] <= 1


def test_sheets_hold_no_formulas_and_kaggle_is_exact(small, tmp_path):
    examples = [Example("=id", "@who", "=")]
    for name in ("sheet.csv", "submission.csv"):
        predict(examples, tmp_path / name, reader=small)
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][:3] == ["'=id", "'@who", "'="]
    assert (tmp_path / "submission.csv").read_bytes() == b"id,PredictionString\n=id,=\n"


def test_limit_is_a_seeded_sample(data):
    first, second = ([e.id for e in Dataset(data, limit=5)] for _ in range(2))
    assert first == second != [f"q{n}" for n in range(5)]
    assert len(first) == 5


def test_never_over_the_input_or_another_run(small, data, tmp_path):
    (tmp_path / "link.json").symlink_to(data)
    with pytest.raises(InputError, match="also an input"):
        predict(data, tmp_path / "link.json", reader=small)
    with exclusive(tmp_path / "p.json"), pytest.raises(InputError, match="Another run"):
        predict(data, tmp_path / "p.json", reader=small)


def test_one_id_for_two_questions(small, tmp_path):
    examples = [Example("1", "Who?", "Ada"), Example("1", "Where?", "Lima")]
    with pytest.raises(InputError, match="one id to different questions"):
        predict(examples, tmp_path / "p.json", reader=small)
    assert predict(examples, tmp_path / "p.jsonl", reader=small) == 2


@pytest.fixture
def killed(tiny, tmp_path):
    """The data and output of a run that was killed part way, in the middle of a line."""
    data, output = write_squad(tmp_path / "data.json", ROWS * 40), tmp_path / "out.jsonl"
    journal = tmp_path / ".out.jsonl.partial"
    command = [sys.executable, "-m", "quoth", "predict", data, "-o", output, "-m", tiny()]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 5000):
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert not output.exists()
    # Mark a finished row, to tell whether it is kept.
    journal.write_bytes(journal.read_bytes().replace(b'"q0"', b'"kept"')[:-7])
    return data, output


def ids(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


def test_resumes_after_a_kill(tiny, killed):
    predict(*killed, reader=Reader(tiny()))
    assert ids(killed[1]) == ["kept", *(f"q{n}" for n in range(1, len(ROWS) * 40))]


@pytest.mark.parametrize("changed", ["data", "model", "settings"])
def test_a_changed_job_starts_anew(tiny, killed, changed):
    if changed == "data":
        write_squad(killed[0], ROWS)
    reader = Reader(
        tiny(seed=1) if changed == "model" else tiny(),
        overlap=64 if changed == "settings" else None,
    )
    with pytest.warns(QuothWarning, match="starting anew"):
        predict(*killed, reader=reader)
    assert ids(killed[1])[0] == "q0"


def test_a_full_disk_keeps_the_old_output(tiny, data, tmp_path):
    output = tmp_path / "out.json"
    output.write_text("old")
    Reader(tiny())  # prepared before the disk fills
    command = f"ulimit -f 1; {sys.executable} -B -m quoth predict {data} -o {output} -m {tiny()}"
    result = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert (result.returncode, output.read_text()) == (2, "old")
    assert "File too large" in result.stderr
