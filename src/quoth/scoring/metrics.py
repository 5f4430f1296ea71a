"""Scores of one answer against its gold answers, from 0 to 1. No golds means unanswerable."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from quoth.scoring.normalization import normalize
from quoth.text.language import ENGLISH


def exact_match(prediction: str, golds: Sequence[str], language: str = ENGLISH) -> float:
    return float(normalize(prediction, language) in _gold_words(language, *golds))


def f1(prediction: str, golds: Sequence[str], language: str = ENGLISH) -> float:
    predicted = normalize(prediction, language)
    return max(_word_f1(predicted, gold) for gold in _gold_words(language, *golds))


def jaccard(prediction: str, golds: Sequence[str]) -> float:
    """The chaii competition's score: sets of lower-case words, with their punctuation."""
    predicted = set(prediction.lower().split())
    return max(
        len(predicted & gold) / len(predicted | gold) if predicted | gold else 1.0
        for gold in (set(text.lower().split()) for text in golds or [""])
    )


@lru_cache(maxsize=16)  # a question is scored several times in a row
def _gold_words(language: str, *golds: str) -> list[list[str]]:
    return [words for gold in set(golds) if (words := normalize(gold, language))] or [[]]


def _word_f1(predicted: list[str], gold: list[str]) -> float:
    if not predicted or not gold:
        return float(predicted == gold)
    return 2 * (Counter(predicted) & Counter(gold)).total() / (len(predicted) + len(gold))
