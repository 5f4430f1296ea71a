"""Moving a BERT-style encoder's weights into another of transformers' model classes."""

from typing import Any

import torch
import transformers

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.encoder import is_supported
from quoth.engines.torch_engine import load_pretrained
from quoth.errors import InputError, ModelError

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")
_SHARED_SETTINGS = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "layer_norm_eps",
    "pad_token_id",
)


def check_convertible(base: Checkpoint, purpose: str) -> None:
    if base.config.get("model_type") not in _FAMILIES or not is_supported(base.config):
        raise InputError(
            f"{base.name} is a {base.config.get('model_type')} model, and {purpose} starts from "
            f"one of these: {', '.join(_FAMILIES)}"
        )


def load_encoder(base: Checkpoint, length: int) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """Its settings and tensors as BERT has them: positions from 0, tiled; two token types."""
    model, missing = load_pretrained(transformers.AutoModel, base, add_pooling_layer=False)
    if missing:
        raise ModelError(f"{base.name} lacks {min(missing)}. Download or save it again")
    tensors = model.state_dict()
    for name, rows in (
        ("position", base.first_position + torch.arange(length) % base.max_length),
        ("token_type", torch.arange(2) % model.config.type_vocab_size),
    ):
        key = f"embeddings.{name}_embeddings.weight"
        tensors[key] = tensors[key][rows]
    settings = {name: getattr(model.config, name) for name in _SHARED_SETTINGS}
    return settings | {"max_position_embeddings": length, "type_vocab_size": 2}, tensors


def load_tokenizer(base: Checkpoint, length: int) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(base.folder, trust_remote_code=False)
    # A class of its own would be replaced, on loading, by the new architecture's.
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer.backend_tokenizer,
        model_max_length=length,
        model_input_names=["input_ids", "token_type_ids", "attention_mask"],
        **tokenizer.special_tokens_map,
    )
