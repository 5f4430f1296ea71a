"""`optimize`: the fastest reader that stays within a budget of F1."""

import math
import random
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from quoth.corpus.provenance import as_sources, pool
from quoth.corpus.splitting import partition_somehow
from quoth.data import Data, Example
from quoth.data.example import fingerprint
from quoth.errors import InputError, MissingExtraError, QuothError, warn
from quoth.files import StrPath, digest
from quoth.optimization.judging import Judge, Result, seconds_each
from quoth.optimization.techniques import Ladder, Techniques
from quoth.optimization.workshop import Workshop
from quoth.reader import Reader
from quoth.reader.batch import pairs_of
from quoth.reader.folders import copy_reader, new_folder, record_training, trained_on
from quoth.reader.model import Model

TECHNIQUES = ("int8", "prune", "skim", "distill")
_MOST_JUDGED = 4000
_MOST_FITTED = 20_000
_PASSES_IN_TIME_LIMIT = 8
_FEWEST_TO_DISTILL = 500
_LEAST_GAIN = 1.03


class _Entry(NamedTuple):
    steps: tuple[str, ...]
    model: Model
    result: Result


def optimize(
    data: Data | Sequence[Data],
    output: StrPath,
    *,
    model: StrPath | None = None,
    max_drop: float = 1.0,
    time_limit: float | None = None,
    techniques: Sequence[str] = (),
    student: str | None = None,
    student_settings: Mapping[str, Any] | None = None,
    language: str | None = None,
    revision: str | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Save in the new folder `output` the fastest reader that loses at most `max_drop` F1.

    The questions need no labels. Without `techniques`, all are tried, and if none keeps the budget
    the original is saved; with them, that is an error. An interrupted call resumes.
    """
    if unknown := [name for name in techniques if name not in TECHNIQUES]:
        raise InputError(f"Unknown technique {unknown[0]!r}. Choose from {', '.join(TECHNIQUES)}")
    if not max_drop > 0 or not (time_limit is None or time_limit > 0):
        raise InputError("--max-drop and --time-limit must be above 0")
    output, deadline = Path(output), time.monotonic() + (time_limit or math.inf)
    with new_folder(output) as draft:
        examples = pool(as_sources(data))
        reader = Reader(model, language=language, revision=revision, threads=threads, device="cpu")
        original = reader.model_for(pairs_of(examples))
        job = digest(
            original.describe(), fingerprint(examples), student, student_settings, time_limit
        )
        workshop = Workshop(draft.parents[1] / f".{output.name}.{job[:12]}", original.options)
        judged, fitted, pace = _divide(original, examples, time_limit)
        search = _Search(Judge(original, judged, pace), max_drop, deadline, pace * len(judged))
        tools = Techniques(workshop, fitted, student, student_settings or {}, search.seconds_left)
        best = search.run(original, tools, techniques)
        if techniques and not best.steps:
            workshop.close(original.folder)
            raise QuothError(
                f"Nothing was saved, since nothing was faster within {max_drop:g} F1. "
                + "".join(f"{_describe(row)}. " for row in search.rows[1:])
                + "Raise --max-drop, add questions, or allow other techniques"
            )
        _save(best, original, draft)
        workshop.close(best.model.folder)
    is_labelled = sum(example.is_labelled for example in judged)
    return {
        "output": str(output),
        "judged": len(judged),
        "judged_with_labels": is_labelled,
        "chosen": _row(best, True),
        "candidates": search.rows,
    }


def _divide(
    original: Model, examples: list[Example], time_limit: float | None
) -> tuple[list[Example], list[Example], float]:
    """The questions to judge on, those to fit on, and the seconds that each takes."""
    judged, fitted = partition_somehow(examples, [min(2 / 3, _MOST_JUDGED / len(examples))])
    for part in (judged, fitted):
        random.Random(0).shuffle(part)
    seconds_each(original, judged[:2])  # the first call compiles
    pace = seconds_each(original, judged[:8])
    most = _MOST_FITTED
    if time_limit:
        # A round number, so that a resumed run is likely to take the same questions.
        most = int(1.25 ** int(math.log(max(20, time_limit / _PASSES_IN_TIME_LIMIT / pace), 1.25)))
    return sorted(judged[:most], key=lambda e: e.context), fitted[:most], pace


@dataclass
class _Search:
    judge: Judge
    max_drop: float
    deadline: float
    seconds_per_candidate: float
    rows: list[dict[str, Any]] = field(default_factory=list)

    def seconds_left(self) -> float | None:
        return None if math.isinf(self.deadline) else self.deadline - time.monotonic()

    def run(self, original: Model, tools: Techniques, asked: Sequence[str]) -> _Entry:
        start = _Entry((), original, self.judge.baseline)
        self._record(start, True)
        if self.judge.least_doubt > self.max_drop:
            warn(
                f"There are too few questions to tell a drop of {self.max_drop:g} F1, so to be "
                f"cautious the model is left as it is. Give {200 / self.max_drop:,.0f} at the very "
                "least, and thousands for the best speed; with a time limit, allow more time"
            )
            return start
        allowed = asked or TECHNIQUES
        best = self._refine(start, tools, allowed, insist=bool(asked))
        if "distill" in allowed and (asked or len(tools.examples) >= _FEWEST_TO_DISTILL):
            student = self._climb(start, tools, "distill")
            if student is not start:
                student = self._refine(student, tools, allowed, insist=False)
                best = max(best, student, key=lambda entry: entry.result.speed)
        return best

    def _refine(
        self, entry: _Entry, tools: Techniques, allowed: Sequence[str], *, insist: bool
    ) -> _Entry:
        for name in (name for name in TECHNIQUES[:3] if name in allowed):
            is_done = name == "int8" and entry.model.describe_reading()["precision"] == "int8"
            if insist or not is_done:
                entry = self._climb(entry, tools, name, least_gain=0 if insist else _LEAST_GAIN)
        return entry

    def _climb(
        self, parent: _Entry, tools: Techniques, technique: str, least_gain: float = _LEAST_GAIN
    ) -> _Entry:
        """The boldest rung within the budget, by bisection, if it is faster than its parent."""
        best, label = parent, f"{technique}-{digest(parent.steps)[:8]}"
        try:
            ladder: Ladder = getattr(tools, technique)(parent.model, label)
            passes = 2  # the first rung also has the fitting to do
            while ladder and time.monotonic() + passes * self.seconds_per_candidate < self.deadline:
                middle, passes = len(ladder) // 2, 1
                description, make = ladder[middle]
                model = make()
                entry = _Entry((*parent.steps, description), model, self.judge(model))
                self._record(entry, is_within := entry.result.is_within(self.max_drop))
                best, ladder = (
                    (entry, ladder[middle + 1 :]) if is_within else (best, ladder[:middle])
                )
            if ladder:
                warn(f"The time limit cut short the technique {technique!r}")
        except (InputError, MissingExtraError) as error:
            warn(f"Skipped the technique {technique!r}: {error}")
        return best if best.result.speed >= least_gain * parent.result.speed else parent

    def _record(self, entry: _Entry, is_within: bool) -> None:
        self.rows.append(_row(entry, is_within))
        tqdm.write(_describe(self.rows[-1]), sys.stderr)


def _row(entry: _Entry, is_within: bool) -> dict[str, Any]:
    name = ", ".join(entry.steps) or "the original"
    return {"name": name, **entry.result._asdict(), "within_budget": is_within}


def _describe(row: dict[str, Any]) -> str:
    return "{name}: {speed:.2f}x, F1 down {drop:.2f} ± {doubt:.2f}".format(**row)


def _save(best: _Entry, original: Model, draft: Path) -> None:
    copy_reader(best.model.folder, draft)
    if not best.steps:
        return
    manifest = best.model.manifest
    history = manifest.provenance | {"optimized": _row(best, True)}
    replace(manifest, provenance=history).save(draft)
    record_training(draft, trained_on(original.folder) | trained_on(draft))
    if original.calibration:
        warn(
            "The faster reader is not calibrated, as the original was. Run `quoth calibrate` on it"
        )
