"""Sentence boundaries, found by punctuation so that they need no model."""

from collections.abc import Iterator

import regex

from quoth.text.scripts import strip_span

_BOUNDARY = regex.compile(
    r"""
      (?<! \b(?:\p{Lu}|Mrs?|Ms|Dra?|Prof|Sra?|St|Mt|Jr|Gen|Rev|No|Nr|Fig|vs?|al|ca?|cf|e\.g|i\.e) )
      \. ["'”’»)\]]* (?= \s++ [^\p{Ll}] )
    | [!?…]++ ["'”’»)\]]* (?= \s++ [^\p{Ll}] )
    | [。！？।॥؟۔።။។]++ ["'”’」』）]*
    | (?<= \p{Thai}{20} ) [ ] (?= \p{Thai}{10} )    # Thai ends a sentence with a space
    | \n [^\S\n]*+ \n | \f
    """,
    regex.VERBOSE,
)
_REACH = 300


def split_sentences(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """The spans of the sentences in `text[start:end]`, without the white space between them."""
    end = len(text) if end is None else end
    for stop in [*(match.end() for match in _BOUNDARY.finditer(text, start, end)), end]:
        first, last = strip_span(text, start, stop)
        if first < last:
            yield first, last
        start = stop


def sentence_around(text: str, start: int, end: int) -> tuple[int, int]:
    """The sentences that hold a span, cut short if they run far beyond it."""
    nearby = split_sentences(text, max(0, start - _REACH), min(len(text), end + _REACH))
    edges = [edge for span in nearby if span[0] < end and span[1] > start for edge in span]
    return min([start, *edges]), max([end, *edges])
