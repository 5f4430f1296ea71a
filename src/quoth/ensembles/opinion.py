"""One member's view of one question."""

from typing import NamedTuple

from quoth.spans.decoding import DecodingSettings, Span
from quoth.spans.findings import Findings
from quoth.spans.screening import Reading

_UNREAD = -30.0
"""The logits of a span in a window that a member passed over."""


class Opinion(NamedTuple):
    reading: Reading
    settings: DecodingSettings
    abstains: bool
    findings: Findings

    @property
    def excess(self) -> float:
        """Above 0 if the member would answer."""
        return self.findings.margin - self.settings.threshold

    @property
    def answer(self) -> Span | None:
        return self.findings.spans[0] if self.excess > 0 else None

    def score(self, span: Span, *, raw: bool = False) -> float:
        """The margin, or `raw` logits, of any span of characters, whichever tokenizer found it.

        A token's start logit belongs to its first character and its end logit to its last; spans
        neither start nor end on a space. Where windows overlap, the one that likes it best speaks.
        """
        best = _UNREAD
        for seen in self.reading.seen:
            window = seen.window
            first, last = window.tokens.covering(span.start, span.end)
            if window.document == span.document and window.first <= first <= last < window.stop:
                shift = window.inputs.context.start - window.first
                logits = float(seen.logits[first + shift, 0] + seen.logits[last + shift, 1])
                baseline = 0.0 if raw else seen.baseline(self.abstains, self.settings.null_cap)
                best = max(best, logits - baseline)
        return best
