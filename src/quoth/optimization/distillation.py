"""Distillation. The teacher's spans are characters, so any reader can teach any encoder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
import transformers

from quoth.data import Example, Label
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.encoder import is_supported, layer_count, part_name
from quoth.engines.torch_engine import load_pretrained
from quoth.errors import InputError
from quoth.files import atomic
from quoth.spans.verdict import Verdict
from quoth.training.batches import Sample
from quoth.training.hardware import Hardware
from quoth.training.material import Material, make_ready
from quoth.training.models import save_checkpoint
from quoth.training.reading_task import ReadingTask
from quoth.training.runs import narrate
from quoth.training.settings import TrainSettings
from quoth.training.stage import run_stage

DEFAULTS = TrainSettings(learning_rate=7e-5, validations=2)


class _DistillingTask(ReadingTask):
    """Each window learns the teacher's chance for each span in it, and "no answer" for the rest."""

    def batch(self, step: int) -> list[Sample]:
        return list(map(self._soften, super().batch(step)))

    def _soften(self, sample: Sample) -> Sample:
        example, inputs = self._training[sample.number], sample.inputs
        if example.meta.get("synthetic"):
            return sample
        tokens, shift = self._encode(example.context), inputs.context.start - sample.first
        labels, weights = [], []
        for start, end, chance in example.meta["teacher"]:
            first, last = (index + shift for index in tokens.covering(start, end))
            if inputs.context.start <= first <= last < inputs.context.stop:
                labels.append((first, last))
                weights.append(chance)
        null = inputs.null, inputs.null
        return sample._replace(labels=[*labels, null], weights=[*weights, max(0, 1 - sum(weights))])


def halve(teacher: Checkpoint, folder: Path) -> Checkpoint:
    """A student with every other layer of the teacher, its last among them."""
    if not is_supported(teacher.config) or layer_count(teacher.config) < 2:
        raise InputError(f"{teacher.name} cannot be halved: name a smaller encoder with --student")
    if not folder.exists():
        model, _ = load_pretrained(transformers.AutoModelForQuestionAnswering, teacher)
        stack = model.base_model.get_submodule(part_name(teacher.config, 0, "query").split(".")[0])
        stack.layer = torch.nn.ModuleList(list(stack.layer)[::-2][::-1])
        model.config.num_hidden_layers = len(stack.layer)
        with atomic(folder) as draft:
            save_checkpoint(model, teacher, draft)
    return Checkpoint(folder, teacher.public_name)


def distill(
    student: Checkpoint,
    examples: Sequence[Example],
    verdicts: Sequence[Verdict],
    folder: Path,
    settings: TrainSettings,
) -> Path:
    """Train on the teacher's `verdicts` in `folder`, and return the reader folder."""
    taught = [
        example._replace(
            answers=tuple(Label(s.text, s.start) for s in verdict.spans[: verdict.is_answered]),
            lost=(),
            meta={"teacher": [(span.start, span.end, span.score) for span in verdict.spans]},
        )
        for example, verdict in zip(examples, verdicts, strict=True)
    ]
    material, hardware = (
        make_ready(Material(["distillation"], taught, []), None, settings),
        Hardware(),
    )
    log = narrate("student", lambda _: None, hardware)
    run = partial(run_stage, hardware=hardware, log=log, make_task=_DistillingTask)
    return run(student, material, settings, folder)
