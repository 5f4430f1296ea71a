"""A Hugging Face checkpoint on disk: its configuration and its tensors."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from quoth.caching import cached
from quoth.engines.engine import Floats
from quoth.engines.hub import VOCABULARIES, weight_files
from quoth.engines.speedups import SPEEDUPS
from quoth.errors import ModelError, require_extra
from quoth.files import digest, read_json

# These count positions from just after the padding id, which costs them two.
OFFSET_POSITIONS = {"roberta", "xlm-roberta", "camembert", "longformer", "mpnet", "xlm-roberta-xl"}


class Checkpoint:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.name = name
        if not (folder / "config.json").is_file():
            raise ModelError(f"{name} has no config.json. Name a model folder or a Hub id")
        self.config: dict[str, Any] = read_json(folder / "config.json")
        self.weight_files = weight_files(folder)
        if not self.weight_files:
            raise ModelError(f"{name} has no model.safetensors or pytorch_model.bin")

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the weights, configuration, tokenizer or speed-ups; not with the path."""
        names = (*VOCABULARIES, "merges.txt", "tokenizer_config.json", SPEEDUPS)
        small_files = [path for name in names for path in sorted(self.folder.glob(name))]
        return digest(self.config, *small_files, *self.weight_files)

    @property
    def public_name(self) -> str:
        """A Hub id, or a folder's name without the path to it: fit for files that get published."""
        return self.folder.resolve().name if Path(self.name).expanduser().is_dir() else self.name

    @property
    def is_large(self) -> bool:
        """Large models diverge at learning rates that suit base ones."""
        return int(self.config.get("hidden_size", 768)) >= 1024

    @property
    def first_position(self) -> int:
        is_offset = self.config.get("model_type") in OFFSET_POSITIONS
        return int(self.config.get("pad_token_id", 1)) + 1 if is_offset else 0

    @property
    def max_length(self) -> int:
        """The most tokens that the model reads at once."""
        return int(self.config.get("max_position_embeddings", 512)) - self.first_position

    def tensors(self) -> Tensors:
        try:
            return Tensors([self._as_safetensors(path) for path in self.weight_files])
        except Exception as error:  # safetensors and torch's unpickler raise their own kinds
            raise ModelError(f"Cannot read the weights of {self.name}: {error}") from error

    def lacks_head(self) -> ModelError:
        return ModelError(
            f"{self.name} is an encoder with no question-answering head, so its answers would be "
            f"random. Make a reader from it: quoth train DATA --model {self.name} -o DIR"
        )

    def _as_safetensors(self, path: Path) -> Path:
        if path.suffix == ".safetensors":
            return path

        def convert(folder: Path) -> None:
            require_extra("train", f"Converting {path.name}", "torch")
            import torch
            from safetensors.torch import save_file

            state = torch.load(path, map_location="cpu", weights_only=True)
            tensors = {key: value.contiguous().clone() for key, value in state.items()}
            save_file(tensors, folder / "model.safetensors")

        return cached("converted", digest(path), convert) / "model.safetensors"


class Tensors(Mapping[str, Floats]):
    """Tensors by name, each read as float32 when it is asked for."""

    def __init__(self, paths: list[Path]) -> None:
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        from safetensors import safe_open

        self._open: Any = safe_open
        self._paths = {name: path for path in paths for name in self._open(path, "np").keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> Floats:
        # Opened anew each time, so that pages already copied do not stay resident.
        with self._open(self._paths[name], "np") as file:
            return np.asarray(file.get_tensor(name), np.float32)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
