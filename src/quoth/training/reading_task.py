"""Extractive reading, as a task for the training loop."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from quoth.data import Example
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.encoder import is_supported
from quoth.engines.tokenizer import Tokenizer
from quoth.engines.torch_engine import TorchEngine, autocast, collate, load_pretrained
from quoth.errors import InputError, ModelError, warn
from quoth.progress import progress
from quoth.reader.manifest import Manifest
from quoth.spans.decoding import DecodingSettings
from quoth.spans.windows import Windower
from quoth.training.attention import CPU_ATTENTION
from quoth.training.batches import Batches, Sample
from quoth.training.features import Features
from quoth.training.hardware import Hardware
from quoth.training.optimizer import DivergedError
from quoth.training.settings import TrainSettings
from quoth.training.validation import judge, summarize

_FEWEST_STEPS = 200
_ROUND_SIZE = 8


class ReadingTask:
    def __init__(
        self,
        base: Checkpoint,
        training: Sequence[Example],
        validation: Sequence[Example],
        settings: TrainSettings,
        hardware: Hardware,
    ) -> None:
        self._validation = validation
        self._hardware = hardware
        self._precision = hardware.choose_precision(settings.precision)
        earlier = Manifest.load(base.folder)
        windows = earlier.choose_windows(base.max_length, settings.window_length, settings.overlap)
        self.windower = Windower(Tokenizer(base.folder), windows)
        # Matrix kernels are much faster on round sizes.
        self._multiple = _ROUND_SIZE if base.max_length % _ROUND_SIZE == 0 else 1
        features = Features(training, self.windower.tokenizer)
        size = batch_size(settings, len(training), hardware)
        self.batches = Batches(features, self.windower, settings, size)
        if self.batches.unplaced:
            warn(f"{self.batches.unplaced:,} questions are left out: no window holds their answer")
        longest = 1.25 * np.percentile(features.answer_lengths(), 99)
        self.decoding = DecodingSettings(max_answer_length=max(30, math.ceil(longest)))
        self.abstains = any(example.is_unanswerable for example in training)

        self.model, is_reader = _load(base, settings, hardware)
        self.learning_rate = settings.learning_rate or (3e-5 if is_reader else 5e-5) / (
            1 + base.is_large
        )
        per_epoch = self.batches.per_epoch
        epochs = settings.epochs or min(10, max(2, _FEWEST_STEPS / per_epoch))
        self.steps = settings.steps or math.ceil(epochs * per_epoch)

    def batch(self, step: int) -> list[Sample]:
        return self.batches[step]

    def tokens(self, step: int) -> int:
        return self.batches.tokens(step)

    def loss(self, model: Any, samples: Sequence[Sample]) -> torch.Tensor:
        arguments = collate([sample.inputs for sample in samples], self.model, self._multiple)
        output = model(**arguments)
        is_padding = arguments["attention_mask"][..., None] == 0
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        # Without the mask, a window's loss would depend on the others in its batch.
        log_probabilities = logits.masked_fill(is_padding, -1e4).log_softmax(dim=1)
        targets = np.zeros(logits.shape, np.float32)
        for row, sample in enumerate(samples):
            for label in sample.labels:
                targets[row, label, [0, 1]] += 1 / len(sample.labels) / 2
        return -(log_probabilities * torch.from_numpy(targets).to(logits.device)).sum()

    def validate(self) -> dict[str, float]:
        hardware = self._hardware
        own = self._validation[hardware.rank :: hardware.processes]
        engine = TorchEngine(self.model, self._precision)
        outcomes = judge(own, engine, self.windower, self.decoding, abstains=self.abstains)
        try:
            with autocast(hardware.device, self._precision):  # so weights are cast only once
                finished = list(progress(outcomes, "Validating", unit="questions", total=len(own)))
        except ModelError as error:
            raise DivergedError("The scores are not finite. Lower the learning rate") from error
        is_real = (e.is_unanswerable and not e.meta.get("synthetic") for e in self._validation)
        return summarize(hardware.gather(finished), has_real_negatives=any(is_real))


def batch_size(settings: TrainSettings, questions: int, hardware: Hardware) -> int:
    size = settings.batch_size or max(8 if questions < 30_000 else 32, 2 * hardware.processes)
    if size < hardware.processes:
        raise InputError(f"A batch of {size} is too small for {hardware.processes} processes")
    return size


def _load(base: Checkpoint, settings: TrainSettings, hardware: Hardware) -> tuple[Any, bool]:
    """The model, set up for training, and whether it is already a reader."""
    torch.manual_seed(settings.seed)  # for a new head
    is_plain = hardware.is_cpu and hardware.choose_precision(settings.precision) == "bfloat16"
    options = (
        {"attn_implementation": CPU_ATTENTION} if is_plain and is_supported(base.config) else {}
    )
    model, missing = load_pretrained(transformers.AutoModelForQuestionAnswering, base, **options)
    model.get_input_embeddings().requires_grad_(settings.train_embeddings)
    for name, parameter in model.named_parameters():
        if "pooler" in name:  # unused, and several processes would wait for its gradient
            parameter.requires_grad_(False)
    # On a CPU, dropout's random numbers take a large share of each step.
    dropout = 0.0 if settings.dropout is None and hardware.is_cpu else settings.dropout
    for module in model.modules():
        if dropout is not None and isinstance(module, torch.nn.Dropout):
            module.p = dropout
    return model.to(hardware.device), not missing
