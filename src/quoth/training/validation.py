"""Scoring a model in training as a Reader would read with it: every window of every document."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from quoth.data import Example
from quoth.engines.engine import Engine, Floats
from quoth.scoring import exact_match, f1
from quoth.scoring.report import language_of
from quoth.spans.decoding import DecodingSettings, SpanDecoder
from quoth.spans.reading import read
from quoth.spans.windows import Window, Windower
from quoth.training.batches import labels_in
from quoth.training.features import answer_tokens

# Synthetic unanswerables are easy, and alone would let the threshold sink until real ones pass it.
_LOWEST_THRESHOLD = {True: -5.0, False: -2.0}  # with real unanswerables, and without
_HIGHEST_THRESHOLD = 6.0
_FOLDS = 5


class Outcome(NamedTuple):
    """How one question goes if it is answered, and if it is declined."""

    margin: float
    f1: float
    exact: float
    declined: float
    is_answerable: bool
    loss: float
    document: str


class _Judge(SpanDecoder):
    """A decoder that also adds up its windows' loss."""

    def watch(self, example: Example, answers: list[list[int]]) -> None:
        self._example = example
        self._answers = answers
        self._losses: list[float] = []

    def add(self, window: Window, logits: Floats) -> None:
        super().add(window, logits)
        surprise = np.logaddexp.reduce(logits, axis=0) - logits
        labels = labels_in(window.inputs, window.first, self._answers)
        self._losses.append(
            float(np.mean([surprise[a, 0] + surprise[b, 1] for a, b in labels])) / 2
        )

    def outcome(self) -> Outcome:
        example, verdict = self._example, self.verdict()
        text = "".join(example.context[span.start : span.end] for span in verdict.spans)
        against = example.gold_texts, language_of(example)
        scores = f1(text, *against), exact_match(text, *against), f1("", *against)
        facts = not example.is_unanswerable, sum(self._losses), example.document[:200]
        return Outcome(verdict.margin, *scores, *facts)


def judge(
    examples: Sequence[Example],
    engine: Engine,
    windower: Windower,
    decoding: DecodingSettings,
    *,
    abstains: bool,
) -> Iterator[Outcome]:
    encode = lru_cache(maxsize=64)(windower.tokenizer.encode)

    def job(example: Example) -> tuple[_Judge, Iterator[Window]]:
        tokens, question = (
            encode(example.context),
            windower.encode_question(example.question.strip()),
        )
        extent = windower.extent(question, [tokens])
        decoder = _Judge(decoding, top_k=1, abstains=abstains, window_count=extent)
        decoder.watch(example, answer_tokens(example, tokens))
        return decoder, windower.windows(question, [tokens])

    return (decoder.outcome() for decoder in read(engine, map(job, examples)))


def summarize(outcomes: Sequence[Outcome], *, has_real_negatives: bool) -> dict[str, float]:
    """Scores in percent, and the threshold for abstaining.

    Sampling answerless windows makes a model too eager; a threshold fitted on whole documents puts
    that right. Each document is scored with a threshold that was fitted without it.
    """
    columns = Outcome._make(map(np.array, zip(*outcomes, strict=True)))
    margin, overlap, exact, declined, is_answerable, loss, documents = map(np.asarray, columns)
    thresholds = np.arange(_LOWEST_THRESHOLD[has_real_negatives], _HIGHEST_THRESHOLD + 0.5, 0.5)
    # Each answer counts by degrees as the threshold passes it, so that one lucky gap cannot win.
    gains = (overlap - declined)[:, None] * (1 + np.tanh((margin[:, None] - thresholds) / 2))

    def fit(chosen: np.ndarray) -> float:
        return float(thresholds[np.argmax(gains[chosen].sum(axis=0) - 0.05 * thresholds**2)])

    folds = np.unique(documents, return_inverse=True)[1] % _FOLDS
    is_answered = margin > np.array([fit(folds != fold) for fold in range(_FOLDS)])[folds]
    overlap, exact = (100 * np.where(is_answered, x, declined) for x in (overlap, exact))
    return {
        "loss": float(loss.mean()),
        "f1": float(overlap.mean()),
        "f1_error": float(overlap.std() / np.sqrt(len(overlap))),
        "exact": float(exact.mean()),
        "answerable_f1": float(overlap[is_answerable].sum() / max(1, is_answerable.sum())),
        "threshold": fit(folds >= 0),
    }
