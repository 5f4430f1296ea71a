"""Masked language modelling, as BERT was trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from quoth.engines.engine import Integers
from quoth.engines.sparse_attention import choose_attention
from quoth.engines.torch_engine import collate
from quoth.errors import warn
from quoth.pretraining.task import PretrainingTask, Puzzle
from quoth.training.models import load_trainable, save_checkpoint

_MASKED_SHARE = 0.15
_NEW_HEADS_GAIN = 0.1
_COUNTED_PASSAGES = 2000


class MaskedTask(PretrainingTask):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        kind = transformers.AutoModelForMaskedLM
        self.model, has_head = load_trainable(self._base, self._settings, self._hardware, kind)
        self.choices = self._tokenizer.vocabulary_size
        if not has_head:
            warn(f"{self._base.name} has no masked-LM head, so a new one is trained")
            self._start_head()

    @torch.no_grad()
    def _start_head(self) -> None:
        """Guess by frequency. A random head is sure and wrong, and the encoder would bend to it."""
        encoder = set(self.model.base_model.modules())
        for module in self.model.modules():
            if isinstance(module, torch.nn.LayerNorm) and module not in encoder:
                module.weight.mul_(_NEW_HEADS_GAIN)
        if (bias := self.model.get_output_embeddings().bias) is not None:
            counts = np.bincount(self._training[:_COUNTED_PASSAGES, 0].ravel(), minlength=len(bias))
            shares = 0.9 * counts / counts.sum() + 0.1 / len(bias)
            bias.copy_(torch.from_numpy(np.log(shares)))

    def puzzle(self, passage: Integers, generator: np.random.Generator) -> Puzzle:
        inputs = self._tokenizer.single(passage[0])
        count = max(1, round(_MASKED_SHARE * self.length))
        gaps = inputs.context.start + np.sort(generator.choice(self.length, count, replace=False))
        targets = inputs.ids[gaps]
        options = [
            np.full(count, self._tokenizer.mask_id),
            generator.choice(passage[0], count),
            targets,
        ]
        inputs.ids[gaps] = np.choose(generator.choice(3, count, p=[0.8, 0.1, 0.1]), options)
        return Puzzle(inputs, gaps, targets[:, None])

    def logits(self, model: Any, puzzles: Sequence[Puzzle]) -> torch.Tensor:
        arguments = collate([puzzle.inputs for puzzle in puzzles], self.model)
        choose_attention(self.model, arguments["input_ids"].shape[1])
        places = np.arange(len(puzzles))[:, None], np.stack([puzzle.gaps for puzzle in puzzles])
        # A score for every word at every position would cost more than the encoder does.
        vocabulary = self.model.get_output_embeddings()
        with vocabulary.register_forward_pre_hook(lambda _, given: given[0][places]):
            logits: torch.Tensor = model(**arguments).logits
        return logits.flatten(0, 1)[..., None]

    def save(self, folder: Path) -> None:
        """A reader keeps its answer head."""
        stored = self._base.tensors()
        head = {name: torch.from_numpy(stored[name]) for name in stored if name.startswith("qa_")}
        if head:
            warn("The answer head was fitted to the encoder as it was. Run `quoth train` next")
        save_checkpoint(self.model, self._base, folder, self.model.state_dict() | head)
