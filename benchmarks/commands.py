"""Every command, from its start to its exit, on a small input and on a large one.

Training commands take a fixed number of steps, so what grows is the work around the steps.
"""

import argparse
import json
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import httpx
from harness import print_machine, print_row, run

from quoth.data import load, save

QUOTH = sys.executable, "-m", "quoth"
SMALL_READER = "distilbert/distilbert-base-cased-distilled-squad"
READERS = {65: SMALL_READER, 124: "deepset/roberta-base-squad2"}  # by millions of parameters
STEPS = f"-m {SMALL_READER} --set steps=2 --set validations=1"
QUESTIONS, ANSWERED, TRANSLATED, KILOBYTES = (1_200, 120_000), (100, 1_000), (24, 240), (50, 5_000)
COMMANDS = {
    "ask": (KILOBYTES, "ask 'Who led the Normans?' {text}"),
    "predict": (ANSWERED, "predict {data} -o {out}.jsonl"),
    "evaluate": (QUESTIONS, "evaluate {data} --predictions {predictions}"),
    "data check": (QUESTIONS, "data check {data}"),
    "data stats": (QUESTIONS, f"data stats {{data}} -m {SMALL_READER}"),
    "data convert": (QUESTIONS, "data convert {data} -o {out}.parquet"),
    "data mix": (QUESTIONS, "data mix {data} --unanswerable-share 0.2 -o {out}.json"),
    "data split": (QUESTIONS, "data split {data} --test 0.1 -o {out}"),
    "data negatives": (QUESTIONS, "data negatives {data} -o {out}.json"),
    "data align": (TRANSLATED, "data align {en} {de} -o {out}.json"),
    "data translate": (
        TRANSLATED,
        "data translate {en} --to de -m google-t5/t5-small -o {out}.json",
    ),
    "train": (QUESTIONS, f"train {{data}} {STEPS} -o {{out}}"),
    "tune": (QUESTIONS, f"tune {{data}} {STEPS} --trials 2 -o {{out}}"),
    "pretrain mlm": (KILOBYTES, f"pretrain {{text}} {STEPS} -o {{out}}"),
    "pretrain splinter": (
        KILOBYTES,
        "pretrain {text} --objective splinter -m FacebookAI/roberta-base --steps 2 -o {out}",
    ),
    "extend": ((1_024, 4_096), "extend -m deepset/roberta-base-squad2 --length {size} -o {out}"),
    "calibrate": (ANSWERED, "calibrate {data} -o {out}"),
    "ensemble": (
        ANSWERED,
        f"ensemble deepset/roberta-base-squad2 {SMALL_READER} --data {{data}} -o {{out}}",
    ),
    "optimize": ((50, 500), "optimize {data} --technique prune --max-drop 20 -o {out}"),
    "serve": (KILOBYTES, "serve {text} --port {port}"),
    "annotate": (QUESTIONS, "annotate {data} --store {out}.sqlite --port {port}"),
    "run": (QUESTIONS, "run {recipe} -o {out}"),
    "report": (QUESTIONS, "report {experiment} -o {out}.html"),
    "prepare": (tuple(READERS), "prepare -m {reader}"),
}
INPUTS = dict.fromkeys(("data", "predictions", "en", "de"), ".json")
INPUTS |= {"text": ".txt", "recipe": ".toml", "experiment": ""}
RECIPE = """
[steps.parts]
do = "split"
data = "{data}"
shares = {{ test = 0.5 }}

[steps.scores]
do = "evaluate"
data = "{data}"
predictions = "{predictions}"
"""


def questions(count, mark):
    """SQuAD 2.0 dev, with a mark on each copy and each command's, so that no cache knows them."""
    examples = load(options.data / "squad2/dev-v2.0.json")
    spread = examples[:: max(1, len(examples) // count)] if count <= 1_000 else examples
    for index in range(count):
        copy, place = divmod(index, len(spread))
        example = spread[place]
        yield example._replace(
            id=f"{example.id}-{copy}",
            title=f"{example.title} {copy}",
            context=f"{example.context} ({mark} {copy})",
        )


def make_input(kind, size, folder):
    path, mark = folder / (kind + INPUTS[kind]), folder.name[-4:]
    if kind == "text":
        paragraphs = dict.fromkeys(example.context for example in questions(70_000, mark))
        path.write_text("\n\n".join(paragraphs)[: 1000 * size], "utf-8")
    elif kind == "predictions":
        starts = {e.id: " ".join(e.context.split()[:3]) for e in questions(size, mark)}
        path.write_text(json.dumps(starts))
    elif kind == "data":
        save(questions(size, mark), path)
    elif kind == "recipe":
        files = {own: make_input(own, size, folder).name for own in ("data", "predictions")}
        path.write_text(RECIPE.format(**files))
    elif kind == "experiment":
        run(*QUOTH, "run", make_input("recipe", size, folder), "-o", path)
    else:
        save(load(options.data / f"xquad/xquad.{kind}.json")[:size], path)
    return path


def seconds_until_served(command, port):
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        while server.poll() is None:
            try:
                httpx.get(f"http://127.0.0.1:{port}/", timeout=None).raise_for_status()
            except httpx.ConnectError:
                time.sleep(0.05)
            else:
                server.terminate()
                return time.perf_counter() - started
    raise SystemExit(f"Failed: {shlex.join(command)}")


def measure(template, size):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        values = {"size": size, "port": port, "out": folder / "out", "reader": READERS.get(size)}
        # A command's peak memory would count this process's, so inputs are made in another.
        with ProcessPoolExecutor(1, get_context("fork")) as maker:
            for kind in INPUTS:
                if f"{{{kind}}}" in template:
                    values[kind] = maker.submit(make_input, kind, size, folder).result()
        command = [*QUOTH, *(word.format(**values) for word in shlex.split(template))]
        if "{port}" in template:
            return seconds_until_served(command, port), "-"
        unprepared = {"QUOTH_CACHE": scratch} if "{reader}" in template else {}
        seconds, megabytes, _ = run(*command, env=unprepared)
        return seconds, round(megabytes)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("commands", nargs="*", help="else all of them")
options = parser.parse_args()
print_machine()
print_row("Command", "Sizes", "Seconds, small", "Large", "Peak MB, small", "Large")
for name in options.commands or COMMANDS:
    sizes, template = COMMANDS[name]
    seconds, memory = zip(*(measure(template, size) for size in sizes), strict=True)
    print_row(name, " and ".join(f"{size:,}" for size in sizes), *seconds, *memory)
