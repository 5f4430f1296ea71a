"""Text to tokens that remember their characters, and token pairs to model inputs."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Regex, normalizers

from quoth.engines.engine import Inputs, Integers
from quoth.engines.vocabularies import load_backend
from quoth.files import digest
from quoth.text.scripts import is_inside_word, snap_to_graphemes, strip_span
from quoth.text.sentences import split_sentences

_SURROGATE = re.compile("[\ud800-\udfff]")
_LAST_WORD_END = re.compile(r".*\S(?= \S)", re.DOTALL)
_CHUNK_LENGTH = 20_000  # tokenizers needs about 100 bytes for each character that it is given
_CHUNKS_AT_ONCE = 16
_LONGEST_WORD = 24


class Sentences(NamedTuple):
    starts: Integers
    """The first token of each."""
    opens_paragraph: NDArray[np.bool_]


@dataclass(frozen=True)
class Tokens:
    """A text's tokens, with offsets into the text exactly as it was given."""

    text: str
    ids: Integers
    starts: Integers
    ends: Integers
    words: Integers
    """Equal for neighbours that the tokenizer counts as one word."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def sentences(self) -> Sentences:
        spans = list(split_sentences(self.text))
        gaps = (self.text[end:start] for (_, end), (start, _) in pairwise([(0, 0), *spans]))
        opens_paragraph = np.array([gap.count("\n") > 1 or "\f" in gap for gap in gaps], bool)
        firsts = np.searchsorted(self.ends, [start for start, _ in spans], "right")
        starts, distinct = np.unique(firsts[firsts < len(self)], return_index=True)
        return Sentences(starts.astype(np.int32), opens_paragraph[distinct])

    def characters(self, first: int, last: int, *, whole_words: bool = True) -> tuple[int, int]:
        """The characters of tokens `first` to `last`, inclusive; empty if they are white space."""
        if whole_words:
            earliest, latest = first - _LONGEST_WORD, last + _LONGEST_WORD
            while first > earliest and self._continues_word(first):
                first -= 1
            while last < latest and self._continues_word(last + 1):
                last += 1
        start, end = strip_span(self.text, int(self.starts[first]), int(self.ends[last]))
        return snap_to_graphemes(self.text, start, end) if start < end else (start, start)

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """The first and last token of a span of characters; first > last if it has none."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end) - 1

    def _continues_word(self, index: int) -> bool:
        return (
            0 < index < len(self)
            and self.words[index] == self.words[index - 1]
            and is_inside_word(self.text, int(self.starts[index]))
        )


class Tokenizer:
    """A checkpoint's tokenizer, for text that may hold anything.

    Unless `verbatim`, the model sees composed characters and single spaces, as it did in training,
    so that line breaks and the Unicode form of a file do not change the answer.
    """

    def __init__(self, folder: Path, *, verbatim: bool = False) -> None:
        backend = self._backend = load_backend(folder)
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # "[SEP]" in a document is text
        if not verbatim:
            steps = [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " ")]
            own_steps = [backend.normalizer] if backend.normalizer is not None else []
            backend.normalizer = normalizers.Sequence(steps + own_steps)
        added = backend.get_added_tokens_decoder()
        specials = {token.content: id_ for id_, token in added.items() if token.special}
        self.unknown_id: int | None = specials.get("<unk>", specials.get("[UNK]"))
        self.mask_id: int | None = specials.get("<mask>", specials.get("[MASK]"))
        self._control_ids = set(specials.values()) - {self.unknown_id}
        self._learn_template(specials.get("<cls>"))
        backend.post_processor = None

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._backend.to_str())

    @property
    def vocabulary_size(self) -> int:
        return int(self._backend.get_vocab_size(with_added_tokens=False))

    def _learn_template(self, trailing_null_id: int | None) -> None:
        """Find where the special tokens go, by watching the tokenizer place them."""
        sample = self._backend.encode("a", "a")
        question, context = (
            [index for index, owner in enumerate(sample.sequence_ids) if owner == part]
            for part in (0, 1)
        )
        rows = np.array([sample.ids, sample.type_ids], np.int32)
        self._before = rows[:, : question[0]]
        self._between = rows[:, question[-1] + 1 : context[0]]
        self._after = rows[:, context[-1] + 1 :]
        self._types = rows[1, question[0]], rows[1, context[0]]
        self._null = -1 if sample.ids[-1] == trailing_null_id else 0  # XLNet's comes last
        self.special_count = len(sample.ids) - len(question) - len(context)

    def pair(self, question: Integers, context: Integers) -> Inputs:
        first, second = (
            np.stack([ids, np.full_like(ids, type_)])
            for ids, type_ in zip((question, context), self._types, strict=True)
        )
        ids, types = np.hstack([self._before, first, self._between, second, self._after])
        end = len(ids) - self._after.shape[1]
        return Inputs(ids, types, slice(end - len(context), end), self._null % len(ids))

    def single(self, ids: Integers) -> Inputs:
        """One text with no question, as encoders see it in pre-training."""
        before, after = self._before[0], self._after[0]
        framed = np.concatenate([before, ids, after])
        return Inputs(framed, np.zeros_like(framed), slice(len(before), len(before) + len(ids)), 0)

    def encode(self, text: str) -> Tokens:
        chunks = _chunks(_SURROGATE.sub("\ufffd", text))
        tables = [np.empty((4, 0), np.int32)]
        for batch in batched(chunks, _CHUNKS_AT_ONCE, strict=False):
            pieces = [piece for _, piece in batch]
            if len(pieces) == 1:  # spare a paragraph the thread pool
                encodings = [self._backend.encode(pieces[0], add_special_tokens=False)]
            else:
                encodings = self._backend.encode_batch(pieces, add_special_tokens=False)
            for (offset, _), encoding in zip(batch, encodings, strict=True):
                tables.append(table := self._table(encoding))
                table[1:] += offset
        return Tokens(text, *np.concatenate(tables, axis=1))

    def _table(self, encoding: Any) -> Integers:
        """`[4, tokens]`: id, start, end and word."""
        ids, offsets, words = encoding.ids, encoding.offsets, encoding.word_ids
        if not self._control_ids.isdisjoint(ids):
            rows = [self._spell_out(*token) for token in zip(ids, offsets, words, strict=True)]
            return np.array([row for spelling in rows for row in spelling], np.int32).T.copy()
        starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
        return np.array([ids, starts, ends, words], np.int32)

    def _spell_out(self, id_: int, span: tuple[int, int], word: int) -> list[tuple[Any, ...]]:
        """SentencePiece vocabularies hold "</s>" as a piece, so text can match it all the same."""
        if id_ not in self._control_ids:
            return [(id_, *span, word)]
        letters = map(self._backend.token_to_id, self._backend.id_to_token(id_))
        return [(letter or self.unknown_id, *span, word) for letter in letters]


def _chunks(text: str) -> Iterator[tuple[int, str]]:
    """Cut before a space, where no tokenizer's output changes; failing that, between characters."""
    start = 0
    while start < len(text):
        end = start + _CHUNK_LENGTH
        if end < len(text):
            word_end = _LAST_WORD_END.match(text, start + _CHUNK_LENGTH // 2, end)
            end = word_end.end() if word_end else snap_to_graphemes(text, end, end)[0]
        yield start, text[start:end]
        start = end
