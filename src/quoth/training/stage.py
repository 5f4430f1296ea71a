"""One stage of training: from a checkpoint and its material to a reader folder."""

import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from quoth.data.example import context_key
from quoth.engines.checkpoint import Checkpoint
from quoth.errors import warn
from quoth.files import atomic
from quoth.reader.folders import record_training, trained_on
from quoth.reader.manifest import Manifest
from quoth.training.card import write_card
from quoth.training.hardware import Hardware
from quoth.training.loop import Log, Loop
from quoth.training.material import Material
from quoth.training.reading_task import ReadingTask
from quoth.training.settings import TrainSettings
from quoth.version import __version__


def run_stage(
    base: Checkpoint,
    material: Material,
    settings: TrainSettings,
    folder: Path,
    *,
    hardware: Hardware,
    log: Log,
    make_task: Callable[..., ReadingTask] = ReadingTask,
) -> Path:
    """Train in `folder`, or carry on there, and return the reader folder that it then holds."""
    started, result = time.monotonic(), folder / "reader"
    if not result.exists():
        task = make_task(base, material.training, material.validation, settings, hardware)
        state = Loop(task, settings, hardware, folder / "checkpoints", log).run(started)
        assert state.best is not None
        if state.best["f1"] < state.before["f1"] - state.before["f1_error"]:
            warn("Training lowered the validation F1. Try a lower learning rate, or more data")
        chosen = {
            "steps": state.steps,
            "batch_size": task.batches.size,
            "learning_rate": task.learning_rate,
            "precision": hardware.choose_precision(settings.precision),
        }
        record = {
            "data": material.describe(),
            "settings": asdict(settings) | chosen,
            "device": f"{hardware.device.type} x {hardware.processes}",
            "steps_taken": state.step,
            "best_step": state.best_step,
            "before": state.before,
            "after": state.best,
        }
        earlier = Manifest.load(base.folder).provenance
        manifest = Manifest(
            windows=task.windower.settings,
            decoding=replace(task.decoding, threshold=state.best["threshold"]),
            abstains=task.abstains,
            provenance=earlier
            | {
                "quoth": __version__,
                "base": earlier.get("base", base.public_name),
                "stages": [*earlier.get("stages", []), record],
            },
        )
        trained = trained_on(base.folder) | {context_key(e.context) for e in material.training}
        hardware.on_main(lambda: _save(task, manifest, trained, result))
    hardware.on_main(lambda: shutil.rmtree(folder / "checkpoints", ignore_errors=True))
    return result


def _save(task: ReadingTask, manifest: Manifest, trained: set[str], folder: Path) -> None:
    with atomic(folder) as draft:
        task.save(manifest, draft)
        record_training(draft, trained)
        write_card(manifest, draft)
