import pytest

from quoth.data import save
from tests.puzzles import puzzles


@pytest.fixture(scope="session")
def base(tiny):
    return tiny(head=False, initializer_range=0.05)


@pytest.fixture
def data(tmp_path):
    save(puzzles(120), tmp_path / "data.json")
    return tmp_path / "data.json"
