"""Which model reads a question: the one that the user named, or the default for its language."""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from quoth.documents import Documents
from quoth.documents.recent import RecentTexts
from quoth.engines.hub import DownloadError
from quoth.errors import ModelError
from quoth.settings import load_settings
from quoth.text.language import ENGLISH, detect_language

Context = str | Documents


class Router[Model]:
    """Loads each model when it is first needed, and a named one at once."""

    def __init__(
        self, load: Callable[[str], Model], named: str | None, language: str | None = None
    ) -> None:
        self._load = load
        self._named = named
        self._language = language
        self._settings = load_settings()
        self._models: dict[str, Model] = {}
        self._loading = threading.Lock()
        self._texts = RecentTexts()
        if named is not None:
            self._model(named)

    def runs(
        self, pairs: Iterable[tuple[str, Context]]
    ) -> Iterator[tuple[Model, Iterator[tuple[str, Documents]]]]:
        """Each run of neighbouring questions that go to one model, with that model."""
        admitted = ((question, self._texts[context]) for question, context in pairs)
        return groupby(admitted, lambda pair: self._route(*pair))

    def models_for(self, pairs: Iterable[tuple[str, Context]]) -> list[Model]:
        is_fixed = self._named is not None or self._language
        models = dict.fromkeys(model for model, _ in self.runs(() if is_fixed else pairs))
        return list(models) or [self._route("", Documents([]))]

    def _route(self, question: str, documents: Documents) -> Model:
        if self._named is not None:
            return self._model(self._named)
        foreign = self._find_foreign(question, documents)
        if foreign is None:
            return self._model(self._settings.english_model)
        try:
            return self._model(self._settings.multilingual_model)
        except DownloadError as error:
            raise ModelError(
                f"{foreign}, so it needs the multilingual default. {error}. Or name another reader "
                "with --model, make one with `quoth train`, or insist with --language en"
            ) from error

    def _find_foreign(self, question: str, documents: Documents) -> str | None:
        """Say which input is not English, if any is not."""
        if self._language:
            return None if self._language == ENGLISH else f"The input is in {self._language!r}"
        for document, language in zip(documents, documents.languages, strict=True):
            if language != ENGLISH:
                return f"{document.source or 'The text'} is in {language!r}"
        language = detect_language(question)
        return None if language == ENGLISH else f"The question {question[:80]!r} is in {language!r}"

    def _model(self, name: str) -> Model:
        if name not in self._models:
            with self._loading:
                if name not in self._models:
                    self._models[name] = self._load(name)
        return self._models[name]
