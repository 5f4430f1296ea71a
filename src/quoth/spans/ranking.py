"""Which passages are likely to hold an answer, judged without running the model.

Passages are matched on the model's own tokens, so any script works. A token also matches those
whose embeddings are near its own: other forms of the word, synonyms, and translations.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth.documents import Documents
from quoth.engines.engine import Floats, Integers
from quoth.progress import progress
from quoth.spans.windows import Windower

_NEIGHBOURS = 32
_UNRELATED = 0.15
"""A cosine similarity that counts for nothing."""
_ROWS_AT_ONCE = 4096
_LEAST_DISTRUST = 0.05
# On articles and scientific papers, these keep the answer's passage for 99% of questions.
_BUDGET = 2.5
_FEWEST = 4
_ACCIDENT = 0.4
"""A passage on another subject can match this much of a question."""
_LENGTH_WEIGHT = 0.3
_LONG_DOCUMENT = 32


class Ranking(NamedTuple):
    passages: NDArray[np.int64]
    """Rows of document, first token and stop, the likeliest first."""
    chances: NDArray[np.float64]
    worth_reading: int


class Index:
    def __init__(self, windower: Windower, documents: Documents) -> None:
        texts = (
            progress(documents, "Indexing", unit="documents") if len(documents) > 1 else documents
        )
        self.documents = [windower.tokenizer.encode(document.text) for document in texts]
        # Copies would get the same logits, so only the first is read.
        first_of: dict[bytes, tuple[int, int, int]] = {}
        for number, tokens in enumerate(self.documents):
            for first, stop in windower.passages(tokens):
                first_of.setdefault(tokens.ids[first:stop].tobytes(), (number, first, stop))
        rows = list(first_of.values())
        self._passages = np.array(rows, np.int64).reshape(-1, 3)
        distinct = [np.unique(self.documents[number].ids[a:b]) for number, a, b in rows]
        ids = np.concatenate([np.empty(0, np.int32), *distinct])
        owners = np.arange(len(rows), dtype=np.int32).repeat(list(map(len, distinct)))
        # The passages that hold vocabulary[n] are postings[edges[n] : edges[n + 1]].
        self._postings = owners[np.argsort(ids, kind="stable")]
        self._vocabulary, counts = np.unique(ids, return_counts=True)
        self._edges = np.concatenate([[0], np.cumsum(counts)])
        # A long passage has more tokens with which to match by accident.
        sizes = np.bincount(owners, minlength=1)
        self._damping = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * sizes / sizes.max(initial=1)

    def rank(self, question: Integers, room: int, vectors: WordVectors) -> Ranking:
        """`room` is how many tokens fit beside the question."""
        if len(self.documents) == 1 and 0 < len(self.documents[0]) <= room:
            return Ranking(np.array([[0, 0, len(self.documents[0])]]), np.ones(1), 1)
        count = len(self._passages)
        if count <= 1:
            return Ranking(self._passages, np.ones(count), count)
        scores, coverage = self._score(question, vectors)
        order = np.argsort(-scores, kind="stable")
        chances = _chances(scores[order], coverage)
        return Ranking(self._passages[order], chances, _worth_reading(count, coverage))

    def _score(self, question: Integers, vectors: WordVectors) -> tuple[NDArray[np.float64], float]:
        """Each passage's score, and the best one's share of what a perfect match would get."""
        count = len(self._passages)
        scores, perfect = np.zeros(count), 1e-9
        for likeness in vectors.compare(np.unique(question), self._vocabulary):
            match = np.zeros(count)
            nearest = np.argpartition(-likeness, min(_NEIGHBOURS, len(likeness) - 1))[:_NEIGHBOURS]
            for word in nearest[np.argsort(likeness[nearest])]:  # the nearest is written last
                holders = self._postings[self._edges[word] : self._edges[word + 1]]
                match[holders] = max(0, likeness[word] - _UNRELATED) / (1 - _UNRELATED)
            rarity = math.log((count + 1) / (match.sum() + 0.5))
            scores += rarity * match
            perfect += rarity
        return scores / self._damping, float(scores.max() / perfect)


def _chances(scores: NDArray[np.float64], coverage: float) -> NDArray[np.float64]:
    """The less of the question the best passage matches, the less the ranking is believed."""
    distrust = max(_LEAST_DISTRUST, (1 - coverage) ** 3)
    believed = np.exp(scores - np.logaddexp.reduce(scores))
    return np.asarray((1 - distrust) * believed + distrust / len(scores))


def _worth_reading(count: int, coverage: float) -> int:
    """A few passages after a close match, and all of them after none.

    A large collection matches more of any question by accident, so it gets more.
    """
    budget = _BUDGET * max(1, math.log(count, _LONG_DOCUMENT)) / max(coverage, 1e-6) ** 2
    budget *= max(1, _ACCIDENT / max(coverage, 1e-6)) ** 4
    return min(count, max(_FEWEST, math.ceil(budget)))


class WordVectors:
    """A model's input embeddings, which are read only as they are needed."""

    def __init__(self, table: Floats) -> None:
        self._table = table

    @cached_property
    def _centre(self) -> Floats:
        """Embeddings share a direction, which would make all words look alike."""
        return np.asarray(self._table[:: max(1, len(self._table) // 512)].mean(axis=0))

    def compare(self, first: Integers, second: Integers) -> Floats:
        """`[first, second]` cosine similarities."""
        own, blocks = self._unit(first), range(0, len(second), _ROWS_AT_ONCE)
        return np.hstack([own @ self._unit(second[n : n + _ROWS_AT_ONCE]).T for n in blocks])

    def _unit(self, ids: Integers) -> Floats:
        rows = self._table[ids] - self._centre
        rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-9
        return rows
