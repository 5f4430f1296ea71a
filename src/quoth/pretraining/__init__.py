"""New kinds of encoder from old ones: BigBird conversion, masked-LM and Splinter pre-training."""

from quoth.errors import require_extra

require_extra("train", "Pre-training", "torch", "transformers", "accelerate")

from quoth.pretraining.bigbird import extend  # noqa: E402
from quoth.pretraining.runs import pretrain  # noqa: E402

__all__ = ["extend", "pretrain"]
