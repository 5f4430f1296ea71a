"""`quoth serve` under load, beside `predict` and the old pipeline behind a plain FastAPI route."""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
from halves import REPORT, squad_paragraphs
from harness import print_machine, print_row, timed
from peers import MODEL, PEER_PYTHON, measure

CLIENTS = 16
PEER = f"""
import socket, sys, fastapi, transformers, uvicorn
qa, app = transformers.pipeline("question-answering", "{MODEL}"), fastapi.FastAPI()
@app.post("/v1/ask")
def ask(body: dict):
    return qa(**body, handle_impossible_answer=True)
listener = socket.create_server(("127.0.0.1", 0))
print("Listening on :" + str(listener.getsockname()[1]), file=sys.stderr)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--questions", type=int, default=240)
options = parser.parse_args()
examples = squad_paragraphs(options.data, REPORT)
sample = examples[: options.questions]


@contextmanager
def server(*command):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Listening"))
            yield int(line.rpartition(":")[2]), psutil.Process(process.pid)
        finally:
            process.kill()


def load(name, port, process, own, clients, baseline):
    memory = []

    def ask(example):
        connection, started = HTTPConnection("127.0.0.1", port), time.perf_counter()
        body = json.dumps({"question": example.question, "context": example.context})
        connection.request("POST", "/v1/ask", body, {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            response.read()
        memory.append(process.memory_info().rss / 1e6)
        return response.status, time.perf_counter() - started

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(ask, examples[-4:]))
        seconds, results = timed(lambda: list(pool.map(ask, own)))
    waits = [wait for status, wait in results if status == 200]
    statuses = dict(Counter(status for status, _ in results))
    rate, halves = len(waits) / seconds, np.array_split(memory, 2)
    peaks = ", ".join(f"{half.max():.0f}" for half in halves)
    share = f"{rate / baseline:.0%}"
    print_row(name, clients, rate, share, *np.percentile(waits, [50, 99]), statuses, peaks)


print_machine()
print_row("Server", "Clients", "Questions/s", "Of predict's", "p50", "p99", "Statuses", "MB")
print_row(*["---"] * 8)
baseline = measure("ask_many", sample).result["rate"]
with server(sys.executable, "-m", "quoth", "serve", "--port=0", "-m", MODEL) as running:
    load("Quoth", *running, sample, CLIENTS, baseline)
    load("Quoth", *running, examples[len(sample) :][: 2 * len(sample)], 10 * CLIENTS, baseline)
    load("Quoth", *running, examples[-2 * len(sample) :], 30 * CLIENTS, baseline)
with server(PEER_PYTHON, "-c", PEER) as running:
    load("transformers 4.57", *running, sample[: len(sample) // 5], CLIENTS, baseline)
