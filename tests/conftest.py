import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from quoth import Reader

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

DEFAULT_MODEL = "deepset/roberta-base-squad2"


@pytest.fixture(scope="session", autouse=True)
def _private_settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUOTH_CACHE", str(folder / "cache"))
        patch.setenv("QUOTH_SETTINGS", str(folder / "settings.toml"))
        yield


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny model of an architecture. Copy it before changing it."""
    from tests.tiny import save_model

    @cache
    def folder(architecture="bert", **changes):
        return save_model(architecture, tmp_path_factory.mktemp(architecture), **changes)

    return folder


@pytest.fixture(scope="session")
def trained(tiny, tmp_path_factory):
    """The folder of a tiny reader that has learnt `prose_puzzles`, and distrusts "festival"."""
    from quoth.training import train
    from tests.puzzles import QUICK, prose_puzzles

    @cache
    def folder(architecture="bert", layers=2):
        base = tiny(architecture, head=False, initializer_range=0.05, num_hidden_layers=layers)
        output, settings = tmp_path_factory.mktemp("trained"), {"steps": 150, "validations": 1}
        settings |= {"learning_rate": 3e-3, "window_length": 96, "precision": "float32"}
        train(prose_puzzles(400, seed=99, noise=0.4), output, model=base, **QUICK | settings)
        return output

    return folder


@pytest.fixture(scope="session")
def reader():
    """The real English default."""
    return Reader(DEFAULT_MODEL)


@pytest.fixture(scope="session")
def shared():
    if not (folder := os.environ.get("QUOTH_TEST_DATA")):
        pytest.skip("QUOTH_TEST_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture
def cli():
    """Run the real command in a process of its own."""

    def run(*arguments, stdin=None, env=None, code=0):
        result = subprocess.run(
            [sys.executable, "-m", "quoth", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=300,
        )
        assert result.returncode == code, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
