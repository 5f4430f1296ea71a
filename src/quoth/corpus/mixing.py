"""One corpus out of several."""

import math
import random
from collections import Counter
from collections.abc import Sequence

from quoth.corpus.provenance import pair_keys, read_with_origin
from quoth.data import Data, Example
from quoth.errors import InputError, name_some, warn


def mix(
    sources: Sequence[Data],
    *,
    weights: Sequence[float] | None = None,
    unanswerable_share: float | None = None,
    deduplicate: bool = True,
    seed: int = 0,
) -> list[Example]:
    """Join data sets. A weight of 0.5 takes half of a source, and 3 takes it three times.

    Ids become "SOURCE-NUMBER:ID", and `meta` records the `source` and `source_id`.
    """
    weights = [1.0] * len(sources) if weights is None else weights
    if len(weights) != len(sources) or not all(0 < weight <= 1000 for weight in weights):
        raise InputError(f"Give {len(sources)} weights, one to a source, above 0 and up to 1000")
    generator = random.Random(seed)
    parts = [read_with_origin(source) for source in sources]
    if deduplicate:
        parts = _without_duplicates(parts)
    parts = [
        _resample(part, weight, generator) for part, weight in zip(parts, weights, strict=True)
    ]
    if unanswerable_share is not None:
        parts = _balance(parts, unanswerable_share, generator)
    uses: Counter[str] = Counter()
    mixed = []
    for number, part in enumerate(parts, start=1):
        for example in part:
            uses[id_ := f"{number}:{example.id}"] += 1
            mixed.append(example._replace(id=id_ if uses[id_] == 1 else f"{id_}~{uses[id_]}"))
    return mixed


def _without_duplicates(parts: list[list[Example]]) -> list[list[Example]]:
    """Keep the first copy of each question on a context, or the first with a label."""
    flat = [(number, example) for number, part in enumerate(parts) for example in part]
    best: dict[object, int] = {}
    for index, key in enumerate(pair_keys(example for _, example in flat)):
        if flat[index][1].is_labelled > flat[best.setdefault(key, index)][1].is_labelled:
            best[key] = index
    kept = set(best.values())
    if dropped := [example.id for index, (_, example) in enumerate(flat) if index not in kept]:
        warn(f"Left out {len(dropped):,} repeated questions: {name_some(dropped)}")
    unique: list[list[Example]] = [[] for _ in parts]
    for index in sorted(kept):
        unique[flat[index][0]].append(flat[index][1])
    return unique


def _resample(part: list[Example], weight: float, generator: random.Random) -> list[Example]:
    extra = generator.sample(range(len(part)), round(len(part) * (weight % 1)))
    return [part[index] for index in sorted([*range(len(part))] * int(weight) + extra)]


def _balance(
    parts: list[list[Example]], share: float, generator: random.Random
) -> list[list[Example]]:
    """Thin out the kind that is too common, first in the sources where it is commonest."""
    counts = Counter(e.is_unanswerable for part in parts for e in part if e.is_labelled)
    if not 0 <= share < 1:
        raise InputError(f"The unanswerable share must be at least 0 and below 1, not {share}")
    if not counts[False] or (share and not counts[True]):
        raise InputError(
            "A share needs both answerable and unanswerable questions. "
            "`quoth data negatives` makes unanswerable ones"
        )
    thin_unanswerable = counts[True] >= share * counts.total()
    odds = share / (1 - share)
    quota = round(counts[False] * odds if thin_unanswerable else counts[True] / odds)
    ranked = []
    for number, part in enumerate(parts):
        common = [
            index
            for index, example in enumerate(part)
            if example.is_labelled and example.is_unanswerable == thin_unanswerable
        ]
        generator.shuffle(common)
        others = len(part) - len(common) or math.ulp(1)
        ranked += [(rank / others, number, index) for rank, index in enumerate(common, start=1)]
    dropped = {(number, index) for _, number, index in sorted(ranked)[quota:]}
    if dropped:
        kind = "unanswerable" if thin_unanswerable else "answerable"
        warn(f"Left out {len(dropped):,} {kind} questions to reach the share")
    return [
        [example for index, example in enumerate(part) if (number, index) not in dropped]
        for number, part in enumerate(parts)
    ]
