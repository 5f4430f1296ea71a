"""Settings from the environment (QUOTH_NAME) or the settings file, in that order."""

import os
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path

from platformdirs import user_cache_dir, user_config_path

from quoth.errors import InputError
from quoth.files import read_text


@dataclass(frozen=True)
class Settings:
    english_model: str = "deepset/roberta-base-squad2"
    multilingual_model: str = "deepset/xlm-roberta-base-squad2"
    cache: str = field(default_factory=lambda: user_cache_dir("quoth"))

    def default_model(self, language: str | None) -> str:
        return self.english_model if language in {None, "en"} else self.multilingual_model


def load_settings() -> Settings:
    path = Path(os.environ.get("QUOTH_SETTINGS") or user_config_path("quoth") / "settings.toml")
    try:
        values = tomllib.loads(read_text(path)) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    known = [setting.name for setting in fields(Settings)]
    for name, value in values.items():
        if name not in known or not isinstance(value, str):
            raise InputError(f"{path}: cannot set {name!r}. The text settings: {', '.join(known)}")
    for name in known:
        if value := os.environ.get(f"QUOTH_{name.upper()}"):
            values[name] = value
    return Settings(**{name: value for name, value in values.items() if value})


def cache_folder(name: str) -> Path:
    return Path(load_settings().cache).expanduser() / name
