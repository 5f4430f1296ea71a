"""What every kind of loaded reader does: read, find spans, decide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import Any, Protocol

from quoth.documents import Documents
from quoth.engines.engine import EngineOptions
from quoth.errors import warn
from quoth.files import read_json
from quoth.reader.answer import Answer, build_answer
from quoth.reader.manifest import Manifest
from quoth.spans.calibration import Calibration, ConfidenceModel
from quoth.spans.decoding import DecodingSettings
from quoth.spans.findings import Findings
from quoth.spans.screening import Reading, Screener
from quoth.spans.verdict import decide

Questions = Iterable[tuple[str, Documents]]
Evidence = Sequence[Reading]
"""A reading from each of a model's `parts`."""

_BUNDLED_CALIBRATIONS = Path(__file__).with_name("calibrations")
# These move answers too little to spoil a confidence, though enough to void a bound.
_MINOR = {"precision", "threshold", "exhaustive"}


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """The caller's choices. None leaves one to the reader folder, or else to the default."""

    engine: EngineOptions = field(default_factory=EngineOptions)
    revision: str | None = None
    token: str | bool | None = field(default=None, repr=False)
    language: str | None = None
    window_length: int | None = None
    overlap: int | None = None
    max_answer_length: int | None = None
    threshold: float | None = None


class Part(Protocol):
    """Something that turns windows into logits."""

    screener: Screener
    languages: dict[str, DecodingSettings]

    def describe_reading(self) -> dict[str, Any]: ...

    def read(self, questions: Questions, exhaustive: bool) -> Iterator[Reading]: ...


class Model(ABC):
    abstains: bool
    parts: Sequence[Part]

    def __init__(self, name: str, folder: Path, manifest: Manifest, options: ModelOptions) -> None:
        self.name = name
        self.folder = folder
        self.manifest = manifest
        self.options = options
        given: dict[str, Any] = {
            key: value
            for key in ("max_answer_length", "threshold")
            if (value := getattr(options, key)) is not None
        }
        self.decoding = replace(manifest.decoding, **given)
        self.languages = {code: replace(own, **given) for code, own in manifest.languages.items()}

    @abstractmethod
    def describe_reading(self) -> dict[str, Any]:
        """Everything that decides the logits."""

    @abstractmethod
    def find(self, evidence: Evidence, language: str | None, top_k: int = 1) -> Findings: ...

    def describe(self) -> dict[str, Any]:
        """Everything that decides this model's answers."""
        bound = self.calibration and not self._differences() and self.calibration.max_error
        return {"model": self.name, **self.describe_reading()} | {
            "abstains": self.abstains,
            "decoding": asdict(self.decoding),
            "languages": {code: asdict(own) for code, own in self.languages.items()},
            "calibrated": self.is_calibrated,
            "max_error": bound or None,
            "min_confidence": self._min_confidence,
        }

    def identity(self, exhaustive: bool) -> dict[str, Any]:
        """What a calibration belongs to."""
        reading = self.describe_reading()
        settings = {"": self.decoding} | self.languages
        return {
            "weights": reading["fingerprint"],
            **{name: reading[name] for name in ("precision", "windows", "screening")},
            "exhaustive": exhaustive,
            "decoding": {code: asdict(replace(s, threshold=0)) for code, s in settings.items()},
            "threshold": {code: own.threshold for code, own in settings.items()},
        }

    @cached_property
    def calibration(self) -> Calibration | None:
        bundled = _BUNDLED_CALIBRATIONS / f"{self.describe_reading()['fingerprint']}.json"
        if self.manifest.calibration is None and bundled.exists():
            return Calibration.from_dict(read_json(bundled))
        return self.manifest.calibration

    @cached_property
    def is_calibrated(self) -> bool:
        return self.calibration is not None and _MINOR.issuperset(self._differences())

    @property
    def confidence_model(self) -> ConfidenceModel | None:
        return self.calibration.model if self.calibration else None

    def language_of(self, documents: Documents) -> str | None:
        """Only detected if the settings depend on it."""
        is_needed = self.languages or any(part.languages for part in self.parts)
        return self.options.language or (documents.main_language if is_needed else None)

    def decoding_for(self, language: str | None) -> DecodingSettings:
        return self.languages.get(language or "", self.decoding)

    def answer(self, questions: Questions, top_k: int, exhaustive: bool) -> Iterator[Answer]:
        max_error = self._standing_bound(exhaustive)
        behind, *copies = tee(questions, len(self.parts) + 1)
        readings = (p.read(own, exhaustive) for p, own in zip(self.parts, copies, strict=True))
        for evidence in zip(*readings, strict=True):
            yield self.conclude(evidence, next(behind)[1], top_k, max_error)

    def conclude(
        self,
        evidence: Evidence,
        documents: Documents,
        top_k: int = 1,
        max_error: float | None = None,
    ) -> Answer:
        language = self.language_of(documents)
        findings = self.find(evidence, language, top_k)
        threshold = self.decoding_for(language).threshold
        return build_answer(
            decide(findings, threshold, self.confidence_model, self._min_confidence),
            documents,
            top_k,
            model=self.name,
            windows_read=findings.windows_read,
            windows_total=findings.windows_total,
            calibrated=self.is_calibrated,
            max_error=max_error,
        )

    @property
    def _min_confidence(self) -> float | None:
        is_overruled = self.options.threshold is not None
        return self.calibration.min_confidence if self.calibration and not is_overruled else None

    def _differences(self, exhaustive: bool | None = None) -> list[str]:
        if not self.calibration:
            return []
        fitted = self.calibration.reader["exhaustive"]
        found = self.calibration.differences(
            self.identity(fitted if exhaustive is None else exhaustive)
        )
        return list(dict.fromkeys(found + ["threshold"] * (self.options.threshold is not None)))

    def _standing_bound(self, exhaustive: bool) -> float | None:
        own = self.manifest.calibration
        if not own or not (changed := ", ".join(self._differences(exhaustive))):
            return own.max_error if own else None
        if own.max_error or not self.is_calibrated:
            lost = "error bound" if self.is_calibrated else "calibration"
            warn(
                f"The {lost} of {self.name} is void, since this differs from when it was "
                f"calibrated: {changed}. Put that back, or run `quoth calibrate` again"
            )
        return None
