import json
import os
import signal
import threading
import time

import pytest

from quoth import InputError, Reader, predict
from tests.puzzles import prose_puzzles

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
ray = pytest.importorskip("ray")


def test_a_cluster_gives_the_same_answers_though_a_worker_is_killed(trained, tmp_path):
    import psutil

    examples, reader = prose_puzzles(1500), Reader(trained(), precision="float32", threads=1)
    predict(examples, tmp_path / "here.jsonl", reader=reader)
    journal, killed = tmp_path / ".there.jsonl.partial", []

    def kill_a_worker():
        while not (tmp_path / "there.jsonl").exists() and not killed:
            time.sleep(0.01)
            if journal.exists() and journal.stat().st_size > 1000:
                for child in psutil.Process().children(recursive=True):
                    if "MapWorker" in " ".join(child.cmdline()):
                        os.kill(child.pid, signal.SIGKILL)
                        killed.append(child.pid)

    ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=100_000_000)
    try:
        threading.Thread(target=kill_a_worker, daemon=True).start()
        predict(examples, tmp_path / "there.jsonl", reader=reader, ray="auto")
    finally:
        ray.shutdown()
    here, there = (
        list(map(json.loads, (tmp_path / name).read_text().splitlines()))
        for name in ("here.jsonl", "there.jsonl")
    )
    assert killed
    assert there == [
        row | {"confidence": pytest.approx(row["confidence"], abs=1e-4)} for row in here
    ]


def test_an_address_that_is_none(trained, tmp_path):
    with pytest.raises(InputError, match="Cannot reach Ray"):
        predict(prose_puzzles(2), tmp_path / "out.json", reader=Reader(trained()), ray="no address")
