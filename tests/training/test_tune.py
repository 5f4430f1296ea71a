import glob
import json
import os
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import optuna
import pytest
import torch

from quoth import InputError, QuothWarning, Reader
from quoth.training import tune
from quoth.training.optimizer import Optimizer
from tests.puzzles import puzzles
from tests.training.test_train import flags

QUICK = {"steps": 4, "validations": 2}


def trial_folders(output):
    return sorted(path.name for path in (output / "trials").glob("trial-*"))


def test_a_study_resumes_and_keeps_only_the_best(base, data, tmp_path):
    output = tmp_path / "study"
    options = {"model": base, "preset": "phase-one", "search": ["sam", "windows"], **QUICK}
    first = tune(data, output, trials=2, **options)
    second = tune(data, output, trials=3, **options)
    assert second["trials"][:2] == first["trials"]
    best = second["best"]
    assert best["f1"] == max(trial["f1"] for trial in second["trials"])
    searched = {"learning_rate", "batch_size", "warmup", "weight_decay", "adam_epsilon"}
    assert best["settings"].keys() == searched | {"sam_rho", "window_length", "overlap"}
    assert trial_folders(output) == [f"trial-{best['number']}"]
    assert Reader(output).describe()[0]["windows"]["length"] == best["settings"]["window_length"]
    with pytest.raises(InputError, match="other data, settings or model"):
        tune(data, output, model=base, **QUICK)


def test_short_trials_validate_on_a_sample_unless_the_study_began_without(base, tmp_path):
    def validated(trials):
        options = {"steps": 1, "validation_share": 0.5, "trials": trials, "keep": trials}
        tune(puzzles(600), tmp_path, model=base, **options)
        manifest = tmp_path / f"trials/trial-{trials - 1}/reader/quoth.json"
        [stage] = json.loads(manifest.read_text())["provenance"]["stages"]
        return stage["data"]["validation"]["questions"]

    def mark(version):
        study = optuna.load_study(study_name="quoth", storage=f"sqlite:///{tmp_path}/study.db")
        study.set_user_attr("quoth", study.user_attrs["quoth"] | {"format_version": version})

    assert validated(1) == 200
    mark(1)
    assert validated(2) > 280
    mark(99)
    with pytest.raises(InputError, match="later Quoth"):
        validated(3)


def test_bad_trials_end_alone_and_an_interrupted_one_carries_on(base, data, tmp_path, monkeypatch):
    step, optimizers, steps = Optimizer.step, [], []

    def eventful_step(self, batch, learning_rate, seed):
        if self not in optimizers:
            optimizers.append(self)
        run = len(optimizers) - 1
        steps.append(run)
        if run == 0:
            torch.empty(2**60, dtype=torch.uint8)
        if run == 2 and steps.count(2) == 45:
            raise KeyboardInterrupt
        return step(self, batch, {1: 1e30, 6: 0.0}.get(run, 1e-2), seed)

    monkeypatch.setattr(Optimizer, "step", eventful_step)
    options = {"model": base, "trials": 6, "steps": 60, "validations": 2, "batch_size": 8}
    with (
        pytest.warns(QuothWarning, match="Trial 0 failed.*allocate"),
        pytest.raises(KeyboardInterrupt),
    ):
        tune(data, tmp_path / "study", **options)
    trials = tune(data, tmp_path / "study", **options)["trials"]
    assert [trial["state"] for trial in trials] == ["fail"] * 2 + ["complete"] * 3 + ["pruned"]
    assert steps.count(3) == 30


@pytest.fixture
def postgres():
    places = [shutil.which("initdb"), *glob.glob("/usr/lib/postgresql/*/bin/initdb")]
    if not (initdb := next(filter(None, places), None)):
        assert not os.environ.get("CI"), "CI must install PostgreSQL"
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            path = os.path.join(os.path.dirname(os.path.realpath(initdb)), program)
            subprocess.run(
                [path, "-D", f"{folder}/db", *arguments], user=user, cwd=folder, check=True
            )

        run("initdb", "-U", "quoth", "-A", "trust", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "-l", f"{folder}/log", "start")
        yield f"postgresql://quoth:hunter2@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


def test_two_workers_share_a_study_in_postgresql(base, data, tmp_path, postgres, cli):
    def work(name):
        arguments = ["tune", data, "-m", base, "-o", tmp_path / name, "--storage", postgres]
        return cli(
            *arguments,
            "--trials",
            10,
            "--json",
            *flags({"steps": 40}),
            env={"OMP_NUM_THREADS": "1"},
        )

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(work, "ab"))
    logs = [(tmp_path / name / "metrics.jsonl").read_text().splitlines() for name in "ab"]
    done_by_a, done_by_b = ({json.loads(line)["run"] for line in log} for log in logs)
    assert done_by_a.isdisjoint(done_by_b)
    assert len(done_by_a | done_by_b) >= 10 > min(len(done_by_a), len(done_by_b)) > 0
    trials = max(
        (json.loads(result.stdout)["trials"] for result in results),
        key=lambda rows: sum(r["f1"] is not None for r in rows),
    )
    assert len({trial["settings"]["learning_rate"] for trial in trials}) == len(trials)
    with pytest.raises(InputError, match="other data or settings"):
        tune(data, tmp_path / "c", model=base, storage=postgres, steps=1)
    with pytest.raises(InputError, match="Cannot open") as caught:
        tune(data, tmp_path / "d", model=base, storage=postgres + "_absent", steps=1)
    assert "hunter2" not in str(caught.value)
