"""`extend`: a BERT-style encoder or reader as a block-sparse BigBird that reads longer texts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.hub import find_model
from quoth.engines.torch_engine import load_pretrained, quietly
from quoth.errors import InputError
from quoth.files import StrPath
from quoth.pretraining.transplant import check_convertible, load_encoder, load_tokenizer
from quoth.reader.folders import new_folder, record_training, trained_on
from quoth.reader.manifest import Manifest
from quoth.spans.windows import WindowSettings

_LONGEST = 32_768
_RANDOM_BLOCKS = 3


def extend(
    model: StrPath,
    output: StrPath,
    *,
    length: int,
    block_size: int = 64,
    revision: str | None = None,
) -> dict[str, Any]:
    """Save `model`, with its tokenizer and head, as one that reads `length` tokens.

    Until it is trained further, it is the original only on inputs that the original could read.
    """
    base = Checkpoint(find_model(str(model), revision=revision), str(model))
    check_convertible(base, "BigBird conversion")
    shortest = max(base.max_length, (5 + 2 * _RANDOM_BLOCKS) * block_size)
    if block_size < 1 or length % block_size or not shortest < length <= _LONGEST:
        raise InputError(
            f"The length must be a multiple of the block size ({block_size}), above {shortest} and "
            f"at most {_LONGEST:,}, not {length}. Try 4096"
        )
    with new_folder(Path(output)) as draft, quietly(), torch.no_grad():
        settings, tensors = load_encoder(base, length)
        tokenizer = load_tokenizer(base, length)
        config = transformers.BigBirdConfig(
            **settings,
            block_size=block_size,
            num_random_blocks=_RANDOM_BLOCKS,
            # The head masks all up to the first of these. The very first token masks nothing.
            sep_token_id=tokenizer.cls_token_id,
            bos_token_id=tokenizer.cls_token_id,
            eos_token_id=tokenizer.sep_token_id,
        )
        head, converted = _convert(base, config, tensors)
        converted.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
        earlier = Manifest.load(base.folder)
        history = {"base": base.public_name} | earlier.provenance | {"extended_to": length}
        windows = WindowSettings.within(length, length)
        replace(earlier, windows=windows, calibration=None, provenance=history).save(draft)
        record_training(draft, trained_on(base.folder))
    return {"output": str(output), "length": length, "head": head}


def _convert(base: Checkpoint, config: Any, tensors: dict[str, torch.Tensor]) -> tuple[str, Any]:
    torch.manual_seed(0)
    if "qa_outputs.weight" in base.tensors():
        return "question answering", _as_reader(base, config, tensors)
    original, missing = load_pretrained(transformers.AutoModelForMaskedLM, base)
    kind: Any = transformers.BigBirdModel if missing else transformers.BigBirdForMaskedLM
    converted = kind(config)
    converted.base_model.load_state_dict(converted.base_model.state_dict() | tensors)
    if missing:
        return "none", converted
    ours = converted.cls.predictions
    if theirs := getattr(original, "lm_head", None):
        dense, norm = theirs.dense, theirs.layer_norm
    else:
        theirs = original.cls.predictions
        dense, norm = theirs.transform.dense, theirs.transform.LayerNorm
    ours.transform.dense, ours.transform.LayerNorm = dense, norm
    ours.bias.copy_(theirs.decoder.bias)
    ours.decoder.bias.copy_(theirs.decoder.bias)
    return "masked language model", converted


def _as_reader(base: Checkpoint, config: Any, tensors: dict[str, torch.Tensor]) -> Any:
    """BigBird's head has a feed-forward block and a layer norm that the original lacks.

    The block starts silent. The norm takes over the gain and bias of the encoder's last, which
    leaves it nothing to normalise, so the logits are the original's.
    """
    converted: Any = transformers.BigBirdForQuestionAnswering(config)
    converted.base_model.load_state_dict(tensors)
    head, last = converted.qa_classifier, converted.base_model.encoder.layer[-1].output.LayerNorm
    head.output.LayerNorm.load_state_dict(last.state_dict())
    last.reset_parameters()
    for name, parameter in head.qa_outputs.named_parameters():
        parameter.copy_(torch.from_numpy(base.tensors()[f"qa_outputs.{name}"]))
    for parameter in head.output.dense.parameters():
        parameter.zero_()
    return converted
