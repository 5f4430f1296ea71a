"""What `tune` searches. The "phase" presets are those of Vaca-Serrano (2022)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from quoth.engines.checkpoint import Checkpoint
from quoth.errors import InputError


class Preset(NamedTuple):
    trials: int
    random_trials: int
    epochs: Sequence[int]


_PHASE_TWO_EPOCHS = (3, 5, 7, 10, 15, 20, 25, 30)
PRESETS = {
    "quick": Preset(10, 4, (1, 2, 3, 4)),
    "phase-one": Preset(20, 10, (2, 3, 5, 7)),
    "phase-two-v1": Preset(120, 25, _PHASE_TWO_EPOCHS),
    "phase-two-v2": Preset(200, 40, _PHASE_TWO_EPOCHS),
}


def search_space(
    preset: str, extras: Sequence[str], base: Checkpoint, fixed: Mapping[str, Any]
) -> dict[str, BaseDistribution]:
    """The settings to search, less those that the user has `fixed`."""

    def log_scale(low: float, high: float) -> FloatDistribution:
        return FloatDistribution(low, high, log=True)

    space: dict[str, BaseDistribution] = {
        "learning_rate": log_scale(5e-6, 5e-5 if base.is_large else 8e-5),
        "epochs": CategoricalDistribution(PRESETS[preset].epochs),
        "batch_size": CategoricalDistribution((8, 16, 32)),
    }
    if preset != "quick":
        space |= {
            "batch_size": CategoricalDistribution((16, 32, 48, 64, 128)),
            "warmup": log_scale(0.01, 0.1),
            "weight_decay": log_scale(1e-3, 0.3),
            "adam_epsilon": log_scale(1e-10, 1e-6),
        }
    lengths = [n for n in (256, 320, 384, 512) if n <= base.max_length] or [base.max_length]
    shortest = int(fixed.get("window_length") or min(lengths))
    optional: dict[str, dict[str, BaseDistribution]] = {
        "sam": {"sam_rho": log_scale(0.01, 0.2)},
        "windows": {
            "window_length": CategoricalDistribution(lengths),
            "overlap": CategoricalDistribution([shortest * n // 8 for n in (1, 2, 3, 4)]),
        },
    }
    for extra in extras:
        if extra not in optional:
            raise InputError(f"Cannot also search {extra!r}. Choose from {', '.join(optional)}")
        space |= optional[extra]
    pinned = {*fixed, *["epochs"] * ("steps" in fixed)}
    return {name: values for name, values in space.items() if name not in pinned}
