"""A Haystack component that takes the place of its extractive reader."""

import os
from dataclasses import replace
from typing import Any

from quoth.documents import Documents
from quoth.errors import require_extra
from quoth.reader import Candidate, Reader

require_extra("haystack", "The Haystack component", "haystack")
os.environ.setdefault("HAYSTACK_TELEMETRY_ENABLED", "False")

from haystack import Document, ExtractedAnswer, component, default_from_dict, default_to_dict  # noqa: E402
from haystack.telemetry import _telemetry  # noqa: E402

if os.environ["HAYSTACK_TELEMETRY_ENABLED"] == "False":
    _telemetry.telemetry = None  # in case the program loaded Haystack first


@component
class QuothReader:
    """Answers come best first. "No answer", whose `data` is None, leads if the reader abstains.

    Args:
        model: A Hub id or a folder; by default, the reader for the text's language.
        top_k: The most quotes to return. None of them overlap.
        score_threshold: Leave out answers with a lower score.
        no_answer: Whether to add "no answer".
        exhaustive: Read every window of every document.
        options: Keywords of `quoth.Reader`. A private model's token comes from HF_TOKEN.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        top_k: int = 20,
        score_threshold: float | None = None,
        no_answer: bool = True,
        exhaustive: bool = False,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.model = model and os.fspath(model)
        self.top_k = top_k
        self.score_threshold = score_threshold
        self.no_answer = no_answer
        self.exhaustive = exhaustive
        self.options = options or {}
        self._reader: Reader | None = None

    def warm_up(self) -> None:
        self._loaded().describe()

    def to_dict(self) -> dict[str, Any]:
        names = "model", "top_k", "score_threshold", "no_answer", "exhaustive"
        public = {name: value for name, value in self.options.items() if name != "token"}
        return default_to_dict(
            self, **{name: getattr(self, name) for name in names}, options=public
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> QuothReader:
        return default_from_dict(cls, data)

    @component.output_types(answers=list[ExtractedAnswer])
    def run(
        self,
        query: str,
        documents: list[Document],
        top_k: int | None = None,
        score_threshold: float | None = None,
        no_answer: bool | None = None,
    ) -> dict[str, Any]:
        if not (readable := [document for document in documents if document.content]):
            return {"answers": []}
        count, texts = top_k or self.top_k, Documents([d.content or "" for d in readable])
        found = self._loaded().ask(
            query, texts, top_k=min(1000, 10 * count), exhaustive=self.exhaustive
        )
        quotes = _apart(found.candidates)[:count]
        answers = [_extracted(query, quote, readable[quote.document]) for quote in quotes]
        if self.no_answer if no_answer is None else no_answer:
            rest = 1 - found.confidence
            score = min(rest, found.confidence) if found else found.confidence
            place = sum(answer.score >= score for answer in answers) if found else 0
            answers.insert(place, ExtractedAnswer(query=query, score=score))
        lowest = self.score_threshold if score_threshold is None else score_threshold
        return {"answers": [answer for answer in answers if answer.score >= (lowest or 0)]}

    def _loaded(self) -> Reader:
        self._reader = self._reader or Reader(self.model, **self.options)
        return self._reader


def _apart(candidates: tuple[Candidate, ...]) -> list[Candidate]:
    kept: list[Candidate] = []
    for own in candidates:
        if all(
            k.document != own.document or k.end <= own.start or own.end <= k.start for k in kept
        ):
            kept.append(own)
    return kept


def _extracted(query: str, quote: Candidate, document: Document) -> ExtractedAnswer:
    place, opening = ExtractedAnswer.Span, len(quote.before)
    answer = ExtractedAnswer(
        query=query,
        score=quote.confidence,
        data=quote.text,
        document=document,
        document_offset=place(quote.start, quote.end),
        context=quote.before + quote.text + quote.after,
        context_offset=place(opening, opening + len(quote.text)),
    )
    if isinstance(page := document.meta.get("page_number"), int):
        page += (document.content or "").count("\f", 0, quote.start)
        return replace(answer, meta={"answer_page_number": page})
    return answer
