"""`tune`: an Optuna study of training settings, which workers can share and resume."""

import gc
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
import torch
from filelock import FileLock, Timeout
from optuna.trial import FrozenTrial, TrialState

from quoth.corpus.provenance import as_sources
from quoth.data import Data
from quoth.engines.hub import weight_files
from quoth.errors import InputError, QuothError, warn
from quoth.files import StrPath, digest
from quoth.reader.manifest import MANIFEST, Manifest
from quoth.training.hardware import Hardware
from quoth.training.loop import Log
from quoth.training.material import make_ready, read_labelled, shared_contexts
from quoth.training.optimizer import DivergedError
from quoth.training.runs import find_base, narrate
from quoth.training.settings import TrainSettings
from quoth.training.spaces import PRESETS, search_space
from quoth.training.stage import run_stage
from quoth.training.workspace import claim, metrics_log, publish

_FORMAT_VERSION = 2


def tune(
    data: Data | Sequence[Data],
    output: StrPath,
    *,
    model: StrPath | None = None,
    revision: str | None = None,
    validation: Data | None = None,
    preset: str = "quick",
    search: Sequence[str] = (),
    trials: int | None = None,
    keep: int = 1,
    storage: str | None = None,
    study: str = "quoth",
    device: str | None = None,
    trackers: Sequence[str] = (),
    **options: Any,
) -> dict[str, Any]:
    """Search for the settings with the best validation F1. `output` ends as the best reader.

    `options` fix `TrainSettings` for every trial; `search` adds "sam" or "windows" to the preset.
    The same call resumes the study, or from another process, works on it side by side.
    """
    if preset not in PRESETS or keep < 1 or (trials is not None and trials < 1):
        raise InputError(f"Choose a preset from {', '.join(PRESETS)}, and trials and keep above 0")
    output = Path(output)
    settings = TrainSettings(select_by="f1" if preset == "quick" else "loss").updated(options)
    material = make_ready(read_labelled(as_sources(data)), validation, settings)
    shared_contexts(material.training, material.validation)
    base, hardware = find_base(model, revision, material.training), Hardware(device)
    if hardware.processes > 1:
        raise InputError("A tune worker is one process. Start one for each device, with --device")
    space = search_space(preset, search, base, options)
    job = digest(base.fingerprint, material.fingerprint, asdict(settings), preset, sorted(search))
    claim(output, digest(job, study))
    shared = _SharedStudy(output, storage, study, job, PRESETS[preset].random_trials)
    if shared.format_version > 1:  # all of a study's trials must be scored on the same questions
        material = material.fit_to_steps(settings)

    def attempt(trial: optuna.Trial, folder: Path, log: Log) -> float:
        chosen = {name: _suggest(trial, name, values) for name, values in space.items()}
        tell = _with_pruning(trial, narrate(folder.name, log, hardware))
        run = base, material, settings.updated(chosen), folder
        reader = run_stage(*run, hardware=hardware, log=tell)
        return float(Manifest.load(reader).provenance["stages"][-1]["after"]["f1"])

    with metrics_log(output, trackers, hardware) as log:
        for trial, folder in shared.take_trials(trials or PRESETS[preset].trials, settings.seed):
            shared.settle(trial, lambda: attempt(trial, folder, log))  # noqa: B023
            shared.tidy(keep)
    return shared.finish(keep)


def _suggest(trial: optuna.Trial, name: str, values: Any) -> Any:
    if isinstance(values, optuna.distributions.CategoricalDistribution):
        return trial.suggest_categorical(name, values.choices)
    return trial.suggest_float(name, values.low, values.high, log=values.log)


def _with_pruning(trial: optuna.Trial, log: Log) -> Log:
    def watch(row: dict[str, Any]) -> None:
        log(row)
        # Trials differ in length, so they are compared at the same share of their steps.
        if "validation_f1" in row and 0 < row["step"] < row["steps"]:
            trial.report(row["validation_f1"], row["validation"])
            if trial.should_prune():
                raise optuna.TrialPruned

    return watch


class _SharedStudy:
    """A study in a database, and the folders that this machine holds for its trials."""

    def __init__(self, output: Path, url: str | None, name: str, job: str, random: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._output = output
        self._random_trials = random
        (output / "trials").mkdir(exist_ok=True)
        self._lock = FileLock(output / "trials" / ".lock")
        with self._lock:
            self._storage = _connect(url or f"sqlite:///{output.resolve() / 'study.db'}")
            self._study = optuna.create_study(
                storage=self._storage,
                study_name=name,
                direction="maximize",
                pruner=optuna.pruners.MedianPruner(n_startup_trials=min(5, random - 1)),
                load_if_exists=True,
            )
        new = {"format_version": _FORMAT_VERSION, "job": job}
        identity = self._study.user_attrs.get("quoth", new)
        self.format_version: int = identity["format_version"]
        if self.format_version > _FORMAT_VERSION:
            raise InputError(f"The study {name!r} was made by a later Quoth. Upgrade to resume it")
        if identity["job"] != job:
            raise InputError(f"The study {name!r} has other data or settings. Give --study NAME")
        self._study.set_user_attr("quoth", identity)

    def _folder(self, trial: FrozenTrial | optuna.Trial) -> Path:
        return self._output / "trials" / f"trial-{trial.number}"

    def take_trials(self, total: int, seed: int) -> Iterator[tuple[optuna.Trial, Path]]:
        """Those that a kill left unfinished here, then new ones until there are enough."""
        while True:
            with self._lock:
                taken = self._adopt_orphan() or self._start_new(total)
            if not taken:
                return
            trial, ownership = taken
            # Seeded by number, or workers with one seed would try the same settings.
            self._study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=self._random_trials, seed=(seed * 10_000 + trial.number) % 2**32
            )
            try:
                yield trial, self._folder(trial)
            finally:
                ownership.release()

    def _own(self, trial: FrozenTrial | optuna.Trial) -> Any:
        ownership = FileLock(self._folder(trial) / ".lock", blocking=False)
        ownership.acquire()
        return ownership

    def _adopt_orphan(self) -> tuple[optuna.Trial, Any] | None:
        study_id = self._storage.get_study_id_from_name(self._study.study_name)
        for running in self._study.get_trials(states=[TrialState.RUNNING]):
            if self._folder(running).exists():
                try:
                    ownership = self._own(running)
                except Timeout:
                    continue
                id_ = self._storage.get_trial_id_from_study_id_trial_number(
                    study_id, running.number
                )
                return optuna.Trial(self._study, id_), ownership
        return None

    def _start_new(self, total: int) -> tuple[optuna.Trial, Any] | None:
        if len(self._study.trials) >= total:
            return None
        trial = self._study.ask()
        shutil.rmtree(self._folder(trial), ignore_errors=True)  # from a study since deleted
        self._folder(trial).mkdir()
        return trial, self._own(trial)

    def settle(self, trial: optuna.Trial, attempt: Callable[[], float]) -> None:
        value, state = None, TrialState.FAIL
        try:
            value, state = attempt(), TrialState.COMPLETE
        except optuna.TrialPruned:
            state = TrialState.PRUNED
        except (DivergedError, MemoryError, RuntimeError) as error:
            # On a CPU, torch reports a failed allocation as a plain RuntimeError.
            if type(error) is RuntimeError and "allocate memory" not in str(error):
                raise
            reason = str(error).partition("\n")[0] or "out of memory"
            trial.set_user_attr("failure", reason)
            warn(f"Trial {trial.number} failed: {reason}")
        with self._lock:
            self._study.tell(trial, value, state)
        gc.collect()
        torch.cuda.empty_cache()

    def _ranking(self) -> list[FrozenTrial]:
        complete = self._study.get_trials(states=[TrialState.COMPLETE])
        return sorted(complete, key=lambda trial: (-(trial.value or 0), trial.number))

    def tidy(self, keep: int) -> None:
        with self._lock:
            finished = [trial for trial in self._study.trials if trial.state.is_finished()]
            best = {trial.number for trial in self._ranking()[:keep]}
            for trial in finished:
                if trial.number not in best:
                    shutil.rmtree(self._folder(trial), ignore_errors=True)

    def finish(self, keep: int) -> dict[str, Any]:
        self.tidy(keep)
        with self._lock:
            rows, ranking = list(map(_describe, self._study.trials)), self._ranking()
            if ranking:
                self._publish(ranking[0])
        if not ranking and all(row["state"] != "running" for row in rows):
            raise QuothError(f"No trial finished. The last: {rows[-1]['failure'] or 'pruned'}")
        best = _describe(ranking[0]) if ranking else None
        return {"output": str(self._output), "best": best, "trials": rows}

    def _publish(self, best: FrozenTrial) -> None:
        reader, published = self._folder(best) / "reader", self._output / MANIFEST
        if not reader.exists():
            warn(f"The best reader is trial {best.number}'s, in another worker's output folder")
        elif not weight_files(self._output) or digest(published) != digest(reader / MANIFEST):
            for path in weight_files(self._output):  # or old weights would stand with new settings
                path.unlink()
            publish(reader, self._output)


def _describe(trial: FrozenTrial) -> dict[str, Any]:
    return {
        "number": trial.number,
        "state": trial.state.name.lower(),
        "f1": trial.value,
        "settings": trial.params,
        "failure": trial.user_attrs.get("failure"),
    }


def _connect(url: str, tries: int = 3) -> optuna.storages.RDBStorage:
    url = url.replace("postgresql://", "postgresql+psycopg://", 1)
    try:
        return optuna.storages.RDBStorage(url)
    except (sqlalchemy.exc.IntegrityError, sqlalchemy.exc.ProgrammingError, RuntimeError) as error:
        if tries == 1:
            raise InputError(f"Cannot set up the study's database: {error}") from error
        time.sleep(1)  # another machine's worker is creating the tables
        return _connect(url, tries - 1)
    except (sqlalchemy.exc.SQLAlchemyError, ImportError) as error:
        reason = str(getattr(error, "orig", "the URL or its driver is wrong"))  # never the password
        raise InputError(f"Cannot open the study's database: {reason}. Check --storage") from None
