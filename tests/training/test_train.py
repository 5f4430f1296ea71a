import json
import os
import signal
import subprocess
import sys

import pytest
import torch
import transformers
from safetensors.torch import load_file

from quoth import InputError, QuothError, QuothWarning, Reader, evaluate
from quoth.training import Stage, train
from quoth.training.attention import CPU_ATTENTION
from tests.puzzles import QUICK, puzzles


def flags(settings):
    return [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]


def weights(folder):
    return torch.cat(
        [t.flatten() for _, t in sorted(load_file(folder / "model.safetensors").items())]
    )


def metrics(folder):
    return list(map(json.loads, (folder / "metrics.jsonl").read_text().splitlines()))


def test_learns_to_answer_and_to_abstain(base, tmp_path):
    output = tmp_path / "reader"
    [run] = train(puzzles(200, length=80), output, model=base, **QUICK | {"steps": 120})["runs"]
    assert run["before"]["f1"] < 50 < 90 < run["after"]["f1"]
    scores = evaluate(puzzles(60, seed=1, length=400), reader=Reader(output))
    assert min(scores["HasAns_f1"], scores["NoAns_f1"]) > 85

    example = puzzles(1, unanswerable=0, seed=2)[0]
    tokens = transformers.AutoTokenizer.from_pretrained(output)(
        example.question, example.context, return_tensors="pt"
    )
    logits = transformers.AutoModelForQuestionAnswering.from_pretrained(output)(
        **tokens
    ).start_logits
    assert tokens.token_to_chars(int(logits.argmax())).start == example.answers[0].start
    card = (output / "README.md").read_text()
    assert f"| after | {run['after']['f1']:.1f} |" in card
    assert str(base.parent) not in card + (output / "quoth.json").read_text()


def test_a_reader_still_answers_where_silence_would_score_best(base, tmp_path):
    examples = puzzles(400, unanswerable=0)
    mostly_unanswered = [e._replace(answers=()) if n % 3 else e for n, e in enumerate(examples)]
    train(mostly_unanswered, tmp_path, model=base, validation_share=0.3, **QUICK)
    assert evaluate(puzzles(60, unanswerable=0, seed=1), reader=Reader(tmp_path))["f1"] > 40


@pytest.mark.parametrize(
    "architecture", ["roberta", "distilbert", "electra", "deberta-v2", "big_bird"]
)
def test_other_architectures(tiny, tmp_path, architecture):
    folder = tiny(architecture, head=False, initializer_range=0.05)
    [run] = train(puzzles(60), tmp_path, model=folder, **QUICK | {"steps": 25, "validations": 1})[
        "runs"
    ]
    assert run["after"]["loss"] < 0.9 * run["before"]["loss"]
    assert Reader(tmp_path).ask("What is it?", "the harbour").candidates


def test_the_cpus_attention_equals_transformers_own(tiny):
    ids = torch.randint(5, 500, (2, 16))
    mask = torch.tensor([[1] * 16, [1] * 9 + [0] * 7])
    ours, theirs = (
        transformers.AutoModel.from_pretrained(tiny(), attn_implementation=name)(ids, mask)[0]
        for name in (CPU_ATTENTION, "eager")
    )
    torch.testing.assert_close(ours, theirs)


def test_stages_folds_and_synthetic_unanswerables(base, tmp_path):
    target = puzzles(45, unanswerable=0, seed=1)
    stages = [Stage([puzzles(100)], changes={"steps": 60})]
    result = train(
        target,
        tmp_path,
        model=base,
        stages=stages,
        folds=3,
        **QUICK | {"steps": 4, "learning_rate": 1e-3},
    )
    assert [run["name"] for run in result["runs"]] == ["stage-1", "fold-1", "fold-2", "fold-3"]
    first, fold = result["runs"][:2]
    assert (first["steps_taken"], first["data"]["training"]["synthetic"]) == (60, 0)
    assert fold["data"]["training"] == {"questions": 30, "unanswerable": 3, "synthetic": 3}
    assert fold["before"]["loss"] < first["before"]["loss"]
    rows = list(map(json.loads, (tmp_path / "out_of_fold.jsonl").read_text().splitlines()))
    assert sorted(row["id"] for row in rows) == sorted(example.id for example in target)
    assert result["out_of_fold"]["total"] == 45


def test_stops_early_and_keeps_the_best(base, tmp_path):
    # Validation says that nothing has an answer, so its loss rises as the model learns.
    contrary = [example._replace(answers=()) for example in puzzles(20, unanswerable=0, seed=1)]
    options = QUICK | {"steps": 200, "validations": 40, "patience": 2, "select_by": "loss"}
    [run] = train(puzzles(100), tmp_path / "a", model=base, validation=contrary, **options)["runs"]
    assert run["steps_taken"] == run["best_step"] + 10 < 200
    losses = [row["validation_loss"] for row in metrics(tmp_path / "a") if row.get("validation")]
    assert run["after"]["loss"] == min(losses)
    [again] = train(
        puzzles(100), tmp_path / "b", model=tmp_path / "a", validation=contrary, steps=1
    )["runs"]
    assert again["before"]["loss"] == pytest.approx(run["after"]["loss"])


def test_a_time_limit_fixes_the_steps_once(base, tmp_path):
    [run] = train(puzzles(100), tmp_path, model=base, steps=10**6, time_limit=3, patience=0)["runs"]
    planned = {row["steps"] for row in metrics(tmp_path) if "steps" in row}
    assert planned == {run["steps_taken"]}
    assert run["steps_taken"] < 10**4


def test_a_short_run_validates_on_a_sample_unless_the_data_is_named(base, tmp_path):
    def validated(folder, **options):
        [run] = train(puzzles(600), tmp_path / folder, model=base, steps=1, **options)["runs"]
        return run["data"]["validation"]["questions"]

    assert validated("held out", validation_share=0.5) == 200
    assert validated("named", validation=puzzles(210, seed=1)) == 210


def test_shared_contexts_are_reported(base, tmp_path):
    with pytest.warns(QuothWarning, match="5 validation questions have a context"):
        result = train(puzzles(30), tmp_path, model=base, validation=puzzles(5), steps=1)
    assert result["shared_contexts"] == 5


def test_mistakes_overwrite_nothing(base, tmp_path):
    def attempt(examples, folder, **options):
        return train(examples, tmp_path / folder, model=base, **{"steps": 2} | options)

    with pytest.raises(InputError, match="has no answers"):
        attempt([example._replace(answers=None) for example in puzzles(9)], "a")
    with pytest.raises(InputError, match="no questions"):
        attempt([], "a")
    with pytest.raises(InputError, match="Unknown setting 'epoks'"):
        attempt(puzzles(9), "a", epoks=1)
    assert os.listdir(tmp_path) == []
    with pytest.raises(QuothError, match="not finite"):
        attempt(puzzles(30), "diverged", learning_rate=1e30, steps=8)
    assert not (tmp_path / "diverged" / "model.safetensors").exists()

    first = attempt(puzzles(30), "done")
    stamp = (tmp_path / "done" / "model.safetensors").stat().st_mtime_ns
    assert attempt(puzzles(30), "done") == first
    with pytest.raises(InputError, match="other data, settings or model"):
        attempt(puzzles(31), "done")
    with pytest.raises(InputError, match="already holds something else"):
        attempt(puzzles(30), ".")
    assert (tmp_path / "done" / "model.safetensors").stat().st_mtime_ns == stamp


# Kills the command just before its Nth rename, which is in the middle of some save.
KILLED_WHILE_SAVING = """
import os, signal, sys
from quoth.cli import main
left = int(sys.argv.pop(1))
def watch(event, arguments):
    global left
    if event == "os.rename" and "reader" in str(arguments[1]) and not (left := left - 1):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
main()
"""


def test_killed_again_and_again_it_ends_with_the_same_weights(base, data, tmp_path):
    settings = QUICK | {
        "steps": 12,
        "dropout": 0.1,
        "sam_rho": 0.05,
        "crop": 0.5,
        "cutout": 0.1,
        "validations": 3,
    }
    arguments = ["train", data, "-m", base, "--device", "cpu", *flags(settings)]
    arguments += ["--stage", f"{data} steps=3 validations=1"]

    def run(folder, renames):
        program = [sys.executable, "-c", KILLED_WHILE_SAVING, str(renames)]
        return subprocess.run([*program, *arguments, "-o", tmp_path / folder]).returncode

    assert run("whole", 0) == 0
    assert [run("reader", renames) for renames in (9, 3, 8, 0)] == [-signal.SIGKILL] * 3 + [0]
    assert torch.equal(weights(tmp_path / "reader"), weights(tmp_path / "whole"))
    assert sorted(os.listdir(tmp_path / "reader")) == sorted(os.listdir(tmp_path / "whole"))


def test_two_processes_match_one(base, data, tmp_path):
    settings = QUICK | {"steps": 10, "batch_size": 7, "micro_batch_size": 3, "sam_rho": 0.05}
    settings |= {"precision": "float32", "dropout": 0, "adam_epsilon": 1e-4, "validations": 2}
    stages = [Stage([data], changes={"steps": 2})]
    _, alone = train(data, tmp_path / "one", model=base, stages=stages, device="cpu", **settings)[
        "runs"
    ]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    torchrun += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    command = [
        "-m",
        "quoth",
        "train",
        data,
        "-m",
        base,
        "-o",
        tmp_path / "two",
        "--device",
        "cpu",
        "--json",
    ]
    command += ["--stage", f"{data} steps=2"]
    output = subprocess.check_output(
        [sys.executable, *torchrun, "--no-python", sys.executable, *command, *flags(settings)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        timeout=200,
    )
    _, together = json.loads(output)["runs"]
    assert together["device"] == "cpu x 2"
    assert together["after"] == pytest.approx(alone["after"], abs=1e-3)
    torch.testing.assert_close(
        weights(tmp_path / "two"), weights(tmp_path / "one"), atol=1e-4, rtol=0
    )


def test_metrics_reach_a_tracker(base, data, tmp_path):
    train(data, tmp_path / "a", model=base, steps=2, trackers=["tensorboard"])
    [events] = (tmp_path / "a").rglob("events.out.*")
    assert b"stage-1/validation_f1" in events.read_bytes()
    with pytest.raises(InputError, match="'abacus' is not installed"):
        train(data, tmp_path / "b", model=base, trackers=["abacus"])
