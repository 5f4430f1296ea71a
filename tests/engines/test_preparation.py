"""The cache of prepared models, and the choice of precision."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from safetensors.numpy import load_file, save_file

from quoth import QuothWarning, Reader, prepare

AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2"}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "prepared"


def entries(cache):
    return sorted(path for path in cache.iterdir() if path.is_dir())


def ask(folder):
    return Reader(folder).ask("Who built the dam?", "The dam was built by Ada in 1962.").candidates


def test_keyed_by_weights_and_not_by_path(tiny, cache, tmp_path):
    copy = shutil.copytree(tiny(), tmp_path / "copy")
    assert ask(tiny()) == ask(copy)
    assert len(entries(cache)) == 1
    weights = load_file(copy / "model.safetensors")
    save_file(
        weights | {"qa_outputs.weight": -weights["qa_outputs.weight"]}, copy / "model.safetensors"
    )
    assert ask(tiny()) != ask(copy)


@pytest.mark.parametrize("name", ["graph-0.bin", "graph-0.xml", "words.npy", "prepared.json"])
def test_a_corrupt_entry_is_made_again(tiny, cache, name):
    expected = ask(tiny())
    path = entries(cache)[0] / name
    content = path.read_bytes()
    path.write_bytes(content[:-50] + bytes(50))
    assert ask(tiny()) == expected


def test_the_oldest_entries_go_past_the_limit(tiny, cache, monkeypatch):
    pairs = [("Who built the dam?", "The dam was built by Ada in 1962.")] * 8
    (theirs := cache / "notes" / "checksum").parent.mkdir(parents=True)
    theirs.write_text("not Quoth's")
    expected, idle = Reader(tiny()).ask_many(pairs), Reader(tiny())
    [oldest] = set(entries(cache)) - {theirs.parent}
    ask(tiny("roberta"))
    size = sum(path.stat().st_size for path in cache.glob("*/*"))
    monkeypatch.setenv("QUOTH_CACHE_GIGABYTES", str(1.3 * size / 1e9))
    ask(tiny("roberta", initializer_range=0.05))
    assert len(entries(cache)) == 3
    assert theirs.exists()
    assert not oldest.exists()
    assert idle.ask_many(pairs) == expected  # it compiles only now


def test_an_unwritable_cache_still_answers(tiny, cache):
    expected = ask(tiny())
    shutil.rmtree(cache)
    cache.write_text("a file in the way, which stops even root")
    with pytest.warns(QuothWarning, match="quoth prepare"):
        assert ask(tiny()) == expected


def test_after_prepare_nothing_is_written(tiny, cache):
    prepare(tiny())
    before = {path: path.stat().st_mtime_ns for path in [cache, *cache.rglob("*")]}
    ask(tiny())
    assert before == {path: path.stat().st_mtime_ns for path in [cache, *cache.rglob("*")]}


def test_processes_prepare_one_model_at_once(tiny, cache, cli):
    folder = tiny()
    with ThreadPoolExecutor(3) as pool:
        results = list(
            pool.map(lambda _: cli("ask", "Who?", "-", "-m", folder, stdin="Ada did."), range(3))
        )
    assert len({result.stdout for result in results}) == 1
    assert len(entries(cache)) == 1


def test_a_cache_from_another_kind_of_cpu_is_not_reused(tiny, cache, cli):
    from quoth.engines.quantization import weight_limit

    if weight_limit() != 127 or os.uname().machine != "x86_64":
        pytest.skip("needs an x86 CPU with more than AVX2")
    prepare(tiny())
    cli("prepare", "-m", tiny(), env=AVX2)
    assert len(entries(cache)) == 2


def test_int8_is_refused_when_it_changes_the_answers(tiny, cache):
    assert prepare(tiny())["precision"] == "int8"
    fragile = tiny(initializer_range=3.0)
    assert prepare(fragile)["precision"] != "int8"
    measured = [json.loads((e / "prepared.json").read_text()) for e in entries(cache)]
    assert max(entry["divergence_from_float32"]["int8"] for entry in measured) > 0.03


def test_uses_only_the_cores_that_it_is_given(tiny):
    program = f"""
import os, threading
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import quoth
reader = quoth.Reader({str(tiny())!r})
old = set(threading.enumerate())
reader.ask_many([("Who?", "Ada did.")] * 50)
print(len(set(threading.enumerate()) - old))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "1"
