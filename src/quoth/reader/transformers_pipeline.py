"""transformers' removed question-answering pipeline, on Quoth's windows and engines."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from quoth.documents import Document, Documents
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import EngineOptions, Floats
from quoth.engines.hub import find_model
from quoth.engines.loading import load_engine
from quoth.engines.tokenizer import Tokenizer
from quoth.errors import InputError
from quoth.reader.routing import Router
from quoth.spans.decoding import ranked_spans
from quoth.spans.reading import read, through
from quoth.spans.windows import Window, Windower, WindowSettings

Result = dict[str, Any]

# transformers added up the spans with the same text among a window's best twelve.
_SUMMED_SPANS = 12
# These tuned how transformers ran, and change no result here.
_IGNORED = ("batch_size", "num_workers", "padding", "framework", "use_fast", "trust_remote_code")


class _MissingKeyError(InputError, KeyError):
    """A KeyError too, as programs written for transformers expect."""


@dataclass(frozen=True, kw_only=True)
class _Options:
    top_k: int = 1
    max_seq_len: int | None = None
    doc_stride: int | None = None
    max_answer_len: int = 15
    max_question_len: int = 64
    handle_impossible_answer: bool = False
    align_to_words: bool = True

    def updated(self, changes: Mapping[str, Any]) -> _Options:
        given = {name: value for name, value in changes.items() if value is not None}
        if "topk" in given:
            given.setdefault("top_k", given.pop("topk"))
        known = [option.name for option in fields(self)]
        if unknown := given.keys() - {*known, *_IGNORED}:
            raise InputError(f"Unknown option {min(unknown)!r}. The options: {', '.join(known)}")
        options = replace(self, **{name: given[name] for name in known if name in given})
        if options.top_k < 1 or options.max_answer_len < 1:
            raise InputError("top_k and max_answer_len must be at least 1")
        return options


class _ProbabilityDecoder:
    """The old score: start probability times end probability, within one window."""

    def __init__(self, options: _Options, windows: Iterator[Window]) -> None:
        self._options = options
        self._windows = windows
        self._best: dict[str, Result] = {}
        self._lowest_null = 1.0
        self._null_of_best = (0.0, 1.0)  # the best span's score, and its window's null
        self._any_window_answers = False

    def rounds(self) -> Iterator[Iterator[Window]]:
        yield self._windows

    def add(self, window: Window, logits: Floats) -> None:
        inputs, options = window.inputs, self._options
        allowed = np.vstack([logits[inputs.context], logits[inputs.null]])
        log_probabilities = logits - np.logaddexp.reduce(allowed, axis=0)
        spans = ranked_spans(
            window, log_probabilities, options.max_answer_len, whole_words=options.align_to_words
        )
        found: dict[str, Result] = {}
        for rank, span in enumerate(spans):
            if rank >= _SUMMED_SPANS and len(found) >= options.top_k:
                break
            text, score = span.text, float(np.exp(span.score))
            if text and text.lower() not in found:
                found[text.lower()] = _result(score, span.start, span.end, text)
            elif text and rank < _SUMMED_SPANS:
                found[text.lower()]["score"] = min(1.0, found[text.lower()]["score"] + score)
        for key, result in found.items():
            if key not in self._best or result["score"] > self._best[key]["score"]:
                self._best[key] = result
        ranked = sorted(self._best.items(), key=lambda item: -item[1]["score"])
        self._best = dict(ranked[: options.top_k])

        null = float(np.exp(log_probabilities[inputs.null].sum()))
        top = max((result["score"] for result in found.values()), default=0.0)
        self._lowest_null = min(self._lowest_null, null)
        self._null_of_best = max(self._null_of_best, (top, null))
        self._any_window_answers |= top >= null

    def results(self) -> Result | list[Result]:
        results = list(self._best.values())
        if self._options.handle_impossible_answer or not results:
            # One window's unsure "no answer" must not lose to another window's rejected span.
            null = self._lowest_null if self._any_window_answers else self._null_of_best[1]
            results.append(_result(null if self._options.handle_impossible_answer else 0.0))
        results = sorted(results, key=lambda result: -result["score"])[: self._options.top_k]
        return results[0] if len(results) == 1 else results


def _result(score: float, start: int = 0, end: int = 0, answer: str = "") -> Result:
    return {"score": score, "start": start, "end": end, "answer": answer}


class _Backend:
    def __init__(self, checkpoint: Checkpoint, vocabulary: Path, options: EngineOptions) -> None:
        self._tokenizer = Tokenizer(vocabulary, verbatim=True)
        self._engine = load_engine(checkpoint, self._tokenizer, options)
        self._max_length = checkpoint.max_length

    def answer(self, pairs: Iterable[tuple[str, Documents]], options: _Options) -> Iterator[Any]:
        settings = WindowSettings.within(self._max_length, options.max_seq_len, options.doc_stride)
        settings = replace(settings, max_question_length=options.max_question_len)
        windower = Windower(self._tokenizer, settings)

        def job(text: str, documents: Documents) -> _ProbabilityDecoder:
            tokens = documents.derived(self._tokenizer, lambda by, own: by.encode(own[0].text))
            question = windower.encode_question(text)
            room, starts = windower.room(question.ids), windower.starts(question.ids, len(tokens))
            windows = (windower.cut(question, tokens, first, first + room) for first in starts)
            return _ProbabilityDecoder(options, windows)

        return (done.results() for done in read(through(self._engine), starmap(job, pairs)))


class QuestionAnsweringPipeline:
    """What `pipeline` returns. Call it as you called transformers'."""

    task = "question-answering"

    def __init__(self, router: Router[_Backend], options: _Options) -> None:
        self._router = router
        self._options = options

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        examples = _gather(inputs, keywords)
        options = self._options.updated(keywords)
        runs = self._router.runs(map(_question_and_context, examples))
        results = (result for backend, run in runs for result in backend.answer(run, options))
        if not isinstance(examples, list):
            return results
        return next(results) if len(examples) == 1 else list(results)


def _gather(inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Iterable[Any]:
    """The examples of any call form: a list, or the caller's own iterable if it is to be lazy."""
    if len(inputs) == 2 and all(isinstance(item, str) for item in inputs):
        return [{"question": inputs[0], "context": inputs[1]}]
    if inputs:
        given = inputs[0] if len(inputs) == 1 else inputs
    elif "X" in keywords or "data" in keywords:
        given = keywords.pop("X" if "X" in keywords else "data")
    else:
        given = {name: keywords.pop(name) for name in ("question", "context") if name in keywords}
    if isinstance(given, Mapping):
        questions, contexts = given.get("question"), given.get("context")
        if not isinstance(questions, list):
            return [given]
        contexts = contexts if isinstance(contexts, list) else [contexts] * len(questions)
        if len(questions) != len(contexts):
            raise InputError(f"There are {len(questions)} questions but {len(contexts)} contexts")
        return [{"question": q, "context": c} for q, c in zip(questions, contexts, strict=True)]
    is_torch_dataset = any(kind.__module__.startswith("torch.") for kind in type(given).__mro__)
    if isinstance(given, Iterator) or is_torch_dataset:
        return iter(given)
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _question_and_context(example: Any) -> tuple[str, str]:
    if hasattr(example, "question_text"):  # transformers' SquadExample
        example = {"question": example.question_text, "context": example.context_text}
    if not isinstance(example, Mapping):
        raise InputError("Give question= and context=, two strings, or dicts with those keys")
    for key in ("question", "context"):
        if key not in example:
            raise _MissingKeyError(f"The input has no {key!r}. Give a question and a context")
        if not isinstance(example[key], str) or not example[key]:
            raise InputError(f"`{key}` cannot be empty, and must be a string")
    return example["question"], Document(example["context"]).text


def pipeline(
    task: str | None = None,
    model: Any = None,
    *,
    tokenizer: Any = None,
    device: Any = None,
    device_map: Any = None,
    revision: str | None = None,
    token: str | bool | None = None,
    precision: str = "float32",
    dtype: Any = None,
    torch_dtype: Any = None,
    threads: int | None = None,
    **options: Any,
) -> QuestionAnsweringPipeline:
    """Stand in for `transformers.pipeline("question-answering", ...)`; see docs/migration.md.

    `model` and `tokenizer` are names, folders or loaded transformers objects. The precision is
    float32, so that scores stay as they were; "auto" is faster.
    """
    if task not in {None, QuestionAnsweringPipeline.task}:
        raise InputError(f"Quoth has only the 'question-answering' pipeline, not {task!r}")
    call_options = _Options().updated(options)
    if "16" in str(dtype or torch_dtype):
        precision = "auto"
    if device is None and device_map != "auto":
        device = getattr(model, "device", None) if device_map is None else device_map
    if isinstance(device, int):
        device = "cpu" if device < 0 else f"cuda:{device}"
    engine = EngineOptions(precision=precision, threads=threads, device=device and str(device))
    if tokenizer is None and hasattr(model, "save_pretrained"):
        tokenizer = model.name_or_path

    def load(name: str) -> _Backend:
        with tempfile.TemporaryDirectory(prefix="quoth-", ignore_cleanup_errors=True) as scratch:

            def folder_of(part: Any) -> Path:
                if not hasattr(part, "save_pretrained"):
                    return find_model(os.fspath(part), revision=revision, token=token)
                part.save_pretrained(scratch)
                return Path(scratch)

            checkpoint = Checkpoint(folder_of(name if model is None else model), name)
            vocabulary = checkpoint.folder if tokenizer is None else folder_of(tokenizer)
            return _Backend(checkpoint, vocabulary, engine)

    named = None if model is None else str(getattr(model, "name_or_path", model))
    return QuestionAnsweringPipeline(Router(load, named), call_options)
