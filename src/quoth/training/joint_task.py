"""Training the joint model: several encoders whose logits are aligned by character and summed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from quoth.data import Example
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.torch_engine import TorchEngine, reader_logits
from quoth.ensembles.joint import run_jointly, view
from quoth.reader.folders import member_name, record_training, trained_on
from quoth.reader.kinds import whole_window
from quoth.reader.manifest import Manifest
from quoth.spans.reading import Run
from quoth.spans.windows import Window, Windower
from quoth.training.batches import Sample
from quoth.training.hardware import Hardware
from quoth.training.models import load_trainable, save_checkpoint
from quoth.training.reading_task import ReadingTask
from quoth.training.settings import TrainSettings


class _Joint(torch.nn.Module):
    def __init__(self, readers: list[Any], windowers: list[Windower]) -> None:
        super().__init__()
        self.readers = torch.nn.ModuleList(readers)
        self._windowers = windowers
        with torch.no_grad():  # so that readers begin as their average
            for reader in readers:
                for name, parameter in reader.named_parameters():
                    parameter /= len(readers) if name.startswith("qa_outputs.") else 1

    def forward(self, windows: Sequence[Window]) -> torch.Tensor:
        first, *others = self.readers
        total = reader_logits(first, first, [window.inputs for window in windows])
        for reader, windower in zip(others, self._windowers, strict=True):
            views = [view(window, windower) for window in windows]
            positions = np.zeros(total.shape, np.int64)
            for row, own in enumerate(views):
                positions[row, : len(own.positions)] = own.positions
            logits = reader_logits(reader, reader, [own.inputs for own in views])
            total = total + logits.gather(1, torch.from_numpy(positions).to(total.device))
        return total


class JointTask(ReadingTask):
    def __init__(
        self,
        others: Sequence[Checkpoint],
        base: Checkpoint,
        training: Sequence[Example],
        validation: Sequence[Example],
        settings: TrainSettings,
        hardware: Hardware,
    ) -> None:
        super().__init__(base, training, validation, settings, hardware)
        self._bases = [base, *others]
        self._windowers = list(map(whole_window, others))
        self._readers = [self._reader, *(load_trainable(c, settings, hardware)[0] for c in others)]
        self.model = _Joint(self._readers, self._windowers)

    def save(self, manifest: Manifest, folder: Path) -> None:
        names = list(map(member_name, range(len(self._bases))))
        for reader, base, name in zip(self._readers, self._bases, names, strict=True):
            save_checkpoint(reader, base, folder / name)
            record_training(folder / name, trained_on(base.folder))
        replace(manifest, kind="joint", members=names).save(folder)

    def _logits(self, model: Any, samples: Sequence[Sample]) -> torch.Tensor:
        def window(sample: Sample) -> Window:
            example = self._training[sample.number]
            tokens = self._encode(example.context)
            return Window(sample.inputs, tokens, sample.first, 0, example.question.strip())

        logits: torch.Tensor = model(list(map(window, samples)))
        return logits

    def _run(self, engine: TorchEngine) -> Run:
        engines = [TorchEngine(reader, engine.precision) for reader in self._readers[1:]]
        return partial(run_jointly, engine, list(zip(engines, self._windowers, strict=True)))
