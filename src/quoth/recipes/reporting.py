"""`report`: a run as one page that needs no other file."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2

from quoth.errors import InputError
from quoth.files import StrPath, atomic_text, read_json
from quoth.recipes.charts import Chart, Points, chart

EXPERIMENT = "experiment.json"
FORMAT_VERSION = 1
_FEWEST_IN_A_BIN = 3
Record = dict[str, Any]


def report(folder: StrPath, output: StrPath | None = None) -> Path:
    """Write the report of the run in `folder`, by default as report.html there."""
    folder = Path(folder)
    if not (folder / EXPERIMENT).is_file():
        raise InputError(f"{folder} has no {EXPERIMENT}. Name the output folder of `quoth run`")
    path = Path(output or folder / "report.html")
    if path.suffix.lower() not in {".html", ".htm"}:
        raise InputError(f"A report is a web page. End {path} in .html")
    experiment = read_json(folder / EXPERIMENT)
    if experiment["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a later Quoth. Upgrade to open it")
    done: defaultdict[str, list[Record]] = defaultdict(list)
    for job in experiment["jobs"]:
        if "result" in job:
            done[job["action"]].append(job)
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = templates.get_template("report.html.jinja").render(
        experiment, done=done, charts=_charts(done, folder), published=_published
    )
    with atomic_text(path) as file:
        file.write(page)
    return path


def _published(job: Record) -> float | None:
    """A step's published F1s are keyed by a cell's labels, or by "f1" where it has no grid."""
    figure: float | None = job["published"].get(", ".join(map(str, job["cell"].values())) or "f1")
    return figure


def _charts(done: dict[str, list[Record]], folder: Path) -> list[Chart]:
    scores = {job["name"]: job["result"] for job in done["evaluate"]}
    risks = {name: own["risk_coverage"] for name, own in scores.items()}
    reliability = {
        name: [
            (row["confidence"], row["accuracy"])
            for row in own["reliability"] or ()
            if row["questions"] >= _FEWEST_IN_A_BIN
        ]
        for name, own in scores.items()
    }
    trials = {
        job["name"]: [
            (t["number"], t["f1"]) for t in job["result"]["trials"] if t["f1"] is not None
        ]
        for job in done["tune"]
    }
    curves = [
        own
        for (step, axis), lines in _learning_curves(done["evaluate"]).items()
        for own in chart(f"Learning curve: {step}", (axis, "F1"), lines, style="o-")
    ]
    return [
        *curves,
        *chart("Risk and coverage", ("Share of questions, surest first", "Share wrong"), risks),
        *chart(
            "Reliability", ("Confidence", "Share right"), reliability, style="o-", diagonal=True
        ),
        *chart("Search history", ("Trial", "Validation F1"), trials, style="o"),
        *chart(
            "Training", ("Step", "Validation F1"), _logged(done["train"], folder, "f1"), style="o-"
        ),
        *chart(
            "Pre-training",
            ("Step", "Validation loss"),
            _logged(done["pretrain"], folder, "loss"),
            style="o-",
        ),
    ]


def _learning_curves(jobs: list[Record]) -> dict[tuple[str, str], dict[str, Points]]:
    """F1 along each grid variable that is a number, averaged over seeds."""
    found: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for job in jobs:
        cell = {axis: label for axis, label in job["cell"].items() if axis != "seed"}
        for axis, label in cell.items():
            if isinstance(label, int | float):
                line = ", ".join(str(cell[other]) for other in cell if other != axis) or job["step"]
                found[job["step"], axis][line][label].append(job["result"]["f1"])
    return {
        key: {
            line: sorted((x, fmean(ys)) for x, ys in points.items())
            for line, points in lines.items()
        }
        for key, lines in found.items()
    }


def _logged(jobs: list[Record], folder: Path, measure: str) -> dict[str, Points]:
    lines: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for job in jobs:
        log = folder / job["output"] / "metrics.jsonl"
        for line in log.read_text("utf-8").splitlines() if log.exists() else ():
            with suppress(ValueError, KeyError):  # a line cut by a kill, or one of training loss
                row = json.loads(line)
                score = row[f"validation_{measure}"]
                lines[f"{job['name']}, {row['run']}"][row["step"]] = score
    return {name: sorted(points.items()) for name, points in lines.items()}
