"""The matcher of Vaca-Serrano (2022): the run of words most like the translated answer.

A run scores the words that it shares with the answer, less the difference in length, plus 2 if the
first words match and 2 if the last do. Only runs around shared words can win, so only those are
tried.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, count

from quoth.data import Label

LONGEST_RUN = 200
_BONUS = 2

_split = lru_cache(maxsize=1)(str.split)  # a context's questions come together


def match_words(answer: str, context: str, position: float = 0.0) -> tuple[Label, float] | None:
    """The best run and its share of a perfect score; None if no word is shared.

    Ties go to the run that starts nearest `position`, a fraction of the context, then the first,
    then the shortest.
    """
    wanted, words = answer.split(), _split(context)
    stock = dict.fromkeys(wanted, 0)
    for word in wanted:
        stock[word] += 1
    hits = list(compress(count(), map(stock.__contains__, words)))
    if not hits:
        return None
    size, total, target = len(wanted), len(words), position * len(words)
    ideal, reach = min(size, LONGEST_RUN, total), min(2 * size + 2 * _BONUS, LONGEST_RUN)
    best = (-size, 0.0, 0, 0)  # score, then what breaks ties, negated
    for index, first in enumerate(hits):
        opening = _BONUS * (words[first] == wanted[0])
        left, shared = stock.copy(), 0
        for last in hits[index : index + reach]:
            if last - first >= reach:
                break
            word = words[last]
            shared += left[word] > 0
            left[word] -= 1
            closing = _BONUS * (word == wanted[-1])
            if shared + opening + closing < best[0]:
                continue
            for start, end in _runs_around(first, last + 1, ideal, total, target):
                bonus = opening * (start == first) + closing * (end == last + 1)
                score = shared + bonus - abs(end - start - size)
                best = max(best, (score, -abs(start - target), -start, -end))
    score, _, start, end = best
    return _as_label(context, -start, -end), max(0.0, score / (size + 2 * _BONUS))


def _runs_around(
    start: int, end: int, ideal: int, total: int, target: float
) -> Iterator[tuple[int, int]]:
    """A run as it is, and lengthened to the ideal: to the right, the left, or toward `target`."""
    yield start, end
    if end - start < ideal:
        yield start, min(total, start + ideal)
        yield max(0, end - ideal), end
        nearest = -int((0.5 - target) // 1)  # a half rounds down
        start = max(0, end - ideal, min(nearest, start, total - ideal))
        yield start, start + ideal


def _as_label(context: str, first: int, stop: int) -> Label:
    onward = context.split(None, first)[-1]
    parts = onward.split(None, stop - first)
    text = onward[: len(onward) - len(parts[-1])] if len(parts) > stop - first else onward
    return Label(text.rstrip(), len(context) - len(onward))
