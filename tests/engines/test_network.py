"""Downloads, against a stand-in for the Hub, and the absence of any other traffic."""

import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "0" * 40


@pytest.fixture
def hub(tiny, tmp_path):
    folder, requests = tiny(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["User-Agent"]))
            if "acme/hangs" in self.path:
                time.sleep(3)
            elif "acme/busy" in self.path:
                self.reply(429)
            elif "acme/gated" in self.path:
                self.reply(403, **{"X-Error-Code": "GatedRepo"})
            elif "acme/reader" not in self.path:
                self.reply(404, **{"X-Error-Code": "RepoNotFound"})
            elif self.path.startswith("/api/"):
                files = [{"rfilename": path.name} for path in folder.iterdir()]
                listing = {"id": "acme/reader", "sha": COMMIT, "siblings": files}
                self.reply(200, json.dumps(listing).encode())
            else:
                content = (folder / self.path.rpartition("/")[2]).read_bytes()
                etag = hashlib.sha256(content).hexdigest()
                self.reply(200, content, **{"X-Repo-Commit": COMMIT, "ETag": etag})

        do_HEAD = do_GET  # noqa: N815

        def reply(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.requests = requests
        server.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
            "QUOTH_HUB_TIMEOUT": "1",
        }
        yield server
        server.shutdown()


def test_only_the_model_is_fetched_and_only_once(hub, cli):
    first = cli("ask", "Who?", "-", "-m", "acme/reader", stdin="Ada did.", env=hub.env)
    assert all("acme/reader" in path and "torch" not in agent for path, agent in hub.requests)
    assert hub.requests
    hub.requests.clear()
    second = cli("ask", "Who?", "-", "-m", "acme/reader", stdin="Ada did.", env=hub.env)
    assert (second.stdout, hub.requests) == (first.stdout, [])
    cli("prepare", "-m", "acme/reader", "--update", env=hub.env)
    assert hub.requests


def test_a_timeout_of_years_still_downloads(hub, cli):
    cli("prepare", "-m", "acme/reader", env=hub.env | {"HF_HUB_ETAG_TIMEOUT": str(10**9)})
    assert any(path.endswith("model.safetensors") for path, _ in hub.requests)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("hangs", "timed out"), ("busy", "429"), ("gated", "gated"), ("absent", "Check the name")],
)
def test_hub_failures_name_their_cause(hub, cli, name, cause):
    assert cause in cli("prepare", "-m", f"acme/{name}", env=hub.env, code=2).stderr


def test_offline_without_a_cached_copy(hub, cli):
    result = cli("prepare", "-m", "acme/reader", env=hub.env | {"HF_HUB_OFFLINE": "1"}, code=2)
    assert "quoth prepare" in result.stderr


def test_without_the_multilingual_default_spanish_is_refused(hub, cli):
    env = hub.env | {"QUOTH_ENGLISH_MODEL": "acme/reader"}
    text = "La presa fue construida por los vecinos del pueblo en 1962."
    message = cli("ask", "¿Quién la construyó?", "-", stdin=text, env=env, code=2).stderr
    for part in ("'es'", "deepset/xlm-roberta-base-squad2", "--model", "quoth train"):
        assert part in message


WATCH = """
import os, sys
def refuse(event, arguments):
    if event in {"socket.connect", "socket.getaddrinfo", "urllib.Request", "os.fork"}:
        print("attempt:", event, flush=True)
        raise PermissionError(event)
sys.addaudithook(refuse)
"""


def test_no_telemetry_no_stray_files_and_no_torch(tiny, tmp_path):
    # OpenVINO keeps quiet when it thinks that it is in CI, so start from a bare environment.
    env = {"HOME": str(tmp_path), "QUOTH_CACHE": os.environ["QUOTH_CACHE"]}
    program = f"""{WATCH}
import quoth
quoth.Reader({str(tiny())!r}, device="cpu").ask("Who?", "Ada did.")
print(sorted({{"openvino_telemetry", "torch", "transformers"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True) == "[]\n"
    assert list(tmp_path.iterdir()) == []
