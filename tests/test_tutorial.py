import re
import shlex
import shutil
from pathlib import Path

from tests.server.conftest import running

ROOT = Path(__file__).parents[1]


def test_the_tutorial_works_as_written(cli, tiny, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUOTH_ENGLISH_MODEL", str(tiny()))
    lines = re.findall(r"^quoth (.*)", (ROOT / "docs/tutorial.md").read_text(), re.M)
    *commands, serve = map(shlex.split, lines)
    for command in commands:
        assert cli(*command).stdout
    with running(*serve) as server:
        assert server.post("/v1/ask", json={"question": "How high?"}).json()["calibrated"]
