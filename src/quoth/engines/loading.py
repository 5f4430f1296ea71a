"""Which engine a checkpoint gets."""

import sys
from pathlib import Path

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.encoder import is_supported
from quoth.engines.engine import Engine, EngineOptions
from quoth.engines.tokenizer import Tokenizer
from quoth.errors import require_extra


def load_engine(checkpoint: Checkpoint, tokenizer: Tokenizer, options: EngineOptions) -> Engine:
    device = options.device or best_device()
    if device == "cpu" and is_supported(checkpoint.config):
        from quoth.engines.preparation import load_cpu_engine

        return load_cpu_engine(checkpoint, tokenizer, options)
    purpose = f"Running a {checkpoint.config.get('model_type')} model on {device}"
    require_extra("train", purpose, "torch", "transformers")
    from quoth.engines.torch_engine import load_torch_engine

    return load_torch_engine(checkpoint, tokenizer, device, options)


def best_device() -> str:
    """CUDA if torch can use it. Importing torch takes seconds, so look for a driver first."""
    has_driver = any(Path(path).exists() for path in ("/dev/nvidiactl", "/dev/dxg"))
    if not has_driver and "torch" not in sys.modules:
        return "cpu"
    try:
        import torch
    except ImportError:
        return "cpu"
    return "cuda" if torch.cuda.is_available() else "cpu"
