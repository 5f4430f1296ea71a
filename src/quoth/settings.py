"""Settings from the environment (QUOTH_NAME) or the settings file, in that order."""

import os
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir, user_config_path

from quoth.errors import InputError
from quoth.files import read_text


@dataclass(frozen=True)
class Settings:
    english_model: str = "deepset/roberta-base-squad2"
    multilingual_model: str = "deepset/xlm-roberta-base-squad2"
    cache: str = field(default_factory=lambda: user_cache_dir("quoth"))
    cache_gigabytes: float = 20

    def default_model(self, language: str | None) -> str:
        return self.english_model if language in {None, "en"} else self.multilingual_model


def load_settings() -> Settings:
    path = Path(os.environ.get("QUOTH_SETTINGS") or user_config_path("quoth") / "settings.toml")
    try:
        values = tomllib.loads(read_text(path)) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    kinds: dict[str, Any] = {setting.name: setting.type for setting in fields(Settings)}
    values |= {name: v for name in kinds if (v := os.environ.get(f"QUOTH_{name.upper()}"))}
    for name, value in values.items():
        if name not in kinds or (kinds[name] is str and not isinstance(value, str)):
            raise InputError(f"{path}: cannot set {name!r}. The settings: {', '.join(kinds)}")
    try:
        return Settings(**{name: kinds[name](v) for name, v in values.items() if v != ""})
    except (ValueError, TypeError) as error:
        raise InputError(f"The setting cache_gigabytes must be a number: {error}") from error


def cache_folder(name: str) -> Path:
    return Path(load_settings().cache).expanduser() / name
