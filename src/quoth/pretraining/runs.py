"""`pretrain`: from an encoder and plain text to a better starting point for `train`."""

import os
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.hub import find_model, weight_files
from quoth.engines.tokenizer import Tokenizer
from quoth.errors import InputError
from quoth.files import StrPath, atomic, digest
from quoth.pretraining.masked import MaskedTask
from quoth.pretraining.packing import Corpus
from quoth.pretraining.splinter import SplinterTask, convert
from quoth.pretraining.task import PretrainingTask
from quoth.pretraining.transplant import check_convertible
from quoth.reader.folders import record_training, trained_on
from quoth.reader.manifest import Manifest
from quoth.training.hardware import Hardware
from quoth.training.loop import Loop, Progress
from quoth.training.runs import narrate
from quoth.training.settings import TrainSettings
from quoth.training.workspace import metrics_log, publish, workspace

_SHORTEST = 32
_SPLINTER_LENGTH = 256
_TOKENS_AT_ONCE = {True: 2048, False: 16_384}  # on a CPU, and elsewhere
_DEFAULTS = TrainSettings(learning_rate=5e-5, select_by="loss", validation_share=0.05)


def pretrain(
    text: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    model: StrPath,
    objective: str = "mlm",
    length: int | None = None,
    text_column: str | None = None,
    max_tokens: int = 100_000_000,
    revision: str | None = None,
    device: str | None = None,
    trackers: Sequence[str] = (),
    **options: Any,
) -> dict[str, Any]:
    """Train `model` further on files, folders or Hub data sets, by "mlm" or "splinter".

    `options` are `TrainSettings`' fields. Call it again after an interruption, and it resumes.
    """
    sources = [os.fspath(own) for own in ([text] if isinstance(text, str | os.PathLike) else text)]
    output, hardware = Path(output), Hardware(device)
    base = Checkpoint(find_model(str(model), revision=revision), str(model))
    tokenizer = Tokenizer(base.folder)
    length = _check(base, tokenizer, objective, length)
    at_once = max(1, _TOKENS_AT_ONCE[hardware.is_cpu] // length)
    settings = _DEFAULTS.updated({"batch_size": max(at_once, hardware.processes)} | options)
    if settings.select_by != "loss" or (settings.batch_size or 0) < hardware.processes:
        raise InputError("Pre-training selects by loss, and needs a passage for each process")
    size, is_splinter = (
        length - len(tokenizer.single(np.zeros(0, np.int32)).ids),
        objective == "splinter",
    )
    corpus = Corpus(
        sources, tokenizer, column=text_column, size=size, max_tokens=max_tokens, spans=is_splinter
    )
    job = digest(base.fingerprint, corpus.fingerprint, objective, asdict(settings))
    with workspace(output, job, hardware) as work, metrics_log(output, trackers, hardware) as log:
        if not weight_files(output):
            started = time.monotonic()
            start = (
                hardware.on_main(lambda: _as_splinter(base, work / "start"))
                if is_splinter
                else base
            )
            task = (SplinterTask if is_splinter else MaskedTask)(start, corpus, settings, hardware)
            tell = narrate(objective, log, hardware)
            state = Loop(task, settings, hardware, work / "checkpoints", tell).run(started)
            record = {"objective": objective, "length": length, "passages": len(corpus.passages)}
            record |= {"settings": asdict(settings)}
            hardware.on_main(lambda: _save(task, state, record, base, work / "result", output))
    return {"output": str(output), **Manifest.load(output).provenance["pretraining"][-1]}


def _check(base: Checkpoint, tokenizer: Tokenizer, objective: str, length: int | None) -> int:
    """The length to pack to, once it is known that the model can be trained this way."""
    family = base.config.get("model_type")
    if objective not in {"mlm", "splinter"}:
        raise InputError(f"Unknown objective {objective!r}. Choose mlm or splinter")
    if objective == "splinter" and family != "splinter":
        check_convertible(base, "Splinter pre-training")
    if objective == "mlm" and family not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        raise InputError(f"{base.name} is a {family} model, which has no masked-LM form")
    if tokenizer.mask_id is None:
        raise InputError(f"The tokenizer of {base.name} has no mask token. Choose another encoder")
    if length is None:
        return (
            min(base.max_length, _SPLINTER_LENGTH) if objective == "splinter" else base.max_length
        )
    if not _SHORTEST <= length <= base.max_length:
        raise InputError(
            f"The length must be from {_SHORTEST} to {base.max_length} for {base.name}, not "
            f"{length}. `quoth extend` makes a model read more"
        )
    return length


def _as_splinter(base: Checkpoint, folder: Path) -> Checkpoint:
    if base.config["model_type"] == "splinter":
        return base
    if not folder.exists():
        with atomic(folder) as draft:
            convert(base, draft)
    return Checkpoint(folder, base.name)


def _save(
    task: PretrainingTask,
    state: Progress,
    record: dict[str, Any],
    base: Checkpoint,
    folder: Path,
    output: Path,
) -> None:
    record = record | {"steps_taken": state.step, "before": state.before, "after": state.best}
    earlier = Manifest.load(base.folder)
    history = {"base": base.public_name} | earlier.provenance
    history["pretraining"] = [*history.get("pretraining", []), record]
    task.save(folder)
    replace(earlier, calibration=None, provenance=history).save(folder)
    record_training(folder, trained_on(base.folder))
    publish(folder, output)
