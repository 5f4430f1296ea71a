"""BigBird's block-sparse attention, in memory that grows with the length and not its square.

transformers' own also fills in a full matrix of weights in every layer, and fails under autocast.
It draws "random" blocks only in training. When reading, each of them is the first block, which
here just counts that many times more. So results are the same, and training matches reading.
"""

import math
from functools import partial
from typing import Any

import torch

_MASKED = -1e4


def is_sparse(model: Any) -> bool:
    return getattr(model.config, "attention_type", None) == "block_sparse"


def choose_attention(model: Any, length: int) -> None:
    """Left to itself, BigBird turns to full attention for good after one short input."""
    if not is_sparse(model):
        return
    config = model.config
    is_long = length > (5 + 2 * config.num_random_blocks) * config.block_size
    # A switch makes new modules, whose random numbers would spoil an exact resumption.
    with torch.random.fork_rng(devices=[]):
        model.base_model.set_attention_type("block_sparse" if is_long else "original_full")
    for module in model.modules():
        if type(module).__name__ == "BigBirdBlockSparseAttention":
            module.forward = partial(_attend, module)


def _attend(
    module: Any, states: torch.Tensor, _band: Any, _queries: Any, is_key: Any, *_: Any, **__: Any
) -> tuple[torch.Tensor, None]:
    """The first and last blocks see all. The others see those two, themselves and each side."""
    batch, length, width = states.shape
    count = length // module.block_size
    query, key, value = (  # [batch, heads, blocks, tokens, size]
        part(states)
        .view(batch, count, module.block_size, module.num_attention_heads, -1)
        .permute(0, 3, 1, 2, 4)
        for part in (module.query, module.key, module.value)
    )
    query = query * query.shape[-1] ** -0.5
    penalty = (1 - is_key.reshape(batch, 1, count, 1, -1).to(query.dtype)) * _MASKED

    def look(blocks: Any, seen: torch.Tensor, bonus: Any) -> torch.Tensor:
        """For each of `blocks`, `seen` has a row of the blocks that it attends to."""
        keys, values = (own[:, :, seen].flatten(3, 4) for own in (key, value))
        bias = (penalty[:, :, seen, 0] + bonus).flatten(3, 4)[:, :, :, None]
        scores = query[:, :, blocks] @ keys.transpose(3, 4) + bias
        return torch.matmul(scores.softmax(dim=-1), values)

    every = torch.arange(count, device=states.device)
    inner = every[1:-1]
    near = torch.stack([0 * inner, inner - 1, inner, inner + 1, 0 * inner + count - 1], dim=1)
    bonus = query.new_zeros(*near.shape, 1)
    bonus[:, 0] = math.log1p(module.num_random_blocks)
    bonus[0, 1] = bonus[-1, 3] = _MASKED  # neighbours that are the outer blocks themselves
    outer = look([0, -1], every[None], 0)
    mixed = torch.cat([outer[:, :, :1], look(slice(1, -1), near, bonus), outer[:, :, 1:]], dim=2)
    return mixed.permute(0, 2, 3, 1, 4).reshape(batch, length, width), None
