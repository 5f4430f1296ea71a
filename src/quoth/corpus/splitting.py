"""Splits and folds that keep each document on one side."""

import random
from collections.abc import Mapping, Sequence

from quoth.corpus.provenance import pair_keys, pool, read_with_origin
from quoth.data import Data, Example
from quoth.errors import InputError, warn


def split(
    data: Data, shares: Mapping[str, float] | None = None, *, by: str = "document", seed: int = 0
) -> dict[str, list[Example]]:
    """Hold out shares of the questions, by default {"validation": 0.1}. The rest is "train"."""
    shares = {"validation": 0.1} if shares is None else shares
    if "train" in shares or min(shares.values(), default=0) <= 0 or not sum(shares.values()) < 1:
        raise InputError("The held-out shares must each be above 0, and add up to less than 1")
    *held_out, rest = partition(read_with_origin(data), list(shares.values()), by=by, seed=seed)
    return {"train": rest} | dict(zip(shares, held_out, strict=True))


def folds(data: Data, count: int, *, by: str = "document", seed: int = 0) -> list[list[Example]]:
    """`count` parts of about one size. Train on all but one, and test on that one."""
    if count < 2:
        raise InputError(f"There must be at least 2 folds, not {count}")
    return partition(read_with_origin(data), [1 / count] * (count - 1), by=by, seed=seed)


def fold_pairs(parts: Sequence[list[Example]]) -> dict[str, list[Example]]:
    """For each fold N, "fold-N-validation", and the other folds as "fold-N-train"."""
    pairs = {}
    for number, left_out in enumerate(parts, start=1):
        pairs[f"fold-{number}-train"] = [e for part in parts if part is not left_out for e in part]
        pairs[f"fold-{number}-validation"] = left_out
    return pairs


def resplit(
    data: Data,
    trained_on: Sequence[Data],
    *,
    share: float = 0.15,
    by: str = "document",
    seed: int = 0,
) -> dict[str, list[Example]]:
    """Hold out a share of pooled data, then move back what an earlier stage trained on.

    With `by="question"`, this is the "v2" split of Vaca-Serrano (2022).
    """
    parts = split(data, {"validation": share}, by=by, seed=seed)
    earlier = pool(trained_on)
    held_out = parts["validation"]
    leaked = {
        index - len(earlier)
        for group in _groups(earlier + held_out, by)
        if group[0] < len(earlier)
        for index in group
        if index >= len(earlier)
    }
    if len(leaked) == len(held_out):
        raise InputError("The earlier stage trained on all that was held out. Add unseen data")
    if leaked:
        warn(f"Moved {len(leaked):,} questions back to training: the earlier stage has seen them")
    return {
        "train": parts["train"] + [held_out[index] for index in sorted(leaked)],
        "validation": [example for index, example in enumerate(held_out) if index not in leaked],
    }


def partition(
    examples: Sequence[Example], shares: Sequence[float], *, by: str = "document", seed: int = 0
) -> list[list[Example]]:
    """One part for each share, then the rest. None is empty, and each keeps the input's order."""
    remaining = _groups(examples, by)
    if len(remaining) <= len(shares):
        raise InputError(
            f"Cannot make {len(shares) + 1} parts from {len(remaining)} {by}s. "
            "Add data, or split by context or by question"
        )
    random.Random(seed).shuffle(remaining)
    parts: list[list[int]] = []
    for number, share in enumerate(shares):
        part: list[int] = []
        spare = len(remaining) - (len(shares) - number)  # the later parts need a group each
        passed_over = []
        for group in remaining:
            if spare and len(part) + len(group) / 2 < share * len(examples):
                part += group
                spare -= 1
            else:
                passed_over.append(group)
        if not part:
            passed_over.remove(part := min(passed_over, key=len))
        parts.append(part)
        remaining = passed_over
    parts.append([index for group in remaining for index in group])
    return [[examples[index] for index in sorted(part)] for part in parts]


def partition_somehow(
    examples: Sequence[Example], shares: Sequence[float], *, seed: int = 0
) -> list[list[Example]]:
    """By document, or where there are too few of those, by context or by question."""
    for by in ("document", "context", "question"):
        try:
            parts = partition(examples, shares, by=by, seed=seed)
        except InputError:
            continue
        if by != "document":
            warn(f"The data has too few documents, so it is split by {by}, and scores will flatter")
        return parts
    raise InputError(f"{len(examples)} questions are too few to fit on some and check on the rest")


def _groups(examples: Sequence[Example], by: str) -> list[list[int]]:
    """The indices that must stay together, in order. Copies always do, whatever their titles."""
    if by not in {"document", "context", "question"}:
        raise InputError(f"Cannot split by {by!r}. Choose document, context or question")
    leaders = list(range(len(examples)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_with: dict[object, int] = {}
    for index, (example, pair) in enumerate(zip(examples, pair_keys(examples), strict=True)):
        keys: list[object] = [pair if by == "question" else pair[0]]
        if by == "document" and example.title:
            keys.append(example.title)
        for key in keys:
            leaders[leader(index)] = leader(first_with.setdefault(key, index))
    groups: dict[int, list[int]] = {}
    for index in range(len(examples)):
        groups.setdefault(leader(index), []).append(index)
    return list(groups.values())
