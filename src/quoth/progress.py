"""Progress bars on standard error. Setting TQDM_DISABLE=1 turns them off."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(
    items: Iterable[Any] | None,
    label: str,
    *,
    unit: str,
    total: int | None = None,
    initial: int = 0,
) -> tqdm[Any]:
    """A bar that stays hidden for quick work, and redraws seldom in a log."""
    interval = 0.2 if sys.stderr.isatty() else 15.0
    return tqdm(
        items, label, total, unit=f" {unit}", initial=initial, delay=1.5, mininterval=interval
    )
