"""Loading a transformers model for training, and saving it as a checkpoint."""

from pathlib import Path
from typing import Any

import torch
import transformers

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.encoder import is_supported
from quoth.engines.torch_engine import lacks_head, load_pretrained, quietly
from quoth.training.attention import CPU_ATTENTION
from quoth.training.hardware import Hardware
from quoth.training.settings import TrainSettings


def load_trainable(
    base: Checkpoint,
    settings: TrainSettings,
    hardware: Hardware,
    kind: Any = transformers.AutoModelForQuestionAnswering,
) -> tuple[Any, bool]:
    """The model, set up for training, and whether its checkpoint already had this kind of head."""
    torch.manual_seed(settings.seed)  # for a new head
    is_plain = hardware.is_cpu and hardware.choose_precision(settings.precision) == "bfloat16"
    options = (
        {"attn_implementation": CPU_ATTENTION} if is_plain and is_supported(base.config) else {}
    )
    model, missing = load_pretrained(kind, base, **options)
    model.get_input_embeddings().requires_grad_(settings.train_embeddings)
    for name, parameter in model.named_parameters():
        if "pooler" in name:  # unused, and several processes would wait for its gradient
            parameter.requires_grad_(False)
    # On a CPU, dropout's random numbers take a large share of each step.
    dropout = 0.0 if settings.dropout is None and hardware.is_cpu else settings.dropout
    for module in model.modules() if dropout is not None else ():
        if isinstance(module, torch.nn.Dropout):
            module.p = dropout or 0.0
        elif isinstance(getattr(module, "attention_dropout", None), float):
            module.attention_dropout = dropout
    return model.to(hardware.device), not lacks_head(model, missing)


def save_checkpoint(model: Any, base: Checkpoint, folder: Path, tensors: Any = None) -> None:
    """With the tokenizer of the checkpoint that it came from."""
    with quietly():
        model.save_pretrained(folder, state_dict=tensors)
        tokenizer = transformers.AutoTokenizer.from_pretrained(base.folder, trust_remote_code=False)
        tokenizer.save_pretrained(folder)
