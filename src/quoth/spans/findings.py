"""What the windows that were read say, taken together."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quoth.spans.decoding import DecodingSettings, Seen, Span, quotable_spans
from quoth.spans.screening import Reading

RIVALS = 20
"""Confidence weighs this many spans, however many the caller asks to see."""


class Findings(NamedTuple):
    spans: list[Span]
    """Best first, each with another text. Differences in score are log odds."""
    margin: float
    """By how much the best span beats "no answer"; infinite if the model cannot abstain."""
    signals: Mapping[str, float]
    """What a confidence model sees."""
    windows_read: int
    windows_total: int


def shares(spans: Sequence[Span]) -> list[float]:
    """The chance of each span, given that one of them is the answer."""
    weights = [math.exp(span.score - spans[0].score) for span in spans]
    total = sum(weights[:RIVALS])
    return [weight / total for weight in weights]


def find(reading: Reading, settings: DecodingSettings, abstains: bool, top_k: int = 1) -> Findings:
    keep = max(RIVALS, top_k)
    best: dict[str, Span] = {}
    leaders: list[tuple[Span, Seen]] = []  # each window's first choice
    for seen in reading.seen:
        floor = min(span.score for span in best.values()) if len(best) >= keep else -math.inf
        baseline = seen.baseline(abstains, settings.null_cap)
        texts: set[str] = set()
        for span in quotable_spans(seen, settings):
            span = span._replace(score=span.score - baseline)
            if not texts:
                leaders.append((span, seen))
            if len(texts) >= keep or span.score <= floor:
                break
            texts.add(span.text)
            if span.text not in best or span.score > best[span.text].score:
                best[span.text] = span
        best = dict(sorted(best.items(), key=lambda item: -item[1].score)[:keep])
    spans, extent = list(best.values()), (reading.windows_read, reading.windows_total)
    if not spans:
        return Findings([], -math.inf, {}, *extent)
    winner, seen = max(leaders, key=lambda leader: leader[0].score)
    rivals = [span for span, other in leaders if other is not seen and span.score > 0]
    signals = span_signals(spans, winner.score, *extent) | _window_signals(winner, seen, rivals)
    signals["logit"] = winner.score + seen.baseline(abstains, settings.null_cap)
    return Findings(spans, spans[0].score if abstains else math.inf, signals, *extent)


def span_signals(spans: Sequence[Span], margin: float, read: int, total: int) -> dict[str, float]:
    """The signals that every kind of reader can give."""
    best, chances = spans[0], shares(spans[:RIVALS])
    elsewhere = sum(c for span, c in zip(spans, chances, strict=False) if not span.overlaps(best))
    return {
        "margin": min(max(margin, -30.0), 30.0),
        "share": math.log(chances[0]),
        "elsewhere": math.log(elsewhere + 1e-4),
        "answer_length": math.log(len(best.text)),
        "is_long": float(total > 1),
        "document_length": math.log(total),
        "windows_read": math.log(read),
    }


def _window_signals(best: Span, seen: Seen, others: list[Span]) -> dict[str, float]:
    agreeing = sum(span.text == best.text or span.overlaps(best) for span in others)
    inputs, tokens = seen.window.inputs, seen.window.tokens
    question, context = inputs.ids[: inputs.context.start], inputs.ids[inputs.context]
    first, last = tokens.covering(best.start, best.end)
    nearby = tokens.ids[max(0, first - 20) : last + 21]
    peaks = seen.logits[inputs.context].max(axis=0)
    return {
        "null": seen.null,
        "lopsided": float(abs(peaks[0] - peaks[1])),
        "handicap": seen.handicap,
        "agreeing_windows": math.log1p(agreeing),
        "rival_windows": math.log1p(len(others) - agreeing),
        "question_length": math.log(len(question)),
        "question_in_window": float(np.isin(question, context).mean()),
        "question_near_answer": float(np.isin(question, nearby).mean()),
    }
