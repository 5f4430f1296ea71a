"""The spans of a translation that might be an answer, and the evidence for each."""

from typing import Any, NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from quoth.corpus.alignment.words import Words
from quoth.data import Label

Array = np.typing.NDArray[Any]

_SURROUNDINGS = 250  # words on each side of the answer that take part
_ENDS_TRIED = 8
_SPANS_KEPT = 300


class Evidence(NamedTuple):
    spans: Array
    """`[candidates, 2]`: start and end characters in the translation."""
    features: dict[str, Array]
    support: dict[str, float]
    """Whether the translation has the answer at all, which ranking the spans cannot tell."""


def gather_evidence(source: Words, answer: Label, target: Words, hint: str = "") -> Evidence | None:
    """`hint` is the answer translated on its own, if there is one."""
    inside = np.flatnonzero((source.ends > answer.start) & (source.starts < answer.end))
    if not len(inside) or not len(target.starts):
        return None
    stretch = len(target.starts) / len(source.starts)
    slack = _SURROUNDINGS + len(source.starts) // 20  # a long translation drifts further
    rows = slice(max(0, inside[0] - slack), inside[-1] + slack + 1)
    columns = slice(int(rows.start * stretch), int(rows.stop * stretch) + 1)
    source, target = source.select(rows), target.select(columns)
    own = slice(inside[0] - rows.start, inside[-1] + 1 - rows.start)

    cosine = source.vectors @ target.vectors.T
    affinity = _affinity(cosine, source, target)
    forward, backward = _softmax(affinity, 1), _softmax(affinity, 0)
    # For each target word: how much of the answer lands on it, and how much of it comes from there.
    landing, origin = forward[own].sum(axis=0), backward[own].sum(axis=0)
    mutual = np.sqrt(forward * backward)
    tied, tied_elsewhere = mutual[own].sum(axis=0), mutual.sum(axis=0) - mutual[own].sum(axis=0)
    first, last = _candidates(
        np.minimum(landing, 1) + origin - 0.6, (own.stop - own.start) * stretch
    )

    def total(values: Array) -> Array:
        sums = np.concatenate([[0], np.cumsum(values)])
        return np.asarray(sums[last + 1] - sums[first])

    spans = np.column_stack([target.starts[first], target.ends[last]])
    texts = [target.text[start:end] for start, end in spans.tolist()]
    length = last - first + 1
    characters = np.log(
        (np.diff(spans)[:, 0] + 2) / (len(answer.text) * len(target.text) / len(source.text) + 2)
    )
    features = {
        "coverage": total(landing) / (own.stop - own.start),
        "purity": total(origin) / length,
        "tied": total(tied),
        "tied_elsewhere": total(tied_elsewhere),
        "stray": np.log1p(total(1 - origin).clip(0)),
        "words": np.log(length),
        "longer": characters,
        "length_gap": np.abs(characters),
        "unbalanced": np.array([_is_unbalanced(t) > _is_unbalanced(answer.text) for t in texts]),
    }
    for name, text in (("same", answer.text), ("hint", hint)):
        likeness = process.cdist(
            [text.casefold()], texts, scorer=fuzz.ratio, processor=str.casefold
        )
        features |= {name: likeness[0] / 100, f"{name}_closely": (likeness[0] / 100) ** 6}
    signals = {"origin": origin, "tied": tied, "tied_elsewhere": tied_elsewhere}
    sides = ("start", first, own.start, -1), ("end", last, own.stop - 1, 1)
    for side, edge, own_edge, outward in sides:
        found = _edge_features(source, target, affinity, mutual, signals, edge, own_edge, outward)
        features |= {f"{side}_{name}": values for name, values in found.items()}
    nearby = slice(max(0, own.start - 6), own.stop + 6)
    support = {
        "answer_cosine": float(cosine[own].max(axis=1).mean()),
        "nearby_cosine": float(cosine[nearby].max(axis=1).mean()),
        "nearby_tied": float(mutual[nearby].sum(axis=1).mean()),
    }
    return Evidence(spans, features, support)


def _softmax(values: Array, axis: int) -> Array:
    weights = np.exp(values - values.max(axis=axis, keepdims=True))
    return np.asarray(weights / weights.sum(axis=axis, keepdims=True))


def _affinity(cosine: Array, source: Words, target: Words) -> Array:
    """`[source, target]` logits. A pair gains if its neighbours pair up, which parts repeats."""
    # Discount words that are near everything.
    centred = cosine - cosine.mean(axis=0) / 2 - cosine.mean(axis=1, keepdims=True) / 2
    drift = source.starts[:, None] / len(source.text) - target.starts / len(target.text)
    logits = 30 * centred - 4 * np.abs(drift).astype(np.float32)
    rows, columns = (_neighbourhood(count, 3 * count / len(cosine)) for count in cosine.shape)
    for _ in range(2):
        mutual = np.sqrt(_softmax(logits, 0) * _softmax(logits, 1))
        support = rows @ mutual @ columns - mutual
        logits = 30 * centred + 2 * np.log(support.clip(0) + 0.05)
    return np.asarray(logits)


def _neighbourhood(count: int, reach: float) -> Array:
    positions = np.arange(count, dtype=np.float32)
    return np.asarray(np.exp(-np.abs(positions[:, None] - positions).clip(max=30 * reach) / reach))


def _candidates(gain: Array, expected_length: float) -> tuple[Array, Array]:
    """First and last words of the spans that gather most `gain`."""
    sums = np.concatenate([[0], np.cumsum(gain)])
    first = np.arange(len(gain))[:, None]
    last = first + np.arange(min(len(gain), int(2.5 * expected_length) + _ENDS_TRIED))
    first, last = np.broadcast_to(first, last.shape)[last < len(gain)], last[last < len(gain)]
    best = np.argsort(sums[first] - sums[last + 1], kind="stable")[:_SPANS_KEPT]
    return first[best], last[best]


def _is_unbalanced(text: str) -> bool:
    pairs = ("()", "[]", "«»", "（）", "《》", "「」")
    quotes = sum(map(text.count, '"“”„'))
    return (
        any(text.count(left) != text.count(right) for left, right in map(list, pairs))
        or quotes % 2 == 1
    )


def _edge_features(
    source: Words,
    target: Words,
    affinity: Array,
    mutual: Array,
    signals: dict[str, Array],
    edge: Array,
    own_edge: int,
    outward: int,
) -> dict[str, Array]:
    """What the words just inside and just outside one end of each span say."""
    beyond, own_beyond = edge + outward, own_edge + outward
    exists = (beyond >= 0) & (beyond < len(target.starts))
    beyond = beyond.clip(0, len(target.starts) - 1)
    has_own_beyond = 0 <= own_beyond < len(source.starts)
    own_beyond = own_beyond if has_own_beyond else own_edge

    def shapes(words: Words, indices: Array) -> dict[str, Array]:
        texts = [words.text[words.starts[index] : words.ends[index]] for index in indices]
        return {
            "symbol": np.array([not text[0].isalnum() for text in texts]),
            "capital": np.array([text[0].isupper() for text in texts]),
            "short": np.array([len(text) <= 3 and text.islower() for text in texts]),
        }

    features: dict[str, Array] = {}
    for name, values in signals.items():
        features |= {f"inside_{name}": values[edge], f"outside_{name}": values[beyond] * exists}
    features["inside_match"] = mutual[own_edge, edge]
    features["outside_match"] = mutual[own_beyond, beyond] * exists * has_own_beyond
    features["inside_affinity"] = (affinity[own_edge, edge] - affinity[own_edge].max()) / 10
    inside, outside = shapes(target, edge), shapes(target, beyond)
    own = shapes(source, np.array([own_edge, own_beyond]))
    for name in inside:
        features[f"inside_{name}"] = inside[name] & ~own[name][0]
        features[f"inside_{name}_too"] = inside[name] & own[name][0]
        features[f"outside_{name}"] = outside[name] & exists
        features[f"outside_{name}_too"] = outside[name] & exists & own[name][1]
    # Where words are not spaced, like vectors are the only sign that two characters are one word.
    gaps = target.starts[np.maximum(edge, beyond)] - target.ends[np.minimum(edge, beyond)]
    is_joined = (gaps == 0) & ~inside["symbol"] & ~outside["symbol"]
    cohesion = (target.vectors[edge] * target.vectors[beyond]).sum(axis=1) * exists
    features |= {"touching": gaps == 0, "joined": is_joined, "cohesion": cohesion}
    return features | {"joined_cohesion": is_joined * cohesion}
