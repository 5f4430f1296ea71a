"""What `quoth optimize` learnt about a checkpoint, kept in a file beside its weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quoth.engines.engine import Floats
from quoth.engines.skimming import Skimmer
from quoth.errors import ModelError

SPEEDUPS = "quoth-speedups.safetensors"
_FORMAT_VERSION = 1


class Channels(NamedTuple):
    """The input to a group of linear maps, channel by channel, on sample text."""

    peak: Floats
    mean: Floats


@dataclass(frozen=True)
class Speedups:
    channels: list[Channels] | None = None
    """Ranges on the user's own text, with which int8 was found good enough."""
    skimmer: Skimmer | None = None

    @classmethod
    def load(cls, folder: Path) -> Speedups:
        if not (path := folder / SPEEDUPS).exists():
            return cls()
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        try:
            stored = load_file(path)
            if stored["format_version"] > _FORMAT_VERSION:
                raise ModelError(f"{path} was written by a later Quoth. Upgrade to open it")
            groups = sorted(name for name in stored if name.startswith("channels."))
            skimmer = None
            if "cuts" in stored:
                cuts = tuple(stored["cuts"].tolist())
                skimmer = Skimmer(cuts, stored["weights"], stored["floors"])
        except (SafetensorError, KeyError) as error:
            raise ModelError(f"{path} is damaged ({error}). Optimize the model again") from error
        return cls([Channels(*stored[name]) for name in groups] or None, skimmer)

    def save(self, folder: Path) -> None:
        from safetensors.numpy import save_file

        stored: dict[str, Any] = {
            f"channels.{n:04}": group for n, group in enumerate(self.channels or ())
        }
        stored |= (vars(self.skimmer) if self.skimmer else {}) | {"format_version": _FORMAT_VERSION}
        save_file({name: np.array(value) for name, value in stored.items()}, folder / SPEEDUPS)
