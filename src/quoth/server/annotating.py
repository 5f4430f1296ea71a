"""`annotate`: a page on which people write the questions that fool a reader."""

import io
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Path, Request, Response
from pydantic import Field

from quoth.annotation import rules
from quoth.annotation.paragraphs import read_paragraphs
from quoth.annotation.store import ConflictError, NotFoundError, Store
from quoth.data import Data
from quoth.data.formats import squad
from quoth.errors import InputError, QuothError
from quoth.files import MEGABYTE, StrPath
from quoth.reader import Reader
from quoth.server.hosting import listen, make_app, run
from quoth.server.responses import Json
from quoth.server.schemas import Strict
from quoth.text.scripts import snap_to_graphemes, strip_span

Count = Annotated[int, Field(ge=0, lt=2**31)]
Number = Annotated[int, Path(ge=0, lt=2**31)]
QuestionId = Annotated[str, Path(pattern=r"^[A-Za-z0-9-]{8,64}$")]


class Annotator(Strict):
    annotator: str = Field(pattern=r"\S", max_length=80)


class Position(Annotator):
    after: Count = 0


class Time(Annotator):
    seconds: float = Field(ge=0, le=60)


class Draft(Strict):
    question: str = Field(pattern=r"\S", max_length=1000)
    kind: Literal[*rules.KINDS] | None = Field(default=None, description="Why it has no answer.")  # type: ignore[valid-type]
    start: Count | None = Field(default=None, description="Of the answer, or the plausible one.")
    end: Count | None = None


class Change(Annotator):
    version: Count | None = Field(
        default=None, description="The one being changed; none if it is new."
    )


class Revision(Change, Draft):
    pass


def _review(draft: Draft, context: str, reader: Reader) -> dict[str, Any]:
    """The draft as it would be stored, with what the reader makes of it."""
    question, start, end = " ".join(draft.question.split()), draft.start, draft.end
    if start is not None or end is not None:
        if start is None or end is None or end > len(context) or not context[start:end].strip():
            raise InputError("The selection must be some of the paragraph's text")
        start, end = snap_to_graphemes(context, *strip_span(context, start, end))
    reply = fooled = problem = None
    try:
        reply = reader.ask(question, context).text
    except QuothError as error:  # work can go on without a reader
        problem = str(error)
    else:
        if draft.kind or start is not None:
            fooled = rules.is_fooled(
                reply, question, context, None if draft.kind else context[start:end]
            )
    stored = {"question": question, "kind": draft.kind, "start": start, "end": end}
    copied = rules.copied_text(question, context)
    return stored | {"reply": reply, "fooled": fooled, "copied": copied, "problem": problem}


def annotation_app(store: Store, reader: Reader, *, token: str | None = None) -> FastAPI:
    app = make_app("Quoth annotation", "annotate.html", token=token, max_body=MEGABYTE)

    async def refuse(_: Request, error: Exception) -> Json:
        return Json({"error": str(error)}, 404 if isinstance(error, NotFoundError) else 409)

    app.add_exception_handler(NotFoundError, refuse)
    app.add_exception_handler(ConflictError, refuse)

    @app.get("/v1/paragraphs/{number}")
    def show(number: Number) -> dict[str, Any]:
        """Offsets count Unicode code points."""
        paragraph = store.paragraph(number)
        existing = [
            {"question": e.question, "answers": e.gold_texts if e.is_labelled else None}
            for e in paragraph.questions
        ]
        guide = {"target": rules.TARGET, "kinds": rules.KINDS}
        text = {"number": number, "title": paragraph.title, "context": paragraph.context}
        return text | {"existing": existing} | guide | store.work_on(number)

    @app.post("/v1/next")
    def advance(body: Position) -> dict[str, Any]:
        return show(store.next_paragraph(body.annotator, body.after))

    @app.post("/v1/paragraphs/{number}/check")
    def check(number: Number, body: Draft) -> dict[str, Any]:
        return _review(body, store.paragraph(number).context, reader)

    @app.put("/v1/paragraphs/{number}/questions/{question}")
    def save(number: Number, question: QuestionId, body: Revision) -> dict[str, Any]:
        """The client chooses the id, so a repeated request saves once."""
        if body.kind is None and body.start is None:
            raise InputError("Select the answer, or say why there is none")
        content = check(number, body)
        del content["problem"]
        store.revise(question, number, body.annotator, body.version, content)
        return show(number)

    @app.post("/v1/paragraphs/{number}/questions/{question}/delete")
    def delete(number: Number, question: QuestionId, body: Change) -> dict[str, Any]:
        store.revise(question, number, body.annotator, body.version, None)
        return show(number)

    @app.post("/v1/paragraphs/{number}/time")
    def spend(number: Number, body: Time) -> dict[str, Any]:
        store.spend(number, body.annotator, body.seconds)
        return store.work_on(number)

    @app.post("/v1/undo")
    def undo(body: Annotator) -> dict[str, Any]:
        return show(store.undo(body.annotator))

    _add_export(app, store)
    return app


def _add_export(app: FastAPI, store: Store) -> None:
    @app.get("/v1/export")
    def export() -> Response:
        """Everything, as SQuAD 2.0."""
        usable = (e for e in store.examples() if e.answers or not e.lost)
        squad.write(usable, text := io.StringIO())
        content = text.getvalue().encode(errors="backslashreplace")
        return Response(content, media_type="application/json")


def annotate(
    data: Data,
    store: StrPath,
    *,
    reader: Reader | None = None,
    host: str = "127.0.0.1",
    port: int = 8001,
    token: str | None = None,
) -> None:
    """Serve the paragraphs of a data set or of documents until interrupted."""
    with listen(host, port, token) as listener:
        if not (paragraphs := read_paragraphs(data)):
            raise InputError("There is no paragraph to annotate. Check the data")
        (opened := Store(store)).add(paragraphs)
        reader = reader or Reader()
        _review(Draft(question="?"), paragraphs[0].context, reader)  # loads the model
        run(annotation_app(opened, reader, token=token), listener)
