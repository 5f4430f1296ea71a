"""Spans that recur in a passage, found with no knowledge of its language."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set

import regex

from quoth.text.scripts import UNSPACED, WORD

_LONGEST = 10
_STOP_SHARE = 0.2
_UNSPACED = regex.compile(f"[{UNSPACED}]")


def find_stop_words(passages: Iterable[str]) -> set[str]:
    """The words that are in a fifth of all passages."""
    words = [set(WORD.findall(passage.casefold())) for passage in passages]
    counts = Counter(word for own in words for word in own)
    return {word for word, count in counts.items() if count > max(2, _STOP_SHARE * len(words))}


def recurring_spans(text: str, stop_words: Set[str]) -> list[list[tuple[int, int]]]:
    """Groups of places with the same words. The longest go first, and none overlap."""
    matches = list(WORD.finditer(text))
    words = tuple(match[0].casefold() for match in matches)
    is_free, groups = [True] * len(words), []
    for gram, firsts in _repeats(words):
        if not _could_be_an_answer(gram, stop_words):
            continue
        size = len(gram)
        chosen: list[int] = []
        for first in firsts:
            if all(is_free[first : first + size]) and (not chosen or first >= chosen[-1] + size):
                chosen.append(first)
        if len(chosen) > 1:
            for first in chosen:
                is_free[first : first + size] = [False] * size
            groups.append([(matches[n].start(), matches[n + size - 1].end()) for n in chosen])
    return groups


def _repeats(words: tuple[str, ...]) -> list[tuple[tuple[str, ...], list[int]]]:
    """Each run of words that occurs twice, longest first, with the places where it starts."""
    found: list[tuple[tuple[str, ...], list[int]]] = []
    starts = list(range(len(words)))
    for size in range(1, _LONGEST + 1):
        places = defaultdict(list)
        for first in starts:
            if first + size <= len(words):
                places[words[first : first + size]].append(first)
        repeats = [(gram, firsts) for gram, firsts in places.items() if len(firsts) > 1]
        # A run can recur only where the run one word shorter does.
        starts = sorted(first for _, firsts in repeats for first in firsts)
        found = repeats + found
    return found


def _could_be_an_answer(gram: tuple[str, ...], stop_words: Set[str]) -> bool:
    if not (gram[0][0].isalnum() and gram[-1][0].isalnum()):
        return False
    if _UNSPACED.match(gram[0]):  # these are characters, and common ones begin many words
        return len(gram) > 1 and not stop_words >= set(gram)
    return gram[0] not in stop_words and gram[-1] not in stop_words and len("".join(gram)) > 1
