"""What a step can do. Each action calls the public function behind the command of its name."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from pathlib import Path
from typing import Any, get_type_hints

from quoth import calibration, corpus, optimization, pretraining, training
from quoth.corpus.provenance import as_sources
from quoth.data import save, save_parts
from quoth.errors import InputError
from quoth.reader import Reader, evaluate, predict
from quoth.scoring import f1
from quoth.scoring.outcomes import RIGHT, golds_of, language_of
from quoth.text.language import language_code

Result = dict[str, Any]
_WORST = 12
_SURROUNDINGS = 300


@dataclass(frozen=True)
class Action:
    run: Callable[..., Any]
    """Takes `output`, a path, and the step's keys."""
    product: str
    """The output's name in the step's folder."""
    also: tuple[Callable[..., Any], ...] = ()
    """The functions to which `run` passes its other keywords."""
    resumes: bool = False

    @cached_property
    def keys(self) -> dict[str, Any]:
        """Each key that a step may have, with its type."""
        found = {}
        for function in (*self.also, self.run):
            hints = get_type_hints(function.__init__ if function is Reader else function)
            for name, parameter in inspect.signature(function).parameters.items():
                if parameter.kind is not parameter.VAR_KEYWORD:
                    found[name] = hints[name]
        hidden = {"output", "reader", "sources", "stages", "token"}
        return {name: kind for name, kind in found.items() if name not in hidden}

    @cached_property
    def required(self) -> list[str]:
        own = (
            inspect.signature(function).parameters.values() for function in (self.run, *self.also)
        )
        names = (p.name for parameters in own for p in parameters if p.default is p.empty)
        # `align` calls its data the source, and to `translate` that is a language.
        return [name for name in dict.fromkeys(names) if name in self.keys and name != "source"]


def _mix(data: Any, output: Path, **options: Any) -> Result:
    return {"questions": save(corpus.mix(as_sources(data), **options), output)[0]}


def _select(data: Any, output: Path, only_language: str) -> Result:
    code, examples = language_code(only_language), corpus.pool(as_sources(data))
    if not (chosen := [example for example in examples if language_of(example) == code]):
        raise InputError(f"No question is in {only_language!r}")
    return {"questions": save(chosen, output)[0]}


def _negatives(data: Any, output: Path, **options: Any) -> Result:
    """The data, with its new unanswerable questions."""
    examples = corpus.pool(as_sources(data))
    return {"questions": save(examples + corpus.negatives(examples, **options), output)[0]}


def _split(data: Any, output: Path, **options: Any) -> Result:
    counts = save_parts(corpus.split(corpus.pool(as_sources(data)), **options), output)
    return {Path(path).stem: count for path, count in counts.items()}


def _resplit(data: Any, output: Path, trained_on: Any, **options: Any) -> Result:
    parts = corpus.resplit(corpus.pool(as_sources(data)), as_sources(trained_on), **options)
    return {Path(path).stem: count for path, count in save_parts(parts, output).items()}


def _translate(data: Any, output: Path, **options: Any) -> Result:
    return _counts(*corpus.translate(data, output, **options))


def _align(data: Any, target: Any, output: Path, **options: Any) -> Result:
    return _counts(*corpus.align(data, target, output, **options))


def _counts(questions: int, rejections: list[Any]) -> Result:
    return {"questions": questions, "dropped": len(rejections)}


def _train(data: Any, output: Path, **options: Any) -> Result:
    result = training.train(data, output, **options)
    return result | {"f1": (result["out_of_fold"] or result["runs"][-1]["after"])["f1"]}


def _tune(data: Any, output: Path, **options: Any) -> Result:
    result = training.tune(data, output, **options)
    return result | {"f1": result["best"]["f1"]}


def _reader(options: dict[str, Any]) -> Reader:
    """Takes its own keywords out of `options`."""
    own = options.keys() & inspect.signature(Reader).parameters
    return Reader(**{name: options.pop(name) for name in own})


def _predict(data: Any, output: Path, **options: Any) -> Result:
    reader = _reader(options)
    return {"questions": predict(data, output, reader=reader, **options)}


def _evaluate(data: Any, output: Path, **options: Any) -> Result:
    if "predictions" in options:
        return evaluate(data, **options)
    reader = _reader(options)
    predict(data, output, reader=reader, exhaustive=options.get("exhaustive", False))
    if (other := options.get("against")) and not Path(other).is_file():
        options["against"] = Reader(other)
    scores = evaluate(data, predictions=output, reader=reader, **options)
    return scores | {"worst": _worst_errors(data, output)}


def _worst_errors(data: Any, predictions: Path) -> list[Result]:
    """The wrong outcomes that the reader was surest of."""
    with predictions.open(encoding="utf-8") as file:
        pairs = zip(data, map(json.loads, file), strict=True)
        wrong = (
            (e, row) for e, row in pairs if e.is_labelled and f1(row["text"], *golds_of(e)) < RIGHT
        )
        worst = nlargest(_WORST, wrong, key=lambda pair: pair[1]["confidence"])

    def in_context(text: str, start: int, end: int) -> list[str]:
        return [
            text[max(0, start - _SURROUNDINGS) : start],
            text[start:end],
            text[end : end + _SURROUNDINGS],
        ]

    return [
        {
            "question": e.question,
            "confidence": row["confidence"],
            "given": in_context(e.context, row["start"], row["end"]) if row["text"] else None,
            "gold": in_context(e.context, e.answers[0].start, e.answers[0].end)
            if e.answers
            else None,
            "lost": "".join(e.lost[:1]),
        }
        for e, row in worst
    ]


ACTIONS = {
    "mix": Action(_mix, "data.json", (corpus.mix,)),
    "select": Action(_select, "data.json"),
    "negatives": Action(_negatives, "data.json", (corpus.negatives,)),
    "split": Action(_split, "parts", (corpus.split,)),
    "resplit": Action(_resplit, "parts", (corpus.resplit,)),
    "translate": Action(_translate, "data.json", (corpus.translate,)),
    "align": Action(_align, "data.json", (corpus.align,)),
    "train": Action(_train, "reader", (training.train, training.TrainSettings), resumes=True),
    "tune": Action(_tune, "reader", (training.tune, training.TrainSettings), resumes=True),
    "pretrain": Action(pretraining.pretrain, "encoder", (training.TrainSettings,), resumes=True),
    "extend": Action(pretraining.extend, "encoder"),
    "optimize": Action(optimization.optimize, "reader"),
    "calibrate": Action(calibration.calibrate, "reader", (Reader,)),
    "ensemble": Action(calibration.ensemble, "reader"),
    "evaluate": Action(_evaluate, "predictions.jsonl", (evaluate, Reader)),
    "predict": Action(_predict, "predictions.jsonl", (predict, Reader)),
}
