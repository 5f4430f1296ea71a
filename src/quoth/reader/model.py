"""One loaded model, with the settings by which it reads."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import tee
from typing import Any

from quoth.documents import Documents
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import EngineOptions
from quoth.engines.hub import find_model
from quoth.engines.loading import load_engine
from quoth.engines.tokenizer import Tokenizer
from quoth.errors import warn
from quoth.reader.answer import Answer, build_answer
from quoth.reader.manifest import Manifest
from quoth.spans.decoding import SpanDecoder
from quoth.spans.reading import read
from quoth.spans.windows import Window, Windower


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """The caller's choices. None leaves one to the reader folder, or else to the default."""

    engine: EngineOptions = field(default_factory=EngineOptions)
    revision: str | None = None
    token: str | bool | None = field(default=None, repr=False)
    window_length: int | None = None
    overlap: int | None = None
    max_answer_length: int | None = None
    threshold: float | None = None


class Model:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name = name
        folder = find_model(name, revision=options.revision, token=options.token)
        manifest = Manifest.load(folder)
        self._checkpoint = Checkpoint(folder, name)
        windows = manifest.choose_windows(
            self._checkpoint.max_length, options.window_length, options.overlap
        )
        self._decoding = manifest.decoding
        if options.max_answer_length is not None:
            self._decoding = replace(self._decoding, max_answer_length=options.max_answer_length)
        if options.threshold is not None:
            self._decoding = replace(self._decoding, threshold=options.threshold)
        self._windower = Windower(Tokenizer(folder), windows)
        self._engine = load_engine(self._checkpoint, self._windower.tokenizer, options.engine)
        self._abstains = self._engine.abstains if manifest.abstains is None else manifest.abstains
        if not self._abstains:
            warn(f"{name} never learnt to abstain, so it answers even when the text does not")

    def describe(self) -> dict[str, Any]:
        """Everything that decides this model's answers."""
        return {
            "model": self.name,
            "fingerprint": self._checkpoint.fingerprint,
            "device": self._engine.device,
            "precision": self._engine.precision,
            "abstains": self._abstains,
            "windows": asdict(self._windower.settings),
            "decoding": asdict(self._decoding),
        }

    def answer(self, questions: Iterable[tuple[str, Documents]], top_k: int) -> Iterator[Answer]:
        ahead, behind = tee(questions)
        jobs = (self._job(question, documents, top_k) for question, documents in ahead)
        for decoder in read(self._engine, jobs):
            yield build_answer(decoder.verdict(), next(behind)[1], self.name)

    def _job(
        self, question: str, documents: Documents, top_k: int
    ) -> tuple[SpanDecoder, Iterator[Window]]:
        tokens = documents.encoded_by(self._windower.tokenizer)
        ids = self._windower.encode_question(question)
        extent = self._windower.extent(ids, tokens)
        decoder = SpanDecoder(
            self._decoding, top_k=top_k, abstains=self._abstains, window_count=extent
        )
        return decoder, self._windower.windows(ids, tokens)
