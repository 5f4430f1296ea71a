"""The reader: questions in, quotes out."""

import os
import threading
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from cachetools import LRUCache

from quoth.documents import Document, Documents
from quoth.engines.engine import EngineOptions
from quoth.engines.hub import DownloadError, find_model
from quoth.errors import InputError, ModelError
from quoth.files import StrPath
from quoth.reader.answer import Answer
from quoth.reader.model import Model, ModelOptions
from quoth.settings import load_settings
from quoth.text.language import ENGLISH, detect_language, language_code

Context = str | Documents

MAX_QUESTION_CHARACTERS = 1_000_000
MAX_TOP_K = 1000
_REMEMBERED_CHARACTERS = 2_000_000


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
        overlap: Tokens shared by neighbouring windows.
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
        self._named = None if model is None else os.fspath(model)
        self._settings = load_settings()
        self._options = ModelOptions(
            engine=EngineOptions(precision=precision, threads=threads, device=device),
            revision=revision,
            token=token,
            window_length=window_length,
            overlap=overlap,
            max_answer_length=max_answer_length,
            threshold=threshold,
        )
        self._models: dict[str, Model] = {}
        self._loading = threading.Lock()
        # Recent strings, so that many questions on one are tokenized once. A huge one is counted
        # as half the budget: it is kept, but not with many others.
        self._recent: LRUCache[str, Documents] = LRUCache(
            _REMEMBERED_CHARACTERS, lambda d: min(len(d[0].text) + 200, _REMEMBERED_CHARACTERS // 2)
        )
        self._remembering = threading.Lock()
        if self._named is not None:
            self._load(self._named)

    def ask(
        self, question: str, context: Context, *, top_k: int = 1, exhaustive: bool = False
    ) -> Answer:
        """Answer from a string or from `Documents`, or abstain.

        `exhaustive=True` guarantees that every window is read.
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
        for model, run in groupby(map(self._admit, pairs), lambda pair: self._route(*pair)):
            yield from model.answer(run, top_k)

    def describe(self, pairs: Iterable[tuple[str, Context]] = ()) -> list[dict[str, Any]]:
        """Load the models that would read `pairs`, and return all that decides their answers."""
        is_fixed = self._named is not None or self.language
        models = dict.fromkeys(self._route(*self._admit(p)) for p in (() if is_fixed else pairs))
        return [model.describe() for model in models or [self._route("", Documents([]))]]

    def _admit(self, pair: tuple[str, Context]) -> tuple[str, Documents]:
        question, context = _check(pair)
        if isinstance(context, Documents):
            return question, context
        with self._remembering:
            return question, self._recent.setdefault(context, Documents([context]))

    def _route(self, question: str, documents: Documents) -> Model:
        if self._named is not None:
            return self._load(self._named)
        foreign = self._find_foreign(question, documents)
        if foreign is None:
            return self._load(self._settings.english_model)
        try:
            return self._load(self._settings.multilingual_model)
        except DownloadError as error:
            raise ModelError(
                f"{foreign}, so it needs the multilingual default. {error}. Or name another reader "
                "with --model, make one with `quoth train`, or insist with --language en"
            ) from error

    def _find_foreign(self, question: str, documents: Documents) -> str | None:
        """Say which input is not English, if any is not."""
        if self.language:
            return None if self.language == ENGLISH else f"The input is in {self.language!r}"
        for document, language in zip(documents, documents.languages, strict=True):
            if language != ENGLISH:
                return f"{document.source or 'The text'} is in {language!r}"
        language = detect_language(question)
        return None if language == ENGLISH else f"The question {question[:80]!r} is in {language!r}"

    def _load(self, name: str) -> Model:
        if name not in self._models:
            with self._loading:
                if name not in self._models:
                    self._models[name] = Model(name, self._options)
        return self._models[name]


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
