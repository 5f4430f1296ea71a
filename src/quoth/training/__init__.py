"""Making readers: fine-tuning in stages and folds, and the search for its settings."""

from quoth.errors import require_extra

require_extra("train", "Training", "torch", "transformers", "accelerate", "optuna")

from quoth.training.runs import train, train_jointly  # noqa: E402
from quoth.training.search import tune  # noqa: E402
from quoth.training.settings import Stage, TrainSettings  # noqa: E402

__all__ = ["Stage", "TrainSettings", "train", "train_jointly", "tune"]
