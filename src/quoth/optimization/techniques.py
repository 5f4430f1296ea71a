"""Each technique, as a ladder of candidates from gentle to bold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from quoth.data import Example
from quoth.documents.recent import RecentTexts
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.cpu import CpuEngine
from quoth.engines.encoder import layer_count
from quoth.engines.engine import Floats, Inputs
from quoth.engines.hub import find_model
from quoth.engines.skimming import Skimmer
from quoth.engines.speedups import Speedups
from quoth.errors import InputError, require_extra
from quoth.optimization.judging import verdicts
from quoth.optimization.skimming import FLOORS, choose_cuts, fit_weights, spread_floor
from quoth.optimization.workshop import Workshop
from quoth.reader.evidence import gather
from quoth.reader.kinds import Network
from quoth.reader.model import Model
from quoth.spans.decoding import DecodingSettings

Ladder = list[tuple[str, Callable[[], Network]]]
"""Each rung's description, and how to make it. A technique that cannot apply raises InputError."""

_PRUNING_WINDOWS = 160
_CENTRING_QUESTIONS = 400
_CLOSE_MARGIN = 6.0
_FEWEST_CLOSE = 20


@dataclass(frozen=True)
class Techniques:
    workshop: Workshop
    examples: Sequence[Example]
    """To fit on, in random order."""
    student: str | None
    student_settings: Mapping[str, Any]
    seconds_left: Callable[[], float | None]

    def int8(self, parent: Model, label: str) -> Ladder:
        network = _on_cpu_engine(parent)

        def speedups(folder: Path) -> Speedups:
            channels = self.workshop.measure_channels(folder, self._windows(network))
            return replace(Speedups.load(folder), channels=channels)

        return [("calibrated int8", partial(self.workshop.derive, label, network, speedups))]

    def skim(self, parent: Model, label: str) -> Ladder:
        network = _on_cpu_engine(parent)
        layers = layer_count(network.checkpoints[0].config)
        if not (cuts := choose_cuts(layers)):
            raise InputError("the model has a single layer")

        def rung(floor: float, weights: Callable[[], Floats]) -> Network:
            def speedups(folder: Path) -> Speedups:
                skimmer = Skimmer(cuts, weights(), spread_floor(floor, cuts, layers))
                return replace(Speedups.load(folder), skimmer=skimmer)

            return self.workshop.derive(f"{label}-{floor}", network, speedups)

        @cache
        def fitted() -> Floats:
            staged = rung(0, lambda: np.zeros((len(cuts), 1), np.float32)).engine
            assert isinstance(staged, CpuEngine)
            return fit_weights(staged, self._windows(network))

        def centred(floor: float) -> Network:
            return self._recentre(rung(floor, fitted), network)

        return [(f"skimming below {floor:g}", partial(centred, floor)) for floor in FLOORS]

    def prune(self, parent: Model, label: str) -> Ladder:
        network = _on_cpu_engine(parent)
        require_extra("train", "Pruning", "torch", "transformers")
        from quoth.optimization.pruning import SHARES, Pruner

        windows = self._windows(network)
        count = min(_PRUNING_WINDOWS, max(16, len(windows) // 8))
        pruner = cache(lambda: Pruner(network.checkpoints[0], windows[:count]))

        def speedups(folder: Path) -> Speedups:
            is_int8 = network.engine.precision == "int8"
            channels = self.workshop.measure_channels(folder, windows) if is_int8 else None
            return replace(Speedups.load(folder), channels=channels)

        def rung(share: float) -> Network:
            def write(folder: Path) -> None:
                pruner().save(share, folder)

            pruned = self.workshop.derive(f"{label}-{share}", network, speedups, write)
            return self._recentre(pruned, network)

        return [(f"{share:.0%} pruned", partial(rung, share)) for share in SHARES]

    def distill(self, parent: Model, label: str) -> Ladder:
        require_extra("train", "Distillation", "torch", "transformers", "accelerate")
        from quoth.optimization.distillation import DEFAULTS, distill, halve

        settings = DEFAULTS.updated(self.student_settings)

        def rung() -> Network:
            folder = self.workshop.folder / label
            if self.student:
                student = Checkpoint(find_model(self.student), self.student)
            else:
                first: Any = parent.parts[0]
                student = halve(first.checkpoints[0], folder / "halved")
            taught, left = verdicts(parent, self.examples), self.seconds_left()
            limit = None if left is None else max(1.0, 0.6 * left)
            timed = replace(settings, time_limit=limit)
            return self.workshop.load(distill(student, self.examples, taught, folder, timed))

        return [(f"distilled into {self.student or 'half the layers'}", rung)]

    def _recentre(self, candidate: Network, parent: Network) -> Network:
        """A changed model leans toward answering or abstaining. Move its threshold to match."""
        sample = self.examples[:_CENTRING_QUESTIONS]
        ours, theirs = (
            np.array([model.find(evidence, None).margin for evidence, _ in gather(model, sample)])
            for model in (candidate, parent)
        )
        is_close = np.isfinite(ours) & (abs(theirs - parent.decoding.threshold) < _CLOSE_MARGIN)
        if is_close.sum() < _FEWEST_CLOSE:
            return candidate
        shift = round(float(np.mean((ours[is_close] - theirs[is_close]).clip(-3, 3))), 2)

        def moved(settings: DecodingSettings) -> DecodingSettings:
            return replace(settings, threshold=settings.threshold + shift)

        languages = {code: moved(own) for code, own in parent.languages.items()}
        manifest = replace(candidate.manifest, decoding=moved(parent.decoding), languages=languages)
        manifest.save(candidate.folder)
        return self.workshop.load(candidate.folder)

    def _windows(self, network: Network) -> list[Inputs]:
        """Each question's likeliest window."""
        texts = RecentTexts()
        searches = (
            network.screener.search(e.question.strip(), texts[e.context], exhaustive=False)
            for e in self.examples
        )
        return [next(first).inputs for s in searches if (first := next(s.rounds(), None))]


def _on_cpu_engine(model: Model) -> Network:
    if (
        isinstance(model, Network)
        and isinstance(model.engine, CpuEngine)
        and len(model.checkpoints) == 1
    ):
        return model
    raise InputError("it is for a single BERT-family model")
