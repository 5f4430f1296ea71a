"""What the pre-training objectives share, as tasks for the training loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import Inputs, Integers
from quoth.engines.tokenizer import Tokenizer
from quoth.engines.torch_engine import autocast
from quoth.pretraining.packing import Corpus
from quoth.training.hardware import Hardware
from quoth.training.models import save_checkpoint
from quoth.training.settings import TrainSettings

_VALIDATION_TOKENS = 16_384


class Puzzle(NamedTuple):
    inputs: Inputs
    gaps: Integers
    """The positions that ask something."""
    targets: Integers
    """`[gaps, answers]`: a token, or a start and an end."""


class PretrainingTask(ABC):
    model: Any
    choices: int
    """How many there are for each gap."""

    def __init__(
        self, base: Checkpoint, corpus: Corpus, settings: TrainSettings, hardware: Hardware
    ) -> None:
        assert settings.batch_size
        assert settings.learning_rate
        self.learning_rate = settings.learning_rate
        self._base, self._settings, self._hardware = base, settings, hardware
        self._tokenizer, self._size = Tokenizer(base.folder), settings.batch_size
        count, _, self.length = corpus.passages.shape
        # The end of the corpus, in one piece, so that few documents are on both sides.
        held = max(
            1, min(int(count * settings.validation_share), _VALIDATION_TOKENS // self.length)
        )
        self._training, self._validation = corpus.passages[:-held], corpus.passages[-held:]
        self.steps = settings.steps or math.ceil(
            (settings.epochs or 1) * (count - held) / self._size
        )
        self._order = lru_cache(maxsize=2)(
            lambda epoch: np.random.default_rng([settings.seed, epoch]).permutation(count - held)
        )

    @abstractmethod
    def puzzle(self, passage: Integers, generator: np.random.Generator) -> Puzzle: ...

    @abstractmethod
    def logits(self, model: Any, puzzles: Sequence[Puzzle]) -> torch.Tensor:
        """`[all the puzzles' gaps, choices, answers]`."""

    def batch(self, step: int) -> list[Puzzle]:
        generator = np.random.default_rng([self._settings.seed, step, 1])
        places = (divmod(step * self._size + n, len(self._training)) for n in range(self._size))
        return [self.puzzle(self._training[self._order(e)[n]], generator) for e, n in places]

    def tokens(self, step: int) -> int:
        return int(self._size * self.length)

    def loss(self, model: Any, samples: Sequence[Puzzle]) -> torch.Tensor:
        losses, _ = self._attempt(model, samples)
        return torch.stack(
            [own.mean() for own in losses.split([len(p.gaps) for p in samples])]
        ).sum()

    def validate(self) -> dict[str, float]:
        hardware, results = self._hardware, []
        self.model.eval()
        precision = hardware.choose_precision(self._settings.precision)
        with torch.no_grad(), autocast(hardware.device, precision):
            for number in range(hardware.rank, len(self._validation), hardware.processes):
                puzzle = self.puzzle(self._validation[number], np.random.default_rng(number))
                results += torch.stack(self._attempt(self.model, [puzzle]), dim=1).tolist()
        loss, accuracy = np.mean(hardware.gather(results), axis=0).tolist()
        return {"loss": loss, "accuracy": 100 * accuracy, "chance": 100 / self.choices}

    def save(self, folder: Path) -> None:
        save_checkpoint(self.model, self._base, folder)

    def _attempt(self, model: Any, puzzles: Sequence[Puzzle]) -> tuple[torch.Tensor, torch.Tensor]:
        """For each gap, its loss and whether all of its answers were the first choice."""
        logits = self.logits(model, puzzles).float()
        targets = (
            torch.from_numpy(np.concatenate([p.targets for p in puzzles])).long().to(logits.device)
        )
        losses = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
        return losses.mean(dim=1), (logits.argmax(dim=1) == targets).all(dim=1).float()
