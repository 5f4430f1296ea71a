"""`train`: stages one after another, and the last of them once or in folds."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from quoth.corpus.provenance import as_sources
from quoth.corpus.splitting import fold_pairs
from quoth.corpus.splitting import folds as make_folds
from quoth.corpus.statistics import main_language
from quoth.data import Data, Example
from quoth.data.sinks import write_jsonl
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.hub import DownloadError, find_model, weight_files
from quoth.errors import InputError, ModelError
from quoth.files import StrPath, digest
from quoth.reader import Reader, evaluate
from quoth.reader.batch import answer_examples, prediction_row
from quoth.reader.folders import OUT_OF_FOLD
from quoth.reader.manifest import MANIFEST, Manifest
from quoth.settings import load_settings
from quoth.training.hardware import Hardware
from quoth.training.joint_task import JointTask
from quoth.training.loop import Log
from quoth.training.material import Material, make_ready, read_labelled, shared_contexts
from quoth.training.reading_task import batch_size
from quoth.training.settings import Stage, TrainSettings
from quoth.training.stage import run_stage
from quoth.training.workspace import metrics_log, publish, workspace


class _Run(NamedTuple):
    name: str
    material: Material
    settings: TrainSettings

    def identity(self, hardware: Hardware) -> object:
        size = batch_size(self.settings, len(self.material.training), hardware)
        return self.material.fingerprint, asdict(self.settings), size

    def carry_out(self, base: Checkpoint, folder: Path, **options: Any) -> Path:
        material = self.material.fit_to_steps(self.settings)
        return run_stage(base, material, self.settings, folder, **options)


def train(
    data: Data | Sequence[Data],
    output: StrPath,
    *,
    model: StrPath | None = None,
    revision: str | None = None,
    validation: Data | None = None,
    stages: Sequence[Stage] = (),
    folds: int | None = None,
    device: str | None = None,
    trackers: Sequence[str] = (),
    **options: Any,
) -> dict[str, Any]:
    """Fine-tune a reader into the folder `output`, and return its validation scores.

    `options` are `TrainSettings`' fields. `stages` are trained first, in order. With `folds`,
    `output` gets a reader for each, and their predictions for the questions that they left out.
    Call it again after an interruption, and it resumes.
    """
    output, settings = Path(output), TrainSettings().updated(options)
    target = read_labelled(as_sources(data))
    parts = make_folds(target.training, folds, seed=settings.seed) if folds is not None else []
    earlier, last = _plan(stages, target, parts, validation, settings)
    runs = earlier + last
    base = find_base(model, revision, [e for run in runs for e in run.material.training])
    shared = _report_shared_contexts(earlier, last, parts)
    hardware = Hardware(device)
    job = digest(base.fingerprint, [run.identity(hardware) for run in runs])
    readers = [output / run.name for run in last] if parts else [output]
    with workspace(output, job, hardware) as work, metrics_log(output, trackers, hardware) as log:

        def carry_out(run: _Run, start: Checkpoint) -> Checkpoint:
            tell = narrate(run.name, log, hardware)
            folder = run.carry_out(start, work / run.name, hardware=hardware, log=tell)
            return Checkpoint(folder, str(folder))

        unfinished = [
            (r, folder) for r, folder in zip(last, readers, strict=True) if not weight_files(folder)
        ]
        for run in earlier if unfinished else ():
            base = carry_out(run, base)
        for run, folder in unfinished:
            trained = carry_out(run, base).folder
            hardware.on_main(lambda: publish(trained, folder))  # noqa: B023
        out_of_fold = hardware.on_main(lambda: _predict_folds(readers, parts, output, device))

    histories = [Manifest.load(folder).provenance["stages"] for folder in readers]
    records = histories[0][-1 - len(earlier) : -1] + [history[-1] for history in histories]
    return {
        "output": str(output),
        "runs": [{"name": run.name} | record for run, record in zip(runs, records, strict=True)],
        "out_of_fold": out_of_fold,
        "shared_contexts": shared,
    }


def _report_shared_contexts(
    earlier: list[_Run], last: list[_Run], parts: list[list[Example]]
) -> int:
    """Count the held-out questions whose context was trained on, in their stage or one before."""
    count = 0
    seen: list[Example] = []
    for run in earlier:
        seen += run.material.training
        count += len(shared_contexts(seen, run.material.validation))
    for run, left_out in zip(last, parts or [[]], strict=True):
        count += len(
            shared_contexts(seen + run.material.training, run.material.validation + left_out)
        )
    return count


def _plan(
    stages: Sequence[Stage],
    target: Material,
    parts: list[list[Example]],
    validation: Data | None,
    settings: TrainSettings,
) -> tuple[list[_Run], list[_Run]]:
    """The earlier stages, and the runs of the last. They share the time limit by their sizes."""
    unlimited = replace(settings, time_limit=None)
    drafts = [
        _Run(f"stage-{n}", read_labelled(as_sources(stage.data)), unlimited.updated(stage.changes))
        for n, stage in enumerate(stages, start=1)
    ]
    drafts += [
        _Run(name.removesuffix("-train"), replace(target, training=rest), unlimited)
        for name, rest in fold_pairs(parts).items()
        if name.endswith("-train")
    ]
    if not parts:
        drafts.append(_Run(f"stage-{len(stages) + 1}", target, unlimited))
    if settings.time_limit:
        spare = settings.time_limit - sum(run.settings.time_limit or 0 for run in drafts)
        if spare <= 0:
            raise InputError("The earlier stages' own time limits use up the whole time limit")
        # By the square root, or a large general corpus would leave the target a few steps.
        sizes = [0 if r.settings.time_limit else len(r.material.training) ** 0.5 for r in drafts]
        drafts = [
            run._replace(settings=replace(run.settings, time_limit=spare * size / sum(sizes)))
            if size
            else run
            for run, size in zip(drafts, sizes, strict=True)
        ]
    validations = [stage.validation for stage in stages] + [validation] * max(1, len(parts))
    runs = [
        run._replace(material=make_ready(run.material, held_out, run.settings))
        for run, held_out in zip(drafts, validations, strict=True)
    ]
    return runs[: len(stages)], runs[len(stages) :]


def find_base(model: StrPath | None, revision: str | None, examples: list[Example]) -> Checkpoint:
    """The model that the user named, or else the default reader for the data's language."""
    name = str(model or load_settings().default_model(main_language(examples)))
    try:
        return Checkpoint(find_model(name, revision=revision), name)
    except DownloadError as error:
        if model:
            raise
        raise ModelError(
            f"{error}. Or name an encoder, as in --model FacebookAI/xlm-roberta-base"
        ) from error


def narrate(name: str, log: Log, hardware: Hardware) -> Log:
    def tell(row: dict[str, Any]) -> None:
        log({"run": name} | row)
        if "validation_loss" in row and hardware.rank == 0:
            measure, key = ("F1", "f1") if "validation_f1" in row else ("accuracy", "accuracy")
            scores = f"{measure} {row[f'validation_{key}']:.1f}, loss {row['validation_loss']:.3f}"
            tqdm.write(f"{name}, step {row['step']:,}: validation {scores}", sys.stderr)

    return tell


def _predict_folds(
    readers: list[Path], parts: list[list[Example]], output: Path, device: str | None
) -> dict[str, Any] | None:
    """Each fold's reader answers the part that it neither trained nor validated on."""
    if not parts:
        return None
    if not (output / OUT_OF_FOLD).exists():
        rows = (
            prediction_row(*result) | {"fold": number}
            for number, (folder, part) in enumerate(zip(readers, parts, strict=True), start=1)
            for result in answer_examples(part, Reader(folder, device=device).stream, len(part))
        )
        write_jsonl(rows, output / OUT_OF_FOLD)
    return evaluate([e for part in parts for e in part], predictions=output / OUT_OF_FOLD)


def train_jointly(
    data: Data | Sequence[Data], output: StrPath, models: Sequence[StrPath], **options: Any
) -> dict[str, Any]:
    """Train several encoders or readers as one joint model. `options` are `TrainSettings`'."""
    output, settings = Path(output), TrainSettings().updated(options)
    material = make_ready(read_labelled(as_sources(data)), None, settings)
    first, *others = (find_base(model, None, []) for model in models)
    hardware, run = Hardware(), _Run("joint", material, settings)
    job = digest([base.fingerprint for base in (first, *others)], run.identity(hardware))
    with workspace(output, job, hardware) as work, metrics_log(output, (), hardware) as log:
        if not (output / MANIFEST).exists():
            tell, task = narrate(run.name, log, hardware), partial(JointTask, others)
            folder = run.carry_out(first, work, hardware=hardware, log=tell, make_task=task)
            hardware.on_main(lambda: publish(folder, output))
    record = Manifest.load(output).provenance["stages"][-1]
    return {"output": str(output), "runs": [{"name": run.name} | record], "out_of_fold": None}
