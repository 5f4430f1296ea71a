import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from quoth.data import Example, Label, save

STORY = "🚀🚀 <b>The</b> town had a harbour in winter. The old harbour of the town was shut."


@contextmanager
def running(*arguments, **env):
    """The real command on a free port, with a client for it."""
    command = [sys.executable, "-m", "quoth", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | env
    ) as process:
        try:
            url = next(
                found[0] for line in process.stderr if (found := re.search(r"http://\S+", line))
            )
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                client.process, client.url = process, url
                yield client
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()


@pytest.fixture(scope="session")
def server(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    (folder / "a.txt").write_text("A the river and town.")
    (folder / "b.txt").write_text("A the market harbour in winter.")
    with running("serve", folder, "-m", trained(), "--max-body", 2, "--queue", 64) as client:
        yield client


@pytest.fixture
def annotation(trained, tmp_path):
    """The arguments of a server with three paragraphs."""
    first = Example("old", "What was <i>shut</i>?", STORY, (Label("harbour", 25),), "Port", "en")
    others = [Example(f"n{n}", "What?", f"A the river {n}.", ()) for n in range(2)]
    save([first, *others], tmp_path / "data.json")
    return "annotate", tmp_path / "data.json", "--store", tmp_path / "work.sqlite", "-m", trained()
