"""The choice between answering and abstaining, and the confidence in it."""

import math
from typing import NamedTuple

from quoth.spans.calibration import ConfidenceModel
from quoth.spans.decoding import Span
from quoth.spans.findings import RIVALS, Findings, shares

# A margin counts the evidence twice: once at the start of the span and once at its end.
_TEMPERATURE = 2.0


class Verdict(NamedTuple):
    spans: list[Span]
    """Best first, each scored by the probability that it is right."""
    is_answered: bool
    confidence: float

    @property
    def text(self) -> str:
        return self.spans[0].text if self.is_answered else ""


def decide(
    findings: Findings,
    threshold: float,
    model: ConfidenceModel | None = None,
    min_confidence: float | None = None,
) -> Verdict:
    """Answer above `min_confidence` if there is one, or else above a margin of `threshold`."""
    if not findings.spans:
        return Verdict([], is_answered=False, confidence=1.0)
    chances = shares(findings.spans)
    excess = findings.margin if math.isinf(findings.margin) else findings.margin - threshold
    if model:
        right, unanswerable, _ = model.chances(findings.signals).tolist()
        # The runners-up keep their odds against the best, as far as it leaves them room.
        scale = min(right / chances[0], (1 - right) / (sum(chances[1:RIVALS]) + 1e-12))
        chances = [right, *(chance * scale for chance in chances[1:])]
    else:
        unanswerable = (1 - math.tanh(excess / _TEMPERATURE / 2)) / 2
        chances = [chance * (1 - unanswerable) for chance in chances]
    is_answered = excess > 0 if min_confidence is None else chances[0] >= min_confidence
    spans = [span._replace(score=c) for span, c in zip(findings.spans, chances, strict=True)]
    return Verdict(spans, is_answered, chances[0] if is_answered else unanswerable)
