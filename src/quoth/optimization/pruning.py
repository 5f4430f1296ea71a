"""Structured pruning without retraining.

Heads and feed-forward units are ranked together, by how much each moves the model's decisions for
the arithmetic it costs. The rest of a block is refitted, by least squares, to make up for those
that go. Pruning zeroes their output weights: the checkpoint still loads in transformers, and the
CPU engine leaves them out.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.encoder import head_size, layer_count, part_name
from quoth.engines.engine import Inputs
from quoth.engines.torch_engine import load_pretrained, quietly, reader_logits
from quoth.progress import progress

SHARES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.55)
_ROUND_WIDTH = 32  # matrix kernels work on whole tiles
_SMALLEST_REMAINDER = 0.08  # a block with less goes whole, and a layer with both of its blocks
_RIDGE = 0.01


class _Block:
    """The linear map that ends a layer's attention or its feed-forward part."""

    def __init__(self, linear: Any, group: int, cost: float) -> None:
        self.group = group
        """Inputs that stay or go together."""
        self.cost = cost * group
        self._linear = linear
        self._original = linear.weight.detach().clone(), linear.bias.detach().clone()
        width = linear.in_features
        self._gram, self._sum, self._tokens = torch.zeros(width, width), torch.zeros(width), 0
        self._effects: list[torch.Tensor] = []
        linear.register_forward_pre_hook(self._watch)

    def _watch(self, _: Any, arguments: tuple[torch.Tensor]) -> None:
        states = arguments[0].detach()[0]
        self._gram.addmm_(states.T, states)
        self._sum += states.sum(dim=0)
        self._tokens += len(states)

        def note(slope: torch.Tensor) -> None:
            self._effects.append(torch.stack([(slope[0] * states).sum(0), slope[0].sum(0)]))

        arguments[0].register_hook(note)

    def importance(self) -> torch.Tensor:
        """For each group, the squared change in the decision if it gave only its mean."""
        weighted, slopes = torch.stack(self._effects).unbind(dim=1)
        effects = (weighted - slopes * self._sum / self._tokens).view(len(slopes), -1, self.group)
        return effects.sum(dim=2).square().mean(dim=0)

    def keep(self, count: int) -> None:
        """Leave the `count` most important groups."""
        ranks = self.importance().argsort(descending=True).argsort()
        stays = (ranks < count).repeat_interleave(self.group)
        mean = self._sum / self._tokens
        covariance = self._gram / self._tokens - mean.outer(mean)
        weight, bias = self._original
        refitted = weight * stays
        if 0 < count < len(ranks):
            among = covariance[stays][:, stays]
            among += (_RIDGE * among.diagonal().mean() + 1e-8) * torch.eye(len(among))
            missing = covariance[stays][:, ~stays] @ weight[:, ~stays].T
            refitted[:, stays] += torch.linalg.solve(among, missing).T
        self._linear.weight.data = refitted
        self._linear.bias.data = bias + (weight - refitted) @ mean


class Pruner:
    def __init__(self, checkpoint: Checkpoint, windows: Sequence[Inputs]) -> None:
        model, _ = load_pretrained(transformers.AutoModelForQuestionAnswering, checkpoint)
        self._model, config = model.eval().requires_grad_(False), checkpoint.config
        model.get_input_embeddings().register_forward_hook(lambda *call: call[2].requires_grad_())
        # An attention input costs four matrix columns and its share of the scores; a unit, two.
        self._blocks = [
            _Block(model.base_model.get_submodule(part_name(config, layer, part)), group, cost)
            for layer in range(layer_count(config))
            for part, group, cost in (("merge", head_size(config), 5), ("contract", 1, 2))
        ]
        for inputs in progress(windows, "Weighing heads and units", unit="windows"):
            _decision(reader_logits(model, model, [inputs])[0], inputs).backward()

    def save(self, share: float, folder: Path) -> None:
        """Save the model without that share of its arithmetic."""
        worths = [block.importance() / block.cost for block in self._blocks]
        costs = torch.cat(
            [torch.full_like(w, b.cost) for w, b in zip(worths, self._blocks, strict=True)]
        )
        ordered, order = torch.cat(worths).sort()
        least = ordered[int((costs[order].cumsum(0) < share * costs.sum()).sum())]
        for block, worth in zip(self._blocks, worths, strict=True):
            count, step = int((worth >= least).sum()), max(1, _ROUND_WIDTH // block.group)
            is_worthwhile = count > _SMALLEST_REMAINDER * len(worth)
            block.keep(max(1, round(count / step)) * step if is_worthwhile else 0)
        with quietly():
            self._model.save_pretrained(folder)


def _decision(logits: torch.Tensor, inputs: Inputs) -> torch.Tensor:
    """The log odds of the model's first choice over all others, "no answer" among them."""
    allowed = torch.cat([logits[inputs.context], logits[inputs.null][None]])
    best = allowed.topk(min(len(allowed), 20), dim=0).values
    return (best[0] - best[1:].logsumexp(dim=0)).sum()
