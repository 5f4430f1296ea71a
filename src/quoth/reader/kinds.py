"""The kinds of reader folder, and loading each."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.hub import find_model
from quoth.engines.loading import load_engine
from quoth.engines.tokenizer import Tokenizer
from quoth.ensembles.joint import run_jointly
from quoth.ensembles.opinion import Opinion
from quoth.errors import ModelError, warn
from quoth.files import digest
from quoth.reader.manifest import Manifest
from quoth.reader.model import Evidence, Model, ModelOptions, Questions
from quoth.spans.findings import Findings, find
from quoth.spans.ranking import WordVectors
from quoth.spans.reading import read, through
from quoth.spans.screening import SCREENING_VERSION, Reading, Screener
from quoth.spans.windows import Windower, WindowSettings


def load_model(name: str, options: ModelOptions) -> Model:
    folder = find_model(name, revision=options.revision, token=options.token)
    manifest = Manifest.load(folder)
    for member in manifest.members:
        if not (folder / member).is_dir():
            raise ModelError(f"{name} lacks its member {member}. Copy the whole folder")
    bound = (
        manifest.calibration if manifest.calibration and manifest.calibration.max_error else None
    )
    if bound and bound.reader["precision"] == "float32" and options.engine.precision == "auto":
        options = replace(options, engine=replace(options.engine, precision="float32"))
    kind = Ensemble if manifest.kind == "ensemble" else Network
    return kind(name, folder, manifest, options)


def load_member(name: str, options: ModelOptions) -> Network:
    model = load_model(name, replace(options, threshold=None))
    if not isinstance(model, Network):
        raise ModelError(f"{name} is itself an ensemble. Name its members instead")
    return model


class Network(Model):
    """One checkpoint, or several that were trained as a joint model."""

    def __init__(self, name: str, folder: Path, manifest: Manifest, options: ModelOptions) -> None:
        super().__init__(name, folder, manifest, options)
        places = [(folder / member, f"{name}/{member}") for member in manifest.members]
        self.checkpoints = [Checkpoint(*place) for place in places or [(folder, name)]]
        first, *others = self.checkpoints
        windows = manifest.choose_windows(first.max_length, options.window_length, options.overlap)
        windower = Windower(Tokenizer(first.folder), windows)
        self.engine = load_engine(first, windower.tokenizer, options.engine)
        self._run = through(self.engine)
        if others:
            windowers = list(map(whole_window, others))
            pairs = zip(others, windowers, strict=True)
            engines = [(load_engine(c, own.tokenizer, options.engine), own) for c, own in pairs]
            self._run = partial(run_jointly, self.engine, engines)
        self.abstains = self.engine.abstains if manifest.abstains is None else manifest.abstains
        self.screener = Screener(windower, WordVectors(self.engine.word_vectors), self.abstains)
        self.parts = [self]
        if not self.abstains:
            warn(f"{name} never learnt to abstain, so it answers even when the text does not")

    def describe_reading(self) -> dict[str, Any]:
        own = [checkpoint.fingerprint for checkpoint in self.checkpoints]
        return {
            "fingerprint": own[0] if len(own) == 1 else digest(own),
            "device": self.engine.device,
            "precision": self.engine.precision,
            "windows": asdict(self.screener.windower.settings),
            "screening": SCREENING_VERSION,
        }

    def read(self, questions: Questions, exhaustive: bool) -> Iterator[Reading]:
        searches = (self.screener.search(*pair, exhaustive=exhaustive) for pair in questions)
        return (search.reading() for search in read(self._run, searches))

    def find(self, evidence: Evidence, language: str | None, top_k: int = 1) -> Findings:
        return find(evidence[0], self.decoding_for(language), self.abstains, top_k)

    def opinion(self, reading: Reading, language: str | None, top_k: int = 1) -> Opinion:
        findings = self.find([reading], language, top_k)
        return Opinion(reading, self.decoding_for(language), self.abstains, findings)


def whole_window(checkpoint: Checkpoint) -> Windower:
    """A joint model's later encoders may need more tokens than the first for the same text."""
    limit = checkpoint.max_length
    return Windower(Tokenizer(checkpoint.folder), WindowSettings.within(limit, limit))


class Ensemble(Model):
    parts: Sequence[Network]

    def __init__(self, name: str, folder: Path, manifest: Manifest, options: ModelOptions) -> None:
        super().__init__(name, folder, manifest, options)
        if not manifest.combination or len(manifest.combination.weights) != len(manifest.members):
            raise ModelError(f"{name} does not give each member a weight. Make it again")
        self._combination = manifest.combination
        self.parts = [load_member(str(folder / member), options) for member in manifest.members]
        self.abstains = any(member.abstains for member in self.parts)

    def describe_reading(self) -> dict[str, Any]:
        own = [member.describe_reading() for member in self.parts]
        identities = [member.identity(False) | {"precision": None} for member in self.parts]
        return own[0] | {
            "fingerprint": digest(identities, asdict(self._combination)),
            "precision": "+".join(dict.fromkeys(member["precision"] for member in own)),
            "strategy": self._combination.strategy,
        }

    def find(self, evidence: Evidence, language: str | None, top_k: int = 1) -> Findings:
        pairs = zip(self.parts, evidence, strict=True)
        return self._combination.combine([m.opinion(seen, language, top_k) for m, seen in pairs])
