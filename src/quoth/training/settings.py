"""What a user can choose about training."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from quoth.data import Data
from quoth.errors import InputError

_CHOICES = {"select_by": ("f1", "loss"), "precision": ("auto", "float32", "bfloat16", "float16")}
_SHARES = ("warmup", "dropout", "answerless", "crop", "cutout", "synthetic", "validation_share")
_MAY_BE_ZERO = (*_SHARES, "weight_decay", "sam_rho", "patience", "overlap", "seed")


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """docs/training.md describes each. None is chosen from the data, the model or the device."""

    epochs: float | None = None
    steps: int | None = None
    time_limit: float | None = None
    batch_size: int | None = None
    micro_batch_size: int | None = None
    learning_rate: float | None = None
    warmup: float = 0.1
    weight_decay: float = 0.01
    adam_epsilon: float = 1e-8
    sam_rho: float = 0.0
    dropout: float | None = None
    train_embeddings: bool = False
    precision: str = "auto"
    window_length: int | None = None
    overlap: int | None = None
    answerless: float = 0.25
    crop: float = 0.0
    cutout: float = 0.0
    synthetic: float = 0.1
    validation_share: float = 0.1
    validations: int = 4
    select_by: str = "f1"
    patience: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in _CHOICES and value not in _CHOICES[name]:
                raise InputError(
                    f"{name} must be one of {', '.join(_CHOICES[name])}, not {value!r}"
                )
            if name in _CHOICES or value is None or isinstance(value, bool):
                continue
            may_be_zero, most = name in _MAY_BE_ZERO, 1 if name in _SHARES else math.inf
            if not (0 < value <= most and math.isfinite(value)) and not (
                may_be_zero and value == 0
            ):
                limit = f"{'at least' if may_be_zero else 'above'} 0" + " and at most 1" * (
                    most == 1
                )
                raise InputError(f"{name} must be {limit}, not {value}")
        if not 0 < self.validation_share < 1 or self.synthetic == 1:
            raise InputError("validation_share must be between 0 and 1, and synthetic below 1")

    def updated(self, changes: Mapping[str, Any]) -> TrainSettings:
        """With some settings changed. Values may be text, as a command line gives them."""
        kinds = {setting.name: setting.type for setting in fields(self)}
        values = {}
        for given, value in changes.items():
            if (name := given.replace("-", "_")) not in kinds:
                raise InputError(f"Unknown setting {given!r}. The settings: {', '.join(kinds)}")
            values[name] = _parse(value, kinds[name], name) if isinstance(value, str) else value
        return replace(self, **values)


def _parse(text: str, kind: Any, name: str) -> Any:
    plain = getattr(kind, "__args__", [kind])[0]
    try:
        return {"true": True, "false": False}[text.lower()] if plain is bool else plain(text)
    except KeyError, ValueError:
        raise InputError(f"{name} cannot be {text!r}: it takes {plain.__name__} values") from None


@dataclass(frozen=True)
class Stage:
    """Training that comes before the main data, with the settings in which it differs."""

    data: Sequence[Data]
    validation: Data | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Stage:
        """From "general.json more.csv epochs=1 validation=dev.json"."""
        try:
            words = shlex.split(text.replace("\\", "\\\\"))
        except ValueError as error:
            raise InputError(f"Cannot read the stage {text!r}: {error}") from error
        changes = dict(word.split("=", 1) for word in words if "=" in word)
        if not (data := [word for word in words if "=" not in word]):
            raise InputError(f"The stage {text!r} names no data")
        return cls(data, changes.pop("validation", None), changes)
