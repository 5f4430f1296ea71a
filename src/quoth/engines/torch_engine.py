"""The torch engine: any architecture that transformers knows, on any device."""

import inspect
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from quoth.caching import cached
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import EngineOptions, Floats, Inputs
from quoth.engines.probes import MAX_DISTANCE, Probes, distance, learnt_to_abstain, load_probes
from quoth.engines.sparse_attention import choose_attention, is_sparse
from quoth.engines.tokenizer import Tokenizer
from quoth.errors import InputError, ModelError
from quoth.files import digest, read_json, write_json

_SORTED_TOGETHER = 512
_BATCH_TOKENS = 32_768
_DISTANCE = "bfloat16-distance.json"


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


def lacks_head(model: Any, missing: set[str]) -> bool:
    return any(not name.startswith(f"{model.base_model_prefix}.") for name in missing)


def find_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot use the device {name!r}: {reason}. Try 'cpu'") from error


def collate(sequences: Sequence[Inputs], model: Any, multiple: int = 1) -> dict[str, torch.Tensor]:
    """Pad sequences into the arguments that `model` takes."""
    longest = max(len(inputs.ids) for inputs in sequences)
    if is_sparse(model):
        multiple = model.config.block_size  # or it pads for itself, and logs each new length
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


def reader_logits(
    call: Any, model: Any, sequences: Sequence[Inputs], multiple: int = 1
) -> torch.Tensor:
    """`[sequences, tokens, 2]`. `call` is the model, or its wrapper for several processes."""
    arguments = collate(sequences, model, multiple)
    choose_attention(model, arguments["input_ids"].shape[1])
    output = call(**arguments)
    return torch.stack([output.start_logits, output.end_logits], dim=-1)


def load_torch_engine(
    checkpoint: Checkpoint, tokenizer: Tokenizer, device: str, options: EngineOptions
) -> TorchEngine:
    target, precision = find_device(device), options.precision
    if precision == "int8":
        raise InputError("int8 is for BERT-family models on a CPU. Leave precision on 'auto'")
    if options.threads:
        torch.set_num_threads(options.threads)
    is_reader = options.layer is None
    model = _load(checkpoint, with_head=is_reader).to(target)
    probes = load_probes(tokenizer, checkpoint.max_length)
    if precision == "auto":
        is_safe = has_fast_bfloat16(target) and (
            target.type == "cuda" or _bears_bfloat16(model, checkpoint, probes, options.layer)
        )
        precision = "bfloat16" if is_safe else "float32"
    for module in model.modules() if precision == "bfloat16" else ():
        if isinstance(module, torch.nn.Linear):  # or autocast would cast it again for every batch
            module.bfloat16()
    engine = TorchEngine(model, precision, options.layer)
    if is_reader:
        engine.abstains = learnt_to_abstain(engine, probes)
    return engine


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _bears_bfloat16(model: Any, checkpoint: Checkpoint, probes: Probes, layer: int | None) -> bool:
    def measure(folder: Path) -> None:
        exact, fast = (
            list(TorchEngine(model, precision, layer).run(probes.check))
            for precision in ("float32", "bfloat16")
        )
        write_json(folder / _DISTANCE, distance(exact, fast, are_logits=layer is None))

    folder = cached("checked", digest(checkpoint.fingerprint, layer), measure)
    return bool(read_json(folder / _DISTANCE) <= MAX_DISTANCE)


def autocast(device: torch.device, precision: str) -> torch.autocast:
    dtype = torch.float16 if precision == "float16" else torch.bfloat16
    return torch.autocast(device.type, dtype, enabled=precision != "float32")


@dataclass(eq=False)
class _Request:
    inputs: Inputs
    output: Floats | None = None


class TorchEngine:
    """Batches by token count. Threads that call it at once share their batches."""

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
        self._waiting: deque[_Request] = deque()

    @cached_property
    def word_vectors(self) -> Floats:
        return np.asarray(self._model.get_input_embeddings().weight.detach().float().cpu())

    def run(self, sequences: Iterable[Inputs]) -> Iterator[Floats]:
        remaining = iter(sequences)
        while group := list(islice(remaining, _SORTED_TOGETHER if self._batch_tokens else 1)):
            own = list(map(_Request, group))
            self._waiting.extend(own)
            with self._running:
                if any(request.output is None for request in own):
                    others = [self._waiting.popleft() for _ in range(len(self._waiting))]
                    self._fill([r for r in dict.fromkeys(own + others) if r.output is None])
            yield from (request.output for request in own if request.output is not None)

    def _fill(self, requests: list[_Request]) -> None:
        requests.sort(key=lambda request: len(request.inputs.ids))
        while requests:
            size = max(1, self._batch_tokens // len(requests[-1].inputs.ids))
            requests, batch = requests[:-size], requests[-size:]
            outputs = self._forward([request.inputs for request in batch])
            for request, output in zip(batch, outputs, strict=True):
                request.output = output

    def _forward(self, batch: list[Inputs]) -> list[Floats]:
        model = self._model
        with torch.no_grad(), autocast(model.device, self.precision):
            if self._layer is None:
                output = reader_logits(model, model, batch)
            else:
                choose_attention(model, len(batch[0].ids))
                states = model(**collate(batch, model), output_hidden_states=True).hidden_states
                output = states[min(self._layer, len(states) - 1)]
        rows = output.float().cpu().numpy()
        return [row[: len(inputs.ids)] for row, inputs in zip(rows, batch, strict=True)]


def _load(checkpoint: Checkpoint, *, with_head: bool) -> Any:
    if not with_head:
        return load_pretrained(transformers.AutoModel, checkpoint)[0]
    model, missing = load_pretrained(transformers.AutoModelForQuestionAnswering, checkpoint)
    if lacks_head(model, missing):
        raise checkpoint.lacks_head()
    if needed := sorted(name for name in missing if "pooler" not in name):
        raise ModelError(f"{checkpoint.name} lacks {needed[0]}. Download or save it again")
    return model
