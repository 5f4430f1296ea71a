"""Scoring a model in training as a Reader would read with it: every window of every document."""

from collections.abc import Iterator, Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np

from quoth.data import Example
from quoth.documents.recent import RecentTexts
from quoth.scoring import exact_match, f1
from quoth.scoring.outcomes import golds_of
from quoth.spans.decoding import DecodingSettings, Seen
from quoth.spans.findings import find
from quoth.spans.reading import Run, read
from quoth.spans.screening import Screener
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


def judge(
    examples: Sequence[Example], run: Run, screener: Screener, decoding: DecodingSettings
) -> Iterator[Outcome]:
    texts = RecentTexts()
    searches = (
        screener.search(e.question.strip(), texts[e.context], exhaustive=True) for e in examples
    )
    for example, search in zip(examples, read(run, searches), strict=True):
        reading = search.reading()
        findings = find(reading, decoding, screener.abstains)
        text, against = findings.spans[0].text if findings.spans else "", golds_of(example)
        scores = f1(text, *against), exact_match(text, *against), f1("", *against)
        loss = sum(_loss(seen, example) for seen in reading.seen)
        facts = not example.is_unanswerable, loss, example.document[:200]
        yield Outcome(findings.margin, *scores, *facts)


def _loss(seen: Seen, example: Example) -> float:
    window, surprise = seen.window, np.logaddexp.reduce(seen.logits, axis=0) - seen.logits
    labels = labels_in(window.inputs, window.first, answer_tokens(example, window.tokens))
    return float(np.mean([surprise[a, 0] + surprise[b, 1] for a, b in labels])) / 2


def summarize(outcomes: Sequence[Outcome], *, has_real_negatives: bool) -> dict[str, float]:
    """Scores in percent, and the threshold for abstaining.

    Sampling answerless windows makes a model too eager; a threshold fitted on whole documents puts
    that right. Each document is scored with a threshold that was fitted without it.
    """
    columns = map(np.array, zip(*outcomes, strict=True))
    margin, overlap, exact, declined, is_answerable, loss, documents = columns
    thresholds = np.arange(_LOWEST_THRESHOLD[has_real_negatives], _HIGHEST_THRESHOLD + 0.5, 0.5)
    # Each answer counts by degrees as the threshold passes it, so that one lucky gap cannot win.
    gains = (overlap - declined)[:, None] * (1 + np.tanh((margin[:, None] - thresholds) / 2))

    def fit(chosen: np.ndarray) -> float:
        best = thresholds[np.argmax(gains[chosen].sum(axis=0) - 0.05 * thresholds**2)]
        # Where many questions have no answer, a weak reader would score best by never answering.
        answerable = margin[chosen & is_answerable & np.isfinite(margin)]
        highest = np.ceil(2 * median_high(answerable)) / 2 - 0.5 if len(answerable) else np.inf
        return float(min(best, highest))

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
