"""The torch engine: any architecture that transformers knows, on any device."""

import inspect
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import torch
import transformers

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import EngineOptions, Floats, Inputs
from quoth.engines.probes import learnt_to_abstain, load_probes
from quoth.engines.tokenizer import Tokenizer
from quoth.errors import InputError, ModelError

_SORTED_TOGETHER = 512
_BATCH_TOKENS = 32_768


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back transformers' loading reports, which say what Quoth checks for itself."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_pretrained(kind: Any, checkpoint: Checkpoint, **options: Any) -> tuple[Any, set[str]]:
    """A float32 transformers model, and the names of the tensors that its checkpoint lacks."""
    options |= {"dtype": torch.float32, "trust_remote_code": False, "weights_only": True}
    try:
        with quietly():
            model, report = kind.from_pretrained(
                checkpoint.folder, output_loading_info=True, **options
            )
    except Exception as error:  # transformers passes on whatever its loaders raise
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"Cannot load {checkpoint.name}: {reason}") from error
    return model, set(report["missing_keys"])


def find_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot use the device {name!r}: {reason}. Try 'cpu'") from error


def collate(sequences: Sequence[Inputs], model: Any, multiple: int = 1) -> dict[str, torch.Tensor]:
    """Pad sequences into the arguments that `model` takes."""
    longest = max(len(inputs.ids) for inputs in sequences)
    shape = len(sequences), longest + -longest % multiple
    ids = np.full(shape, getattr(model.config, "pad_token_id", None) or 0, np.int64)
    types, mask = np.zeros_like(ids), np.zeros_like(ids)
    for row, inputs in enumerate(sequences):
        length = len(inputs.ids)
        ids[row, :length], types[row, :length], mask[row, :length] = inputs.ids, inputs.types, 1
    arguments = {"input_ids": ids, "attention_mask": mask}
    if "token_type_ids" in inspect.signature(model.forward).parameters:
        arguments["token_type_ids"] = types * (getattr(model.config, "type_vocab_size", 2) > 1)
    return {name: torch.from_numpy(value).to(model.device) for name, value in arguments.items()}


def load_torch_engine(
    checkpoint: Checkpoint, tokenizer: Tokenizer, device: str, options: EngineOptions
) -> "TorchEngine":
    target, precision = find_device(device), options.precision
    if precision == "int8":
        raise InputError("int8 is for BERT-family models on a CPU. Leave precision on 'auto'")
    if precision == "auto":
        is_fast = target.type == "cuda" and torch.cuda.is_bf16_supported(False)
        precision = "bfloat16" if is_fast else "float32"
    if options.threads:
        torch.set_num_threads(options.threads)
    is_reader = options.layer is None
    engine = TorchEngine(
        _load(checkpoint, with_head=is_reader).to(target), precision, options.layer
    )
    if is_reader:
        engine.abstains = learnt_to_abstain(engine, load_probes(tokenizer, checkpoint.max_length))
    return engine


def autocast(device: torch.device, precision: str) -> torch.autocast:
    dtype = torch.float16 if precision == "float16" else torch.bfloat16
    return torch.autocast(device.type, dtype, enabled=precision != "float32")


def choose_attention(model: Any, length: int) -> None:
    """Left to itself, BigBird turns to full attention for good after one short input."""
    config = model.config
    if getattr(config, "attention_type", None) == "block_sparse":
        is_long = length > (5 + 2 * config.num_random_blocks) * config.block_size
        model.base_model.set_attention_type("block_sparse" if is_long else "original_full")


class TorchEngine:
    def __init__(self, model: Any, precision: str, layer: int | None = None) -> None:
        self.device = str(model.device)
        self.precision = precision
        self.abstains = False
        self._model = model.eval()
        self._layer = layer
        # On a CPU, padding costs more than batching saves. BigBird's blocks depend on the padding.
        is_alone = model.device.type == "cpu" or model.config.model_type == "big_bird"
        self._batch_tokens = 0 if is_alone else _BATCH_TOKENS
        self._running = threading.Lock()

    def run(self, sequences: Iterable[Inputs]) -> Iterator[Floats]:
        remaining = iter(sequences)
        while group := list(islice(remaining, _SORTED_TOGETHER if self._batch_tokens else 1)):
            outputs: dict[int, Floats] = {}
            order = sorted(range(len(group)), key=lambda index: len(group[index].ids))
            while order:
                size = max(1, self._batch_tokens // len(group[order[-1]].ids))
                order, batch = order[:-size], order[-size:]
                outputs.update(zip(batch, self._forward([group[i] for i in batch]), strict=True))
            yield from (outputs[index] for index in range(len(group)))

    def _forward(self, batch: list[Inputs]) -> list[Floats]:
        arguments = collate(batch, self._model)
        with self._running, torch.no_grad(), autocast(self._model.device, self.precision):
            choose_attention(self._model, len(batch[0].ids))
            if self._layer is None:
                result = self._model(**arguments)
                output = torch.stack([result.start_logits, result.end_logits], dim=-1)
            else:
                states = self._model(**arguments, output_hidden_states=True).hidden_states
                output = states[min(self._layer, len(states) - 1)]
        rows = output.float().cpu().numpy()
        return [row[: len(inputs.ids)] for row, inputs in zip(rows, batch, strict=True)]


def _load(checkpoint: Checkpoint, *, with_head: bool) -> Any:
    if not with_head:
        return load_pretrained(transformers.AutoModel, checkpoint)[0]
    model, missing = load_pretrained(transformers.AutoModelForQuestionAnswering, checkpoint)
    if any(not name.startswith(f"{model.base_model_prefix}.") for name in missing):
        raise checkpoint.lacks_head()
    if needed := sorted(name for name in missing if "pooler" not in name):
        raise ModelError(f"{checkpoint.name} lacks {needed[0]}. Download or save it again")
    return model
