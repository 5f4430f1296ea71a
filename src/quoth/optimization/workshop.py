"""Candidates as reader folders, so that what is judged is exactly what is saved."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.cpu import CpuEngine
from quoth.engines.encoder import Weights
from quoth.engines.engine import Inputs
from quoth.engines.hub import weight_files
from quoth.engines.preparation import usable_threads
from quoth.engines.quantization import observe
from quoth.engines.speedups import Channels, Speedups
from quoth.files import atomic
from quoth.reader.folders import copy_reader
from quoth.reader.kinds import Network, load_member
from quoth.reader.model import ModelOptions

_RANGE_WINDOWS = 32


class Workshop:
    """A candidate that is already in `folder`, from an interrupted run, is not made again."""

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        self.folder = folder
        self._options = options
        self._prepared: dict[Path, Path] = {}

    def load(self, folder: Path) -> Network:
        model = load_member(str(folder), self._options)
        if isinstance(model.engine, CpuEngine) and model.engine.folder:
            self._prepared[folder] = model.engine.folder
        return model

    def derive(
        self,
        name: str,
        parent: Network,
        speedups: Callable[[Path], Speedups],
        write_weights: Callable[[Path], None] | None = None,
    ) -> Network:
        """A copy of `parent`, perhaps with other weights, and with speed-ups made for the copy."""
        if not (folder := self.folder / name).exists():
            with atomic(folder) as draft:
                copy_reader(parent.folder, draft, with_weights=False)
                replace(parent.manifest, abstains=parent.abstains, calibration=None).save(draft)
                if write_weights:
                    write_weights(draft)
                else:
                    _share_weights(parent.folder, draft)
                speedups(draft).save(draft)
        return self.load(folder)

    def measure_channels(self, folder: Path, windows: Sequence[Inputs]) -> list[Channels]:
        weights = Weights(Checkpoint(folder, str(folder)))
        samples = map(weights.embeddings().embed, windows[:_RANGE_WINDOWS])
        return observe(weights.encoder(None), samples, usable_threads(self._options.engine.threads))

    def close(self, winner: Path) -> None:
        """Remove the candidates, and what the losers put in the cache."""
        for prepared in set(self._prepared.values()) - {self._prepared.get(winner)}:
            shutil.rmtree(prepared, ignore_errors=True)
        shutil.rmtree(self.folder, ignore_errors=True)


def _share_weights(source: Path, destination: Path) -> None:
    for path in weight_files(source):
        try:
            (destination / path.name).hardlink_to(path.resolve())
        except OSError:  # another disk
            shutil.copyfile(path, destination / path.name)
