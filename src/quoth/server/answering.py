"""`serve`: a reader behind HTTP."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any

from fastapi import Body, FastAPI, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from quoth.documents import Documents
from quoth.documents.formats import parse
from quoth.errors import InputError
from quoth.files import MEGABYTE, StrPath
from quoth.reader import Answer, Reader
from quoth.server.hosting import listen, make_app, run
from quoth.server.metrics import Metrics
from quoth.server.responses import Json
from quoth.server.schemas import Ask, Inference, InferenceResult, Parameters, Question
from quoth.server.workload import Workload, estimate
from quoth.spans.findings import RIVALS

_FILE = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


class _Service:
    def __init__(self, reader: Reader, documents: Documents | None, queue: int) -> None:
        self._reader = reader
        self._documents = documents
        self._size = sum(len(document.text) for document in documents or ())
        self.workload = Workload(queue)
        self.metrics = Metrics(lambda: self.workload.accepted)
        # Load the model and index the documents now. A question in their own words reads little.
        opening = documents[0].text.strip()[:100] if documents else ""
        reader.ask(opening or "What?", documents or "Nothing.")

    async def ask(self, request: Request, questions: list[Question]) -> list[Answer]:
        if self._documents is None and any(own.context is None for own in questions):
            raise InputError("Send a context: this server was started without documents")
        work = sum(
            estimate(
                self._size if own.context is None else len(own.context),
                exhaustive=own.exhaustive,
                is_indexed=own.context is None,
            )
            for own in questions
        )
        answers = await self.workload.run(request, work, lambda: self._answer(questions))
        for answer in answers:
            self.metrics.questions.labels("answered" if answer else "abstained").inc()
            self.metrics.windows.inc(answer.windows_read)
        return answers

    def _answer(self, questions: list[Question]) -> list[Answer]:
        answers = []
        for (top_k, exhaustive), alike in groupby(questions, lambda q: (q.top_k, q.exhaustive)):
            pairs = [
                (q.question, (self._documents if q.context is None else q.context) or "")
                for q in alike
            ]
            answers += self._reader.ask_many(pairs, top_k=top_k, exhaustive=exhaustive)
        return answers

    async def infer(self, request: Request, body: Inference) -> Any:
        """As the old pipeline answers: with a quote, unless it is asked to consider "no answer"."""
        options = body.parameters or Parameters()
        top_k, longest = options.top_k or 1, options.max_answer_len
        question = Question(**vars(body.inputs), top_k=max(top_k, RIVALS) if longest else top_k)
        [answer] = await self.ask(request, [question])
        results = [
            {"answer": own.text, "score": own.confidence, "start": own.start, "end": own.end}
            for own in answer.candidates
            if not longest or len(own.text.split()) <= longest
        ]
        if not results or (options.handle_impossible_answer and not answer):
            score = 0.0 if answer else answer.confidence
            results.insert(0, {"answer": "", "score": score, "start": 0, "end": 0})
        return results[0] if top_k == 1 else results[:top_k]


def answering_app(
    reader: Reader,
    documents: Documents | None = None,
    *,
    token: str | None = None,
    max_body: int = 20 * MEGABYTE,
    queue: int = 256,
) -> FastAPI:
    """The ASGI application. `queue` is the most work, in windows, that it accepts at a time."""
    service = _Service(reader, documents, queue)
    app = make_app("Quoth", "ask.html", token=token, max_body=max_body)
    app.add_middleware(service.metrics.middleware)
    Result = Answer | list[Answer] | InferenceResult | list[InferenceResult]  # noqa: N806

    @app.post("/v1/ask", response_model=Result)
    async def ask(request: Request, body: Annotated[Ask, Body()]) -> Response:
        """Answer a question, or a list of them. Offsets count Unicode code points."""
        if isinstance(body, Inference):
            return Json(await service.infer(request, body))
        answers = await service.ask(request, body if isinstance(body, list) else [body])
        rows = [answer.to_dict() for answer in answers]
        return Json(rows if isinstance(body, list) else rows[0])

    @app.post("/", response_model=InferenceResult | list[InferenceResult])
    async def infer(request: Request, body: Inference) -> Response:
        """Hugging Face's inference API."""
        return Json(await service.infer(request, body))

    @app.post("/v1/extract", openapi_extra={"requestBody": _FILE})
    async def extract(
        request: Request, name: Annotated[str, Query(max_length=255)] = "the file"
    ) -> dict[str, str]:
        """The text of the file in the body. Its name tells only its format."""
        content = await request.body()
        document = await service.workload.run(
            request, estimate(len(content)), lambda: parse(content, name)
        )
        return {"text": document.text}

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "documents": len(documents or ())}

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app


def serve(
    reader: Reader | None = None,
    sources: Sequence[StrPath] = (),
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    **limits: int,
) -> None:
    """Serve until interrupted. A question with no context is asked of the files in `sources`."""
    with listen(host, port, token) as listener:
        documents = Documents.load(*sources) if sources else None
        run(answering_app(reader or Reader(), documents, token=token, **limits), listener)
