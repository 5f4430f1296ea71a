"""Splinter (Ram et al., 2021): all but one place of a recurring span become [QUESTION], and the
model points at the survivor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers.processors import TemplateProcessing

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import Integers
from quoth.engines.torch_engine import collate, quietly
from quoth.pretraining.task import PretrainingTask, Puzzle
from quoth.pretraining.transplant import load_encoder, load_tokenizer
from quoth.training.models import load_trainable

_QUESTION = "[QUESTION]"
_MOST_GAPS = 0.06  # of a passage's tokens
_SHARPNESS = 12.0
_SAMPLED_PASSAGES = 8


def convert(base: Checkpoint, folder: Path) -> None:
    """Save `base` as a Splinter whose [QUESTION] starts out as its mask token."""
    settings, tensors = load_encoder(base, base.max_length)
    tokenizer = load_tokenizer(base, base.max_length)
    tokenizer.add_tokens([_QUESTION], special_tokens=True)
    names = tokenizer.cls_token, tokenizer.sep_token, _QUESTION, "."
    first, separator, question, _ = ids = tokenizer.convert_tokens_to_ids(list(names))
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single=f"{names[0]} $A {names[1]}",
        pair=f"{names[0]} $A {_QUESTION} . {names[1]} $B {names[1]}",
        special_tokens=list(zip(names, ids, strict=True)),
    )
    key = "embeddings.word_embeddings.weight"
    rows = torch.arange(max(len(tensors[key]), question + 1)).clamp(max=len(tensors[key]) - 1)
    rows[question] = tokenizer.mask_token_id
    tensors[key] = tensors[key][rows]
    settings |= {"vocab_size": len(rows), "bos_token_id": first, "eos_token_id": separator}
    config = transformers.SplinterConfig(**settings, question_token_id=question)
    config.is_head_new = True
    model = transformers.SplinterForQuestionAnswering(config)
    model.base_model.load_state_dict(tensors)
    with quietly():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


class SplinterTask(PretrainingTask):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        kind = transformers.SplinterForPreTraining
        self.model, has_head = load_trainable(self._base, self._settings, self._hardware, kind)
        self.choices = self.length
        if vars(self.model.config).pop("is_head_new", False) or not has_head:
            self._start_head()

    @torch.no_grad()
    def _start_head(self) -> None:
        """Make the head point at the tokens whose states are most like the [QUESTION]'s.

        A random head gives logits in the tens, and its first gradients wreck the encoder. This one
        starts calm, and already uses what masked-LM training taught about the missing word.
        """
        generator = np.random.default_rng(0)
        sample = [self.puzzle(p, generator).inputs for p in self._training[:_SAMPLED_PASSAGES]]
        encode = self.model.eval().base_model
        states = torch.cat([encode(**collate([inputs], self.model))[0][0] for inputs in sample])
        mean, spread = states.mean(dim=0), states.std(dim=0) + 1e-6
        for part in self.model.splinter_qass.children():
            if isinstance(part, torch.nn.Linear):
                part.weight.copy_(torch.eye(len(mean)) * _SHARPNESS / len(mean))
            else:
                part.dense.weight.copy_(torch.diag(1 / spread))
                part.dense.bias.copy_(-mean / spread)

    def puzzle(self, passage: Integers, generator: np.random.Generator) -> Puzzle:
        ids, groups, lengths = np.array(passage)
        is_kept = np.ones(len(ids), bool)
        survivor_of: dict[int, tuple[int, int]] = {}
        for group in generator.permutation(np.unique(groups[groups > 0])):
            survivor, *others = generator.permutation(np.flatnonzero(groups == group))
            if survivor_of and len(survivor_of) + len(others) > _MOST_GAPS * len(ids):
                continue
            for first in others:
                ids[first] = self.model.config.question_token_id
                is_kept[first + 1 : first + lengths[first]] = False
                survivor_of[first] = survivor, survivor + lengths[survivor] - 1
        inputs = self._tokenizer.single(ids[is_kept])
        moved = (np.cumsum(is_kept) - 1 + inputs.context.start).astype(np.int32)
        return Puzzle(inputs, moved[list(survivor_of)], moved[np.array(list(survivor_of.values()))])

    def logits(self, model: Any, puzzles: Sequence[Puzzle]) -> torch.Tensor:
        arguments = collate([puzzle.inputs for puzzle in puzzles], self.model)
        gaps = [torch.from_numpy(puzzle.gaps).long() for puzzle in puzzles]
        padded = torch.nn.utils.rnn.pad_sequence(gaps, batch_first=True).to(self.model.device)
        output = model(**arguments, question_positions=padded)
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1)
        is_gap = arguments["input_ids"] == self.model.config.question_token_id
        return logits.masked_fill(is_gap[:, None, :, None], -1e4)[padded > 0]
