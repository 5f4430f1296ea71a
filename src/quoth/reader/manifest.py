"""quoth.json: what a reader folder holds beyond a Hugging Face checkpoint."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from quoth.ensembles.combination import Combination
from quoth.errors import ModelError
from quoth.files import read_json, write_json
from quoth.spans.calibration import Calibration
from quoth.spans.decoding import DecodingSettings
from quoth.spans.windows import WindowSettings

MANIFEST = "quoth.json"
_FORMAT_VERSION = 2  # version 1 is the same, without the entries that came later
_KINDS = ("checkpoint", "ensemble", "joint")
_PARSERS: dict[str, Any] = {
    "windows": lambda stored: WindowSettings(**stored),
    "decoding": lambda stored: DecodingSettings(**stored),
    "languages": lambda stored: {code: DecodingSettings(**own) for code, own in stored.items()},
    "calibration": Calibration.from_dict,
    "combination": lambda stored: Combination(**stored),
    "members": list,
    "provenance": dict,
}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    kind: str = "checkpoint"
    windows: WindowSettings | None = None
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    languages: dict[str, DecodingSettings] = field(default_factory=dict)
    """Decoding for particular languages."""
    abstains: bool | None = None
    """Whether the model was taught to abstain. If unknown, Quoth tries it."""
    members: list[str] = field(default_factory=list)
    """The folders, within this one, of an ensemble's or a joint model's readers."""
    combination: Combination | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    calibration: Calibration | None = None

    @classmethod
    def load(cls, folder: Path) -> Manifest:
        path = folder / MANIFEST
        if not path.exists():
            return cls()
        stored = read_json(path)
        try:
            if stored["format_version"] > _FORMAT_VERSION or stored["kind"] not in _KINDS:
                raise ModelError(f"{path} was written by a later Quoth. Upgrade to open it")
            parts = {key: parse(stored[key]) for key, parse in _PARSERS.items() if stored.get(key)}
            manifest = cls(kind=stored["kind"], abstains=stored.get("abstains"), **parts)
            if any(Path(name).name != name or name == ".." for name in manifest.members):
                raise ModelError(f"{path} names a member outside its folder")
        except (KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path} has a missing or wrong entry: {error}") from error
        if manifest.kind != "checkpoint" and not manifest.members:
            raise ModelError(f"{path} names no members")
        return manifest

    def choose_windows(self, limit: int, length: int | None, overlap: int | None) -> WindowSettings:
        """The caller's settings, or else the folder's, or else the defaults."""
        if self.windows and length is None:
            length = self.windows.length
            overlap = self.windows.overlap if overlap is None else overlap
        return WindowSettings.within(limit, length, overlap)

    def save(self, folder: Path) -> None:
        write_json(folder / MANIFEST, {"format_version": _FORMAT_VERSION} | asdict(self))
