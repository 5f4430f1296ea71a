import json
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from huggingface_hub import InferenceClient

from quoth import Reader
from tests.puzzles import prose_puzzles
from tests.server.conftest import running

SMALL = {"question": "What?", "context": "🚀 A the harbour in winter."}
LONG = "".join(f"A the river {number}. " for number in range(90_000))
HUGE = {"question": "What?", "context": LONG, "exhaustive": True}


def queued(server):
    return float(re.search(r"^quoth_queued_windows (.*)", server.get("/metrics").text, re.M)[1])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def send_raw(server, head, body=b""):
    connection = socket.create_connection((server.base_url.host, server.base_url.port), timeout=30)
    start = "POST /v1/ask HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{start}{head}\r\n\r\n".encode() + body)
    return connection


def test_concurrent_clients_get_the_readers_own_answers(server, trained):
    bodies = [{"question": e.question, "context": e.context, "top_k": 2} for e in prose_puzzles(40)]
    expected = Reader(trained()).ask_many([(b["question"], b["context"]) for b in bodies], top_k=2)
    with ThreadPoolExecutor(8) as pool:
        alone = list(pool.map(lambda body: server.post("/v1/ask", json=body).json(), bodies))
    for replies in (alone, server.post("/v1/ask", json=bodies).json()):
        assert [(r["text"], r["start"]) for r in replies] == [(a.text, a.start) for a in expected]
        assert replies[0].keys() == expected[0].to_dict().keys()
    assert 'quoth_questions_total{outcome="abstained"}' in server.get("/metrics").text


def test_the_servers_own_documents(server):
    answer = server.post("/v1/ask", json={"question": "What?"}).json()
    assert (answer["text"], answer["source"][-5:]) == ("harbour", "b.txt")
    assert not server.post("/v1/ask", json={"question": "What?", "context": ""}).json()["text"]


@pytest.mark.parametrize("path", ["", "/v1/ask"])
def test_hugging_faces_client(server, path):
    ask = InferenceClient(model=server.url + path, token="unused").question_answering
    result = ask(**SMALL)
    assert (result.answer, result.start, result.end) == ("harbour", 8, 15)
    assert [len(r.answer.split()) for r in ask(**SMALL, top_k=2, max_answer_len=1)] == [1, 1]
    assert ask("What?", "A the river and town.").answer
    assert not ask("What?", "A the river and town.", handle_impossible_answer=True).answer


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(SMALL | {"model": "other"}), "model: Extra inputs"),
        (json.dumps([SMALL, {"question": " "}]), "1.question"),
        (json.dumps([SMALL] * 1001), "at most 1000"),
        ('{"question": "\\ud800?", "context": "a"}', "question"),
        ("[" * 100_000, "body"),
    ],
    ids=range(5),
)
def test_a_bad_request_is_explained(server, content, cause):
    reply = server.post("/v1/ask", content=content, headers={"Content-Type": "application/json"})
    assert reply.status_code in {400, 422}
    assert cause in reply.json()["error"]


def test_a_large_body_is_refused_before_it_is_read(server):
    chunk = b"f4240\r\n" + b" " * 1_000_000 + b"\r\n"
    for head, body in (
        ("Content-Length: 3000000", b""),
        ("Transfer-Encoding: chunked", chunk * 2 + b"1\r\n \r\n"),
    ):
        with send_raw(server, head, body) as connection:
            assert connection.recv(12) == b"HTTP/1.1 413"


def test_huge_requests_neither_block_small_ones_nor_outlive_their_clients(server):
    body = json.dumps([HUGE | {"context": None}, HUGE]).encode()
    connections = [send_raw(server, f"Content-Length: {len(body)}", body) for _ in range(3)]
    wait_until(lambda: queued(server) == 48)
    refused = server.post("/v1/ask", json=HUGE)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
    assert server.post("/v1/ask", json=SMALL).json()["text"] == "harbour"
    assert queued(server) == 48
    for connection in connections:
        connection.close()
    wait_until(lambda: queued(server) == 0)
    assert 'status="499"} 3' in server.get("/metrics").text


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Host": "other.example"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused(server, headers):
    assert server.post("/v1/ask", json=SMALL, headers=headers).status_code == 403
    assert server.get("/metrics", headers=headers).status_code == 403


def test_a_token_and_a_graceful_end(trained, cli):
    assert "token is required" in cli("serve", "--host", "0.0.0.0", code=2).stderr
    with running("serve", "-m", trained(), QUOTH_TOKEN="secret") as server:
        assert server.get("/health").status_code == 200
        for wrong in ({}, {"Authorization": "Bearer other"}):
            assert server.post("/v1/ask", json=SMALL, headers=wrong).status_code == 401
        server.headers["Authorization"] = "Bearer secret"
        assert "Send a context" in server.post("/v1/ask", json={"question": "What?"}).text
        with ThreadPoolExecutor(1) as pool:
            accepted = pool.submit(server.post, "/v1/ask", json=HUGE | {"context": LONG[:200_000]})
            wait_until(lambda: queued(server) > 0)
            server.process.send_signal(signal.SIGTERM)
            answer = accepted.result().json()
        assert answer["windows_read"] == answer["windows_total"]
        server.process.wait(30)
        with pytest.raises(httpx.TransportError):
            server.get("/health")


def fuzz(server, folder):
    checks = "--checks=not_a_server_error,response_schema_conformance"
    options = (
        "--max-examples=20",
        "--seed=0",
        "--phases=coverage,fuzzing",
        "--generation-database=none",
    )
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/openapi.json",
        checks,
        *options,
    ]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert re.search(r"\d+ generated", result.stdout)


def test_schemathesis_finds_no_server_error(server, annotation, tmp_path):
    fuzz(server, tmp_path)
    with running(*annotation) as annotating:
        fuzz(annotating, tmp_path)
