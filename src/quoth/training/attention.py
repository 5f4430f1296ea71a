"""Attention for training in bfloat16 on a CPU.

torch's fused kernel runs at a third of the speed of plain matrix products there, and transformers'
plain form widens the scores to float32 when it adds the mask.
"""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

CPU_ATTENTION = "quoth_cpu"


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float | None = None,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """From `[batch, heads, tokens, size]` to `[batch, tokens, heads, size]`."""
    scores = (query * (scaling or query.shape[-1] ** -0.5)) @ key.transpose(2, 3)
    if attention_mask is not None:
        scores += attention_mask[:, :, :1].to(scores.dtype)  # an encoder's rows are all alike
    weights = torch.nn.functional.dropout(scores.softmax(dim=-1), dropout, module.training)
    return (weights @ value).transpose(1, 2).contiguous(), None


AttentionInterface.register(CPU_ATTENTION, _attend)
AttentionMaskInterface.register(CPU_ATTENTION, eager_mask)
