"""What the benchmarks share: running a process against the clock, and printing ratios."""

import json
import os
import platform
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str

    @property
    def result(self):
        return json.loads(self.output.splitlines()[-1])


def run(*command, env=None):
    started = time.perf_counter()
    arguments, env = list(map(str, command)), os.environ | (env or {})
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=env) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(arguments)}")
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024, output)


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def print_machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    print(f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores\n")


def print_row(*cells):
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)
