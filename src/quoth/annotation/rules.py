"""What makes a good question."""

from difflib import SequenceMatcher

import regex

from quoth.data import Example, Label
from quoth.scoring import f1
from quoth.scoring.outcomes import RIGHT, golds_of
from quoth.text.scripts import UNSPACED, WORD

TARGET = 4
"""Unanswerable questions for each paragraph."""
KINDS = {
    "antonym": "Negate it, or use a word of the opposite meaning.",
    "entity-swap": "Replace a name, number or date with another.",
    "ambiguity": "Ask for more precision than the text gives.",
    "out-of-context": "Ask about the same subject, but something that the text leaves out.",
    "semantic-similarity": "Ask something close in meaning to the text, yet not the same.",
}
_COPIED_WORDS = 5
_UNSPACED = regex.compile(f"[{UNSPACED}]")


def copied_text(question: str, context: str) -> str:
    """The question's longest run of words from the context, if that is long enough to be a copy."""
    matches = list(WORD.finditer(question))
    words = [match[0].casefold() for match in matches]
    first, _, size = SequenceMatcher(
        None, words, WORD.findall(context.casefold()), False
    ).find_longest_match()
    run = [word for word in words[first : first + size] if word[0].isalnum()]
    length = sum(0.5 if _UNSPACED.match(word) else 1 for word in run)
    return (
        question[matches[first].start() : matches[first + size - 1].end()]
        if length >= _COPIED_WORDS
        else ""
    )


def is_fooled(reply: str, question: str, context: str, answer: str | None) -> bool:
    """`answer` is None for an unanswerable question."""
    example = Example("", question, context, () if answer is None else (Label(answer),))
    return f1(reply, *golds_of(example)) < RIGHT
