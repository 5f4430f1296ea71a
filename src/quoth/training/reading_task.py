"""Extractive reading, as a task for the training loop."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from quoth.data import Example
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.tokenizer import Tokenizer
from quoth.engines.torch_engine import TorchEngine, autocast, reader_logits
from quoth.errors import InputError, ModelError, warn
from quoth.progress import progress
from quoth.reader.manifest import Manifest
from quoth.spans.decoding import DecodingSettings
from quoth.spans.ranking import WordVectors
from quoth.spans.reading import Run, through
from quoth.spans.screening import Screener
from quoth.spans.windows import Windower
from quoth.training.batches import Batches, Sample
from quoth.training.features import Features
from quoth.training.hardware import Hardware
from quoth.training.models import load_trainable, save_checkpoint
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
        self._base = base
        self._training = training
        self._validation = validation
        self._hardware = hardware
        self._precision = hardware.choose_precision(settings.precision)
        earlier = Manifest.load(base.folder)
        windows = earlier.choose_windows(base.max_length, settings.window_length, settings.overlap)
        self.windower = Windower(Tokenizer(base.folder), windows)
        self.length = windows.length
        self._encode = lru_cache(maxsize=64)(self.windower.tokenizer.encode)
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

        self._reader, is_reader = load_trainable(base, settings, hardware)
        self.model = self._reader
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
        logits = self._logits(model, samples).float()
        targets, padding = np.zeros((2, *logits.shape), np.float32)
        for row, sample in enumerate(samples):
            padding[row, len(sample.inputs.ids) :] = -1e4  # or a loss would depend on its batch
            for label, weight in zip(sample.labels, sample.weights, strict=True):
                targets[row, label, [0, 1]] += weight / 2
        log_probabilities = (logits + torch.from_numpy(padding).to(logits.device)).log_softmax(1)
        return -(log_probabilities * torch.from_numpy(targets).to(logits.device)).sum()

    def validate(self) -> dict[str, float]:
        hardware = self._hardware
        own = self._validation[hardware.rank :: hardware.processes]
        engine = TorchEngine(self._reader, self._precision)
        screener = Screener(self.windower, WordVectors(engine.word_vectors), self.abstains)
        outcomes = judge(own, self._run(engine), screener, self.decoding)
        try:
            with autocast(hardware.device, self._precision):  # so weights are cast only once
                finished = list(progress(outcomes, "Validating", unit="questions", total=len(own)))
        except ModelError as error:
            raise DivergedError("The scores are not finite. Lower the learning rate") from error
        is_real = (e.is_unanswerable and not e.meta.get("synthetic") for e in self._validation)
        return summarize(hardware.gather(finished), has_real_negatives=any(is_real))

    def save(self, manifest: Manifest, folder: Path) -> None:
        save_checkpoint(self._reader, self._base, folder)
        manifest.save(folder)

    def _logits(self, model: Any, samples: Sequence[Sample]) -> torch.Tensor:
        """`[samples, tokens, 2]`."""
        return reader_logits(model, self._reader, [s.inputs for s in samples], self._multiple)

    def _run(self, engine: TorchEngine) -> Run:
        return through(engine)


def batch_size(settings: TrainSettings, questions: int, hardware: Hardware) -> int:
    size = settings.batch_size or max(8 if questions < 30_000 else 32, 2 * hardware.processes)
    if size < hardware.processes:
        raise InputError(f"A batch of {size} is too small for {hardware.processes} processes")
    return size
