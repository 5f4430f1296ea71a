"""One stage of training: from a checkpoint and its material to a reader folder."""

import shutil
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import transformers

from quoth.engines.checkpoint import Checkpoint
from quoth.errors import warn
from quoth.files import atomic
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
) -> Checkpoint:
    """Train in `folder`, or carry on there, and return the reader that it then holds."""
    started, result = time.monotonic(), folder / "reader"
    if not result.exists():
        task = ReadingTask(base, material.training, material.validation, settings, hardware)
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
            provenance={
                "quoth": __version__,
                "base": earlier.get("base", base.public_name),
                "stages": [*earlier.get("stages", []), record],
            },
        )
        hardware.on_main(lambda: _save(task.model, base, manifest, result))
    hardware.on_main(lambda: shutil.rmtree(folder / "checkpoints", ignore_errors=True))
    return Checkpoint(result, str(result))


def _save(model: Any, base: Checkpoint, manifest: Manifest, folder: Path) -> None:
    with atomic(folder) as draft:
        model.save_pretrained(draft)
        tokenizer = transformers.AutoTokenizer.from_pretrained(base.folder, trust_remote_code=False)
        tokenizer.save_pretrained(draft)
        manifest.save(draft)
        write_card(manifest, draft)
