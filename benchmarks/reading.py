"""Quoth beside transformers 4.57's pipeline, on one checkpoint and the same questions."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import peers
from halves import REPORT, squad_paragraphs
from harness import print_machine, print_row, run
from peers import MODEL

from quoth.data import save
from quoth.engines.hub import find_model
from quoth.engines.tokenizer import Tokenizer

AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--questions", type=int, default=200)
options = parser.parse_args()

examples = squad_paragraphs(options.data, REPORT)[: options.questions]
scratch = tempfile.TemporaryDirectory()
save(examples, questions := Path(scratch.name, "questions.jsonl"))


def measure(system, count=options.questions, batch_size=1, env=None):
    return peers.measure(system, examples[:count], batch_size=batch_size, env=env)


def time_to_first_answer(system):
    started = time.time()
    return measure(system, 1).result["finished"] - started


def compare(name, ours, theirs, lower_is_better=False):
    print_row(name, ours, theirs, f"{theirs / ours if lower_is_better else ours / theirs:.1f}x")


quoth = [sys.executable, "-m", "quoth"]
for env in ({}, AVX2):
    run(*quoth, "prepare", "--model", MODEL, env=env)
print_machine()

trial = {size: measure("peer-pipeline", 32, size).result["rate"] for size in (1, 4, 16)}
best_size = max(trial, key=trial.get)
print(f"The peer's questions per second by batch size: {trial}\n")
print_row("Measure", "Quoth", "transformers 4.57", "Ratio")
print_row(*["---"] * 4)

peer, many = measure("peer-pipeline", batch_size=best_size), measure("ask_many")
single = peer if best_size == 1 else measure("peer-pipeline")
compare("`ask_many`, questions/s", many.result["rate"], peer.result["rate"])
command = run(*quoth, "predict", questions, "-o", Path(scratch.name, "out.json"))
compare(
    "`quoth predict` with its start, questions/s",
    len(examples) / command.seconds,
    peer.result["rate"],
)
compare("`ask`, one at a time, questions/s", measure("ask").result["rate"], single.result["rate"])
drop_in = measure("pipeline")
compare("`pipeline` in float32, questions/s", drop_in.result["rate"], peer.result["rate"])
starts = [
    statistics.median(time_to_first_answer(system) for _ in range(5))
    for system in ("ask", "peer-pipeline")
]
compare("Process start to first answer, s", *starts, lower_is_better=True)
compare("Peak memory, MB", many.peak_megabytes, peer.peak_megabytes, lower_is_better=True)
rates = [
    measure(s, len(examples) // 3, env=AVX2).result["rate"] for s in ("ask_many", "peer-pipeline")
]
compare("`ask_many`, both held to AVX2, questions/s", *rates)

tokenizer = Tokenizer(find_model(MODEL), verbatim=True)
pairs = [
    (ours, theirs)
    for e, ours, theirs in zip(
        examples, drop_in.result["answers"], peer.result["answers"], strict=True
    )
    if len(tokenizer.encode(e.question))
    + len(tokenizer.encode(e.context))
    + tokenizer.special_count
    <= 384
]
same = [(a, b) for a, b in pairs if (a["start"], a["end"]) == (b["start"], b["end"])]
gaps = [abs(a["score"] - b["score"]) for a, b in same]
print(
    f"\n`pipeline` gives the peer's span on {len(same)} of {len(pairs)} single-window questions; "
    f"{sum(gap <= 1e-3 for gap in gaps)} scores are within 1e-3; largest gap {max(gaps):.1e}."
)
