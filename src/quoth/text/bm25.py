"""Lexical ranking that needs no knowledge of the language."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from quoth.text.scripts import WORD

_STEM_LENGTH = 5  # a crude stem, but one that works in every language
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75


def _terms(text: str) -> list[str]:
    return [word[:_STEM_LENGTH] for word in WORD.findall(text.casefold()) if word[0].isalnum()]


class Bm25:
    def __init__(self, passages: Iterable[str]) -> None:
        postings = defaultdict(list)
        lengths = []
        for index, passage in enumerate(passages):
            counts = Counter(_terms(passage))
            lengths.append(counts.total() + 1)
            for term, count in counts.items():
                postings[term].append((index, count))
        self._postings = {term: np.array(rows).T for term, rows in postings.items()}
        relative = np.array(lengths) / np.mean(lengths)
        self._damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative)

    def scores(self, query: str) -> NDArray[np.float64]:
        """One score for each passage."""
        scores = np.zeros(len(self._damping))
        for term in sorted(self._postings.keys() & set(_terms(query))):
            passages, counts = self._postings[term]
            rarity = math.log((len(scores) + 1) / (len(passages) + 0.5))
            scores[passages] += rarity * counts / (counts + self._damping[passages])
        return scores
