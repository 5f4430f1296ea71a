"""quoth.json: what a reader folder holds beyond a Hugging Face checkpoint."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from quoth.errors import ModelError
from quoth.files import read_json, write_json
from quoth.spans.decoding import DecodingSettings
from quoth.spans.windows import WindowSettings

MANIFEST = "quoth.json"
_FORMAT_VERSION = 1
_KIND = "checkpoint"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    windows: WindowSettings | None = None
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    abstains: bool | None = None
    """Whether the model was taught to abstain. If unknown, Quoth tries it."""
    provenance: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.exists():
            return cls()
        stored = read_json(path)
        try:
            if stored["format_version"] > _FORMAT_VERSION or stored["kind"] != _KIND:
                raise ModelError(f"{path} was written by a later Quoth. Upgrade to open it")
            return cls(
                windows=WindowSettings(**stored["windows"]) if stored.get("windows") else None,
                decoding=DecodingSettings(**stored.get("decoding", {})),
                abstains=stored.get("abstains"),
                provenance=stored.get("provenance", {}),
            )
        except (KeyError, TypeError) as error:
            raise ModelError(f"{path} has a missing or wrong entry: {error}") from error

    def choose_windows(self, limit: int, length: int | None, overlap: int | None) -> WindowSettings:
        """The caller's settings, or else the folder's, or else the defaults."""
        if self.windows and length is None:
            length = self.windows.length
            overlap = self.windows.overlap if overlap is None else overlap
        return WindowSettings.within(limit, length, overlap)

    def save(self, folder: Path) -> None:
        write_json(
            folder / MANIFEST, {"format_version": _FORMAT_VERSION, "kind": _KIND} | asdict(self)
        )
