"""Other readers, each in a process of its own."""

import sys
import tempfile
from pathlib import Path

from harness import run

from quoth.data import save
from quoth.data.example import fingerprint
from quoth.data.predictions import Prediction
from quoth.files import read_json, write_json
from quoth.scoring.outcomes import judge
from quoth.scoring.report import report
from quoth.settings import cache_folder

MODEL = "deepset/roberta-base-squad2"
PEER_PYTHON = ".venv-peer/bin/python"  # made by `make peer`
# Offline, so that no start is charged for asking the Hub; and with no usage reports.
_ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "CI": "true", "HAYSTACK_TELEMETRY_ENABLED": "False"}


def measure(system, examples, *, model=MODEL, batch_size=1, env=None):
    """Run one of reading_worker.py's systems."""
    python = PEER_PYTHON if system.startswith("peer-") else sys.executable
    worker = Path(__file__).with_name("reading_worker.py")
    env = _ENVIRONMENT | {"QUOTH_ENGLISH_MODEL": str(model)} | (env or {})
    with tempfile.TemporaryDirectory() as scratch:
        save(examples, path := Path(scratch, "questions.jsonl"))
        return run(python, worker, system, model, path, batch_size, env=env)


def predictions(system, examples):
    """A peer's answers, kept in the cache in batches, since they are slow to come by."""
    size, rows = 60 if len(examples[0].context) > 5000 else 500, []
    for batch in (examples[first : first + size] for first in range(0, len(examples), size)):
        path = cache_folder("benchmarks") / f"{system}-{fingerprint(batch)}.json"
        if not path.exists():
            write_json(path, measure(system, batch).result["answers"])
        rows += read_json(path)
    return [Prediction(row["answer"], min(1, row["score"])) for row in rows]


def scores(examples, answers):
    """`answers` are anything with a text and a confidence."""
    pairs = zip(examples, answers, strict=True)
    return report(judge((e, Prediction(answer.text, answer.confidence)) for e, answer in pairs))
