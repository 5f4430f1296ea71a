import json
import math
import random
import subprocess
import sys

import pytest
import regex
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from quoth import InputError, Reader, evaluate
from quoth.data.texts import read_texts
from quoth.pretraining import extend, pretrain
from quoth.pretraining.recurring import find_stop_words, recurring_spans
from quoth.training import loop, train
from tests.puzzles import FILLER, QUICK, prose_puzzles
from tests.tiny import PASSAGES, VOCABULARY_SIZE

SHORT = {"max_position_embeddings": 66}
FAST = {"learning_rate": 5e-3, "length": 48, "batch_size": 8, "precision": "float32"}


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    """Each line has two rare words that recur, each always after a cue of its own."""
    generator = random.Random(0)
    rare = sorted(set(regex.findall(r"\b[a-z]{6,}\b", PASSAGES[0]["text"] + PASSAGES[1]["text"])))
    lines = []
    for _ in range(300):
        first, second = generator.sample(rare, 2)
        pieces = [f"the {first}", f"of {second}"] * 2 + generator.choices(FILLER[4:], k=16)
        generator.shuffle(pieces)
        lines.append(json.dumps({"text": " ".join(pieces) + "."}))
    (path := tmp_path_factory.mktemp("text") / "text.jsonl").write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def verse(tmp_path_factory):
    """Word frequencies alone do not predict it, and its neighbours do."""
    runs = [f"{word} " * 60 for word in random.Random(0).choices(FILLER[4:], k=200)]
    (path := tmp_path_factory.mktemp("verse") / "verse.txt").write_text("".join(runs))
    return path


def run(kind, folder, *texts):
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(
        *texts, return_tensors="pt", return_token_type_ids=True
    )
    with torch.no_grad():
        return kind.from_pretrained(folder)(**inputs)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
def test_an_extended_reader_gives_the_originals_logits(tiny, tmp_path, architecture):
    original, pair = tiny(architecture), ("Who?", PASSAGES[0]["text"][:200])
    assert extend(original, tmp_path, length=1024)["head"] == "question answering"
    ours, theirs = (
        run(transformers.AutoModelForQuestionAnswering, f, *pair) for f in (tmp_path, original)
    )
    for name in ("start_logits", "end_logits"):
        torch.testing.assert_close(ours[name], theirs[name], atol=1e-3, rtol=0)
    answers = [
        Reader(f, precision="float32").ask(*pair).candidates[0] for f in (tmp_path, original)
    ]
    assert answers[0].text == answers[1].text


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta"])
def test_an_extended_encoder_keeps_its_masked_lm_head(tiny, tmp_path, text, architecture):
    pretrain(
        text, tmp_path / "base", model=tiny(architecture, head=False, **SHORT), steps=2, **FAST
    )
    extend(tmp_path / "base", tmp_path / "long", length=128, block_size=8)
    ours, theirs = (
        run(transformers.AutoModelForMaskedLM, tmp_path / f, "the river").logits
        for f in ("long", "base")
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)


def test_an_extended_reader_pretrains_trains_and_abstains(tiny, tmp_path, verse):
    extend(
        tiny("roberta", initializer_range=0.05, **SHORT),
        tmp_path / "long",
        length=128,
        block_size=8,
    )
    result = pretrain(
        verse, tmp_path / "mlm", model=tmp_path / "long", steps=70, **FAST | {"length": None}
    )
    assert result["length"] == 128
    assert result["after"]["loss"] < result["before"]["loss"] - 0.2
    assert Reader(tmp_path / "mlm").describe()[0]["windows"]["length"] == 128
    long = [e._replace(context=e.context + " A the river." * 20) for e in prose_puzzles(230)]
    settings = {"learning_rate": 3e-3, "steps": 80, "validations": 1, "precision": "float32"}
    train(long[:200], tmp_path / "reader", model=tmp_path / "mlm", **settings)
    scores = evaluate(long[200:], reader=Reader(tmp_path / "reader"))
    assert min(scores["HasAns_f1"], scores["NoAns_f1"]) > 80


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert"])
def test_a_new_masked_lm_head_starts_from_word_frequencies(tiny, tmp_path, text, architecture):
    result = pretrain(text, tmp_path / "first", model=tiny(architecture), steps=2, **FAST)
    assert result["before"]["loss"] < math.log(VOCABULARY_SIZE) - 2
    again = pretrain(text, tmp_path / "second", model=tmp_path / "first", steps=1, **FAST)
    assert again["before"] == pytest.approx(result["after"])


def test_an_extended_reader_works_in_bfloat16(tiny, tmp_path, verse):
    extend(tiny("roberta", **SHORT), long := tmp_path / "long", length=128, block_size=8)
    settings = FAST | {"length": None, "precision": "bfloat16", "steps": 15}
    result = pretrain(verse, tmp_path / "mlm", model=long, **settings)
    assert result["after"]["loss"] < result["before"]["loss"]
    rounded, exact = (
        Reader(long, precision=precision).ask("Who?", PASSAGES[0]["text"], top_k=5).candidates
        for precision in ("bfloat16", "float32")
    )
    assert exact[0].text in [candidate.text for candidate in rounded]


def test_an_extended_readers_memory_grows_linearly(tiny, tmp_path):
    extend(tiny(), tmp_path, length=4096)

    def largest_allocation(length):
        reader = Reader(tmp_path, window_length=length)
        with torch.profiler.profile(profile_memory=True) as profile:
            reader.ask("Who?", "the river " * 4096)
        return max(event.self_cpu_memory_usage for event in profile.events())

    # 4 for a tensor over all blocks, 5 for one without the four outer blocks, 16 if quadratic.
    assert 3 < largest_allocation(4096) / largest_allocation(1024) < 6


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta"])
def test_splinter_learns_to_select_and_then_to_read(tiny, tmp_path, text, architecture):
    base = tiny(architecture, head=False, initializer_range=0.05)
    result = pretrain(
        text, tmp_path / "splinter", model=base, objective="splinter", steps=60, **FAST
    )
    assert result["after"]["accuracy"] > 5 * result["after"]["chance"]
    train(
        prose_puzzles(200), tmp_path / "reader", model=tmp_path / "splinter", **QUICK, validations=1
    )
    scores = evaluate(prose_puzzles(40, seed=1), reader=Reader(tmp_path / "reader"))
    assert min(scores["HasAns_exact"], scores["NoAns_exact"]) > 80
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "reader")
    pair = next(e[1:3] for e in prose_puzzles(9, seed=1) if "harbour" in e.context)
    inputs = tokenizer(*pair)
    assert inputs.tokens().count("[QUESTION]") == 1
    output = run(transformers.AutoModelForQuestionAnswering, tmp_path / "reader", *pair)
    assert "harbour" in inputs.tokens()[output.start_logits.argmax()]


@pytest.mark.parametrize("objective", ["mlm", "splinter"])
def test_an_interrupted_run_ends_with_the_same_weights(
    tiny, tmp_path, text, monkeypatch, objective
):
    options = FAST | {"model": tiny(head=False), "objective": objective, "steps": 8}
    pretrain(text, tmp_path / "whole", **options)
    step = loop.Loop._step

    def fail_midway(self, number, rate):
        if number == 5:
            raise KeyboardInterrupt
        return step(self, number, rate)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(loop.Loop, "_step", fail_midway)
        pretrain(text, tmp_path / "resumed", **options)
    pretrain(text, tmp_path / "resumed", **options)
    whole, resumed = (
        load_file(tmp_path / name / "model.safetensors") for name in ("whole", "resumed")
    )
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


@pytest.mark.parametrize("objective", ["mlm", "splinter"])
def test_two_processes_match_one(tiny, tmp_path, text, objective):
    options = FAST | {"model": tiny(head=False), "objective": objective, "steps": 4}
    alone = pretrain(text, tmp_path / "one", **options)
    flags = [
        f"--{name.replace('_', '-')}={value}"
        for name, value in options.items()
        if name != "precision"
    ]
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    command = [
        "-m",
        "quoth",
        "pretrain",
        text,
        "-o",
        tmp_path / "two",
        "--set=precision=float32",
        "--device=cpu",
        "--json",
    ]
    output = subprocess.run(
        [sys.executable, *launcher, *command, *flags], check=True, stdout=subprocess.PIPE
    ).stdout
    assert json.loads(output)["after"]["loss"] == pytest.approx(alone["after"]["loss"], abs=1e-3)


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        ("The Old Mill and the old mill, and the end.", [["Old Mill", "old mill"]]),
        ("花子は京都に住む。京都は古い", [["京都", "京都"]]),
        ("किताब कल की किताब कुल", [["किताब", "किताब"]]),
    ],
)
def test_recurring_spans(passage, expected):
    stop_words = find_stop_words([f"the {n} and は" for n in range(20)])
    groups = recurring_spans(passage, stop_words)
    assert [[passage[slice(*place)] for place in group] for group in groups] == expected


@given(st.text("ab 京都कि\u200d.", max_size=40))
def test_recurring_spans_never_overlap_or_cut_a_character(passage):
    edges = [edge for place in sorted(sum(recurring_spans(passage, set()), [])) for edge in place]  # noqa: RUF017
    assert edges == sorted(edges)
    assert set(edges) <= {edge for match in regex.finditer(r"\X", passage) for edge in match.span()}


def test_text_comes_from_documents_tables_and_hub_data_sets(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/train.jsonl").write_text('{"Text": "one"}\n{"Text": "one"}\n{"Text": "two"}')
    (tmp_path / "set.csv").write_text("Notes\n\nid;story\n1;one\n\n2;two")
    (tmp_path / "one.md").write_text("one")
    assert list(read_texts(str(tmp_path / "one.md"))) == ["one"]
    assert list(read_texts(f"hf:{tmp_path / 'set'}")) == ["one", "two"]
    assert list(read_texts(str(tmp_path / "set.csv"), "story")) == ["one", "two"]
    with pytest.raises(InputError, match="--text-column"):
        list(read_texts(str(tmp_path / "set.csv")))


def test_impossible_jobs_fail_before_any_work(tiny, tmp_path, text):
    (tmp_path / "empty.jsonl").write_text('{"text": " "}')
    output = tmp_path / "out"
    jobs = {
        "starts from one of": lambda: extend(tiny("distilbert"), output, length=1024),
        "multiple of the block size": lambda: extend(tiny(), output, length=1000),
        "above 704": lambda: extend(tiny(), output, length=512),
        "from 32 to 514": lambda: pretrain(text, output, model=tiny(), length=1024),
        "Splinter pre-training": lambda: pretrain(
            text, output, model=tiny("electra"), objective="splinter"
        ),
        "too little text": lambda: pretrain(tmp_path / "empty.jsonl", output, model=tiny()),
    }
    for message, job in jobs.items():
        with pytest.raises(InputError, match=message):
            job()
        assert not output.exists()
