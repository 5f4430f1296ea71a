"""The reader: questions in, quotes out."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from quoth.documents import Document, Documents
from quoth.engines.engine import EngineOptions
from quoth.engines.hub import find_model
from quoth.errors import InputError
from quoth.files import StrPath
from quoth.reader.answer import Answer
from quoth.reader.kinds import load_model
from quoth.reader.model import Model, ModelOptions
from quoth.reader.routing import Context, Router
from quoth.settings import load_settings
from quoth.text.language import language_code

MAX_QUESTION_CHARACTERS = 1_000_000
MAX_TOP_K = 1000


class Reader:
    """Answers questions with quotes. One reader can be shared between threads.

    Args:
        model: A Hub id or a folder. Without one, each question goes to the English default or the
            multilingual one, by its language and its text's.
        language: The language of all input, in place of detecting it.
        precision: "auto" is the fastest of "int8", "bfloat16" and "float32" that this model
            is measured to tolerate on this CPU.
        threads: All the cores that the process may use, by default.
        device: A torch device such as "cuda", which is the default where there is one.
        window_length: Tokens read at once, with the question.
        overlap: The most tokens shared by neighbouring windows.
        max_answer_length: In tokens.
        threshold: Raise it from 0 to abstain more, lower it to abstain less.
    """

    def __init__(
        self,
        model: StrPath | None = None,
        *,
        language: str | None = None,
        precision: str = "auto",
        threads: int | None = None,
        device: str | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        window_length: int | None = None,
        overlap: int | None = None,
        max_answer_length: int | None = None,
        threshold: float | None = None,
    ) -> None:
        self.language = language_code(language) if language else None
        named = None if model is None else os.fspath(model)
        engine: dict[str, Any] = {"precision": precision, "threads": threads, "device": device}
        others: dict[str, Any] = {
            "language": self.language,
            "revision": revision,
            "token": token,
            "window_length": window_length,
            "overlap": overlap,
            "max_answer_length": max_answer_length,
            "threshold": threshold,
        }
        location = os.path.abspath(named) if named and os.path.isdir(named) else named
        self.arguments = {"model": location} | engine | others
        """With which another process can make the same reader."""
        options = ModelOptions(engine=EngineOptions(**engine), **others)
        self._router = Router(lambda name: load_model(name, options), named, self.language)

    def ask(
        self, question: str, context: Context, *, top_k: int = 1, exhaustive: bool = False
    ) -> Answer:
        """Answer from a string or from `Documents`, or abstain.

        The likeliest windows are read first, and often only they; `exhaustive` reads them all.
        """
        [answer] = self.stream([(question, context)], top_k=top_k, exhaustive=exhaustive)
        return answer

    def ask_many(
        self, pairs: Iterable[tuple[str, Context]], *, top_k: int = 1, exhaustive: bool = False
    ) -> list[Answer]:
        """Answer (question, context) pairs on all cores, in input order."""
        checked = list(map(_check, pairs))  # a bad pair at the end must not waste the work
        return list(self.stream(checked, top_k=top_k, exhaustive=exhaustive))

    def stream(
        self, pairs: Iterable[tuple[str, Context]], *, top_k: int = 1, exhaustive: bool = False
    ) -> Iterator[Answer]:
        """As `ask_many`, but lazily, in bounded memory."""
        if not isinstance(top_k, int) or not 1 <= top_k <= MAX_TOP_K:
            raise InputError(f"top_k must be from 1 to {MAX_TOP_K}, not {top_k!r}")
        for model, run in self._router.runs(map(_check, pairs)):
            yield from model.answer(run, top_k, exhaustive)

    def describe(self, pairs: Iterable[tuple[str, Context]] = ()) -> list[dict[str, Any]]:
        """Load the models that would read `pairs`, and return all that decides their answers."""
        return [model.describe() for model in self._router.models_for(map(_check, pairs))]

    def model_for(self, pairs: Iterable[tuple[str, Context]]) -> Model:
        """The one model that reads `pairs`: of the two defaults, the multilingual one."""
        models = self._router.models_for(map(_check, pairs))
        return min(models, key=lambda model: model.name == load_settings().english_model)


def _check(pair: tuple[str, Context]) -> tuple[str, Context]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError("Each item must be a (question, context) pair")
    question, context = pair
    if not isinstance(question, str) or not question.strip():
        raise InputError("The question is empty or not a string. Ask something")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"A question is over the limit of {MAX_QUESTION_CHARACTERS:,} characters")
    return question.strip(), context if isinstance(context, Documents) else Document(context).text


def prepare(
    model: StrPath | None = None,
    *,
    language: str | None = None,
    precision: str = "auto",
    revision: str | None = None,
    update: bool = False,
) -> dict[str, Any]:
    """Download a model and prepare it for this CPU, so that it later starts offline and read-only.

    Without `update`, a model that is already cached is not checked against the Hub.
    """
    if update:
        name = os.fspath(
            model or load_settings().default_model(language and language_code(language))
        )
        find_model(name, revision=revision, update=True)
    reader = Reader(model, language=language, precision=precision, revision=revision, device="cpu")
    return reader.describe()[0]
