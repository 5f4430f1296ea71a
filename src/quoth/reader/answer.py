"""What a reader returns."""

from dataclasses import asdict, dataclass
from typing import Any

from quoth.documents import Documents
from quoth.spans.decoding import Span
from quoth.spans.verdict import Verdict
from quoth.text.sentences import sentence_around


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A quote: `document.text[start:end] == text`, counting code points as Python does."""

    text: str
    start: int
    end: int
    confidence: float
    document: int
    """The index of its document in the `Documents` that were asked; 0 for a string."""
    source: str | None
    page: int | None
    before: str
    """The quote's sentence, up to the quote."""
    after: str


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The best quote, with `Candidate`'s fields, or an abstention, which is false."""

    text: str = ""
    start: int | None = None
    end: int | None = None
    confidence: float
    """An estimate that this outcome, quote or abstention, is right."""
    document: int | None = None
    source: str | None = None
    page: int | None = None
    before: str = ""
    after: str = ""
    candidates: tuple[Candidate, ...] = ()
    """The best `top_k` quotes, even when the reader abstains."""
    model: str
    windows_read: int = 0
    windows_total: int = 0
    calibrated: bool = False
    """Whether `confidence` was fitted on labelled questions."""
    max_error: float | None = None
    """The guaranteed share of wrong answers, if the reader has one and it stands."""

    def __bool__(self) -> bool:
        return self.start is not None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"candidates": [asdict(candidate) for candidate in self.candidates]}


def build_answer(verdict: Verdict, documents: Documents, top_k: int, **facts: Any) -> Answer:
    candidates = tuple(_quote(span, documents) for span in verdict.spans[:top_k])
    if verdict.is_answered:
        return Answer(**vars(candidates[0]), candidates=candidates, **facts)
    return Answer(confidence=verdict.confidence, candidates=candidates, **facts)


def _quote(span: Span, documents: Documents) -> Candidate:
    document = documents[span.document]
    opening, closing = sentence_around(document.text, span.start, span.end)
    return Candidate(
        text=span.text,
        start=span.start,
        end=span.end,
        confidence=span.score,
        document=span.document,
        source=document.source,
        page=document.page_at(span.start),
        before=document.text[opening : span.start],
        after=document.text[span.end : closing],
    )
