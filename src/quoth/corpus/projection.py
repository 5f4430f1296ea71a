"""Carrying a data set's answers over to its translation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from quoth.corpus.alignment.contextual import find_answer
from quoth.corpus.alignment.word_overlap import match_words
from quoth.corpus.alignment.words import DEFAULT_ENCODER, WordEncoder
from quoth.corpus.provenance import read_with_origin
from quoth.data import Data, Example, Label, Rejection, as_dataset, save
from quoth.data.example import fingerprint
from quoth.data.predictions import read_predictions
from quoth.data.writing import NOT_IN_TEXT, output_format
from quoth.errors import InputError, name_some, warn
from quoth.files import StrPath, check_output, digest
from quoth.journal import Journal, open_journal
from quoth.progress import progress
from quoth.version import __version__

METHODS = ("contextual", "word-overlap")
MIN_CONFIDENCE = 0.3

Region = tuple[slice, slice]
"""Where an answer is in its context, and where in the translation to look for it."""


class Projection(NamedTuple):
    questions: int
    """How many were written."""
    rejections: list[Rejection]


class Pair(NamedTuple):
    source: Example
    target: Example
    hints: Mapping[str, str] = {}
    """Translations of the source's answers."""
    narrow: Callable[[Label], Region] = lambda _: (slice(0, None), slice(0, None))


class Projector:
    def __init__(
        self, method: str, model: str | None, min_confidence: float | None, device: str | None
    ) -> None:
        if method not in METHODS:
            raise InputError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}")
        is_contextual = method == "contextual"
        # The paper keeps every answer that shares a word.
        self._least = MIN_CONFIDENCE * is_contextual if min_confidence is None else min_confidence
        if not 0 <= self._least <= 1:
            raise InputError(f"The least confidence must be from 0 to 1, not {self._least}")
        self._encoder = WordEncoder(model or DEFAULT_ENCODER, device) if is_contextual else None
        self.signature = __version__, self._encoder and self._encoder.signature

    def project(
        self, pairs: Sequence[Pair], journal: Journal, output: Path, skip: int = 0
    ) -> Projection:
        """Align, logging to `journal` after its first `skip` rows, and write `output`."""
        done = len(journal) - skip
        for pair in progress(
            pairs[done:], "Aligning", unit="questions", total=len(pairs), initial=done
        ):
            journal.append(
                [self._find(pair, label) for label in dict.fromkeys(pair.source.answers or ())]
            )
        rejections: list[Rejection] = []

        def accepted() -> Iterator[Example]:
            for pair, found in zip(pairs, islice(journal, skip, None), strict=True):
                result = self._judge(pair, list(filter(None, found)))
                if isinstance(result, Rejection):
                    rejections.append(result)
                else:
                    yield result

        written, _ = save(accepted(), output)
        if ids := [rejection.example.id for rejection in rejections]:
            warn(f"Left out {len(ids):,} questions with no trusted alignment: {name_some(ids)}")
        return Projection(written, rejections)

    def _find(self, pair: Pair, label: Label) -> tuple[str, int, float] | None:
        source, target, hint = (
            pair.source.context,
            pair.target.context,
            pair.hints.get(label.text, ""),
        )
        if self._encoder is None:
            found = match_words(hint or label.text, target, label.start / len(source))
            return found and (*found[0], found[1])
        here, there = pair.narrow(label)
        moved = Label(label.text, label.start - here.start)
        found = find_answer(self._encoder, source[here], moved, target[there], hint)
        return found and (found[0].text, found[0].start + there.start, found[1])

    def _judge(self, pair: Pair, found: list[Any]) -> Example | Rejection:
        source = pair.source
        # Fields that quote the source's context would be wrong for the translation.
        meta = {k: v for k, v in source.meta.items() if k not in {"plausible_answers", "aliases"}}
        example = pair.target._replace(answers=source.answers, lost=(), meta=meta)
        if not source.gold_texts:
            return example.tagged(alignment_confidence=1.0) if source.is_labelled else example
        if not found:
            reason = (
                "nothing in the translation matches the answer" if source.answers else NOT_IN_TEXT
            )
            return Rejection(example._replace(answers=(), lost=tuple(source.gold_texts)), reason)
        trusted = [item for item in found if item[2] >= self._least]
        example = example._replace(
            answers=tuple(dict.fromkeys(Label(text, start) for text, start, _ in trusted or found))
        ).tagged(alignment_confidence=round(min(item[2] for item in trusted or found), 3))
        return example if trusted else Rejection(example, "the alignment's confidence is low")


def align(
    source: Data,
    target: Data,
    output: StrPath,
    *,
    answers: StrPath | Mapping[str, str] | None = None,
    method: str = "contextual",
    model: str | None = None,
    min_confidence: float | None = None,
    device: str | None = None,
) -> Projection:
    """Write `target`'s questions and contexts with `source`'s answers found in them.

    Questions pair up by id, and any answers in `target` are ignored. `answers` may give each id's
    first answer translated on its own. An interrupted call resumes.
    """
    output, datasets = Path(output), (as_dataset(source), as_dataset(target))
    output_format(output)
    answer_files = [] if answers is None or isinstance(answers, Mapping) else [Path(answers)]
    check_output(output, [*datasets[0].files, *datasets[1].files, *answer_files])
    translated = read_predictions(answer_files[0] if answer_files else answers or {})  # type: ignore[arg-type]
    sources, targets = read_with_origin(datasets[0]), _by_id(list(datasets[1]), datasets[1].name)
    _by_id(sources, datasets[0].name)
    pairs, unpaired = [], []
    for example in sources:
        if example.id in targets:
            texts = (prediction.text for prediction in translated.get(example.id, ()))
            hints = dict(zip(example.gold_texts, texts, strict=False))
            pairs.append(Pair(example, targets[example.id]._replace(answers=None), hints))
        else:
            unpaired.append(Rejection(example, "the translation has no question with this id"))
    if not pairs:
        raise InputError(f"{datasets[0].name} and {datasets[1].name} have no question id in common")
    if ids := [rejection.example.id for rejection in unpaired]:
        warn(f"Left out {len(ids):,} questions that the translation lacks: {name_some(ids)}")
    if len(targets) > len(pairs):
        warn(f"Left out {len(targets) - len(pairs):,} translated questions that have no source")
    projector = Projector(method, model, min_confidence, device)
    contents = fingerprint(example for pair in pairs for example in pair[:2])
    with open_journal(output, digest(projector.signature, contents, translated)) as journal:
        projection = projector.project(pairs, journal, output)
    return projection._replace(rejections=unpaired + projection.rejections)


def _by_id(examples: list[Example], name: str) -> dict[str, Example]:
    found: dict[str, Example] = {}
    for example in examples:
        first = found.setdefault(example.id, example)
        if (first.question, first.context) != (example.question, example.context):
            raise InputError(
                f"{name} gives the id {example.id} to different questions. Fix the ids"
            )
    return found
