"""Where characters and words begin and end."""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""A character class of the scripts that put no spaces between words."""

# These write particles and prepositions onto a word, so an answer is often part of one.
_OPEN_ENDED = regex.compile(rf"[{UNSPACED}\p{{Hangul}}\p{{Arabic}}\p{{Hebrew}}]")
_PUNCTUATION = regex.compile(r"\p{P}")
_GRAPHEME = regex.compile(r"\X")
_LONGEST_GRAPHEME = 64

WORD = regex.compile(rf"(?=[{UNSPACED}])\X|(?:(?![{UNSPACED}])[\w\u200c\u200d])+|(?=\S)\X")
"""A word or a symbol; in a script without spaces, one character."""


def snap_to_graphemes(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span until it cuts no character as a person sees it."""
    return _grapheme_around(text, start)[0], _grapheme_around(text, end)[1]


def _grapheme_around(text: str, position: int) -> tuple[int, int]:
    if position <= 0 or position >= len(text) or text[position - 1 : position + 1].isascii():
        return position, position
    earliest = max(0, position - _LONGEST_GRAPHEME)
    origin = max(earliest, text.rfind(" ", earliest, position))
    for grapheme in _GRAPHEME.finditer(text, origin, position + _LONGEST_GRAPHEME):
        if grapheme.start() < position < grapheme.end():
            return grapheme.span()
        if grapheme.end() >= position:
            break
    return position, position


def is_inside_word(text: str, position: int) -> bool:
    """Whether an answer that started or ended at `position` would cut a word in two."""
    pair = text[max(0, position - 1) : position + 1]
    if len(pair) < 2 or pair[0].isspace() or pair[1].isspace() or _OPEN_ENDED.search(pair):
        return False
    return len(_PUNCTUATION.findall(pair)) != 1


def strip_span(text: str, start: int, end: int) -> tuple[int, int]:
    """Narrow a span to leave out the white space at its ends."""
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())
