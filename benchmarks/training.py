"""Quoth's training beside transformers' Trainer: speed, and F1 after the same examples."""

import argparse
import sys
import tempfile
from pathlib import Path

from harness import print_machine, print_row, run

from quoth import Reader, evaluate
from quoth.data import Dataset, load, save

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fquad", type=Path, help="the folder of fquad_train.json and fquad_valid.json")
parser.add_argument("--model", default="FacebookAI/xlm-roberta-base")
parser.add_argument("--questions", type=int, default=1200)
parser.add_argument("--slow-questions", type=int, default=24, help="for run_qa.py's defaults")
options = parser.parse_args()

SYSTEMS = {
    "quoth": "Quoth",
    "tuned": "Trainer: bf16, dynamic padding, grouped by length",
    "defaults": "Trainer as run_qa.py sets it: float32, padded to 384",
}
worker = Path(__file__).with_name("training_worker.py")
held_out = Dataset(options.fquad / "fquad_valid.json", limit=500, language="fr")

print_machine()
print_row("Trainer", "Questions", "Windows/s", "Quoth's ratio", "F1", "95% interval")
print_row(*["---"] * 6)
rates = {}
for system, name in SYSTEMS.items():
    count = options.slow_questions if system == "defaults" else options.questions
    with tempfile.TemporaryDirectory() as scratch:
        data, output = Path(scratch, "data.json"), Path(scratch, "model")
        save(load(options.fquad / "fquad_train.json", limit=count), data)
        rates[system] = run(sys.executable, worker, system, options.model, data, output).result
        quality = "", ""
        if count == options.questions:
            reader = Reader(output, threshold=-1000, max_answer_length=30)
            scores = evaluate(held_out, reader=reader)
            quality = scores["f1"], "{:.1f} to {:.1f}".format(*scores["f1_interval"])
    print_row(name, count, rates[system], f"{rates['quoth'] / rates[system]:.1f}x", *quality)
