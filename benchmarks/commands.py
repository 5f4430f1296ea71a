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

SMALL_READER = "distilbert/distilbert-base-cased-distilled-squad"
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
    "data align": (TRANSLATED, "data align {english} {german} -o {out}.json"),
    "data translate": (
        TRANSLATED,
        "data translate {english} --to de -m google-t5/t5-small -o {out}.json",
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
}


def questions(count):
    """SQuAD 2.0 dev, with a mark on each copy and each run, so that no cache knows them."""
    examples, mark = load(options.data / "squad2/dev-v2.0.json"), work.name[-4:]
    spread = examples[:: max(1, len(examples) // count)] if count <= 1_000 else examples
    for index in range(count):
        copy, place = divmod(index, len(spread))
        example = spread[place]
        yield example._replace(
            id=f"{example.id}-{copy}",
            title=f"{example.title} {copy}",
            context=f"{example.context} ({mark} {copy})",
        )


def make_input(kind, size):
    path = work / f"{kind}-{size}.{'txt' if kind == 'text' else 'json'}"
    if path.exists():
        return path
    if kind == "text":
        paragraphs = dict.fromkeys(example.context for example in questions(70_000))
        path.write_text("\n\n".join(paragraphs)[: 1000 * size], "utf-8")
    elif kind == "predictions":
        path.write_text(
            json.dumps({e.id: " ".join(e.context.split()[:3]) for e in questions(size)})
        )
    elif kind == "data":
        save(questions(size), path)
    else:
        language = {"english": "en", "german": "de"}[kind]
        save(load(options.data / f"xquad/xquad.{language}.json")[:size], path)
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


def measure(name, template, size):
    kinds = ("data", "text", "predictions", "english", "german")
    needed = [kind for kind in kinds if f"{{{kind}}}" in template]
    # A command's peak memory would count this process's, so inputs are made in another.
    with ProcessPoolExecutor(1, get_context("fork")) as maker:
        files = {kind: maker.submit(make_input, kind, size).result() for kind in needed}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(dir=work) as folder:
        values = files | {"size": size, "port": port, "out": Path(folder, name.replace(" ", "-"))}
        command = [sys.executable, "-m", "quoth"]
        command += [word.format(**values) for word in shlex.split(template)]
        if "{port}" in template:
            return seconds_until_served(command, port), "-"
        seconds, megabytes, _ = run(*command)
        return seconds, round(megabytes)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("commands", nargs="*", help="else all of them")
options = parser.parse_args()
print_machine()
print_row("Command", "Sizes", "Seconds, small", "Large", "Peak MB, small", "Large")
with tempfile.TemporaryDirectory() as scratch:
    work = Path(scratch)
    for name in options.commands or COMMANDS:
        sizes, template = COMMANDS[name]
        seconds, memory = zip(*(measure(name, template, size) for size in sizes), strict=True)
        print_row(name, " and ".join(f"{size:,}" for size in sizes), *seconds, *memory)
