"""A corpus as passages of one length, cached on disk and memory-mapped."""

from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quoth.caching import cached
from quoth.data.texts import read_texts
from quoth.engines.engine import Integers
from quoth.engines.tokenizer import Tokenizer, Tokens
from quoth.errors import InputError, warn
from quoth.files import digest, digest_tree
from quoth.pretraining.recurring import find_stop_words, recurring_spans
from quoth.progress import progress

_FORMAT_VERSION = 1
_BUFFERED_CHARACTERS = 500_000
_STOP_WORD_SAMPLE = 2000


class _Piece(NamedTuple):
    tokens: Tokens
    first: int
    stop: int

    @property
    def text(self) -> str:
        return self.tokens.text[self.tokens.starts[self.first] : self.tokens.ends[self.stop - 1]]


class Corpus:
    """`passages` is `[passages, rows, tokens]`. Row 0 holds ids.

    With `spans`, there are two more. At the first token of a recurring span, row 1 has its group,
    from 1, and row 2 its length.
    """

    def __init__(
        self,
        sources: Sequence[str],
        tokenizer: Tokenizer,
        *,
        column: str | None,
        size: int,
        max_tokens: int,
        spans: bool,
    ) -> None:
        def build(folder: Path) -> None:
            texts = chain.from_iterable(read_texts(source, column) for source in sources)
            pieces = _pack(texts, tokenizer, size)
            kept = progress(islice(pieces, max_tokens // size), "Packing", unit="passages")
            rows = (
                _with_spans(iter(kept)) if spans else (p.tokens.ids[p.first : p.stop] for p in kept)
            )
            with (folder / "passages").open("wb") as file:
                file.writelines(row.tobytes() for row in rows)
            if next(pieces, None):
                warn(f"Only the first {max_tokens:,} tokens are used. --max-tokens changes that")

        contents = [
            digest_tree(Path(source)) if Path(source).exists() else source for source in sources
        ]
        settings = tokenizer.fingerprint, column, size, max_tokens, spans
        self.fingerprint = digest(_FORMAT_VERSION, contents, settings)
        path, shape = (
            cached("corpora", self.fingerprint, build) / "passages",
            (3 if spans else 1, size),
        )
        if path.stat().st_size < 2 * np.prod(shape) * 4:
            wanted = f"two passages of {size} tokens" + " with words that recur" * spans
            raise InputError(
                f"There is too little text in {', '.join(sources)}: not even {wanted}. "
                "Add text, or lower --length"
            )
        self.passages: Integers = np.asarray(np.memmap(path, np.int32, "r")).reshape(-1, *shape)


def _pack(texts: Iterable[str], tokenizer: Tokenizer, size: int) -> Iterator[_Piece]:
    buffer, length = [], 0
    for text in chain(texts, [None]):
        if text is not None:
            buffer.append(text)
            length += len(text)
        if text is None or length > _BUFFERED_CHARACTERS:
            tokens = tokenizer.encode("\n\n".join(buffer))
            whole = len(tokens) // size * size
            yield from (_Piece(tokens, first, first + size) for first in range(0, whole, size))
            buffer, length = [tokens.text[tokens.starts[whole] :]] if whole < len(tokens) else [], 0


def _with_spans(pieces: Iterator[_Piece]) -> Iterator[Integers]:
    sample = list(islice(pieces, _STOP_WORD_SAMPLE))
    stop_words = find_stop_words(piece.text for piece in sample)
    marked = (_mark(piece, stop_words) for piece in chain(sample, pieces))
    return (rows for rows in marked if rows[1].any())


def _mark(piece: _Piece, stop_words: Set[str]) -> Integers:
    tokens, offset = piece.tokens, int(piece.tokens.starts[piece.first])
    rows = np.zeros((3, piece.stop - piece.first), np.int32)
    rows[0] = tokens.ids[piece.first : piece.stop]
    is_free = np.ones(rows.shape[1], bool)
    for number, group in enumerate(recurring_spans(piece.text, stop_words), start=1):
        places = []
        for start, end in group:
            first, last = tokens.covering(offset + start, offset + end)
            is_exact = piece.first <= first <= last < piece.stop and tokens.characters(
                first, last, whole_words=False
            ) == (offset + start, offset + end)
            if (
                is_exact
                and is_free[own := slice(first - piece.first, last + 1 - piece.first)].all()
            ):
                is_free[own] = False
                places.append(own)
        for place in places if len(places) > 1 else ():
            rows[1:, place.start] = number, place.stop - place.start
    return rows
