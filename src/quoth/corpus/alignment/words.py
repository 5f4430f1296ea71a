"""A text's words, each with a vector that is alike across languages."""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import EngineOptions, Floats, Integers
from quoth.engines.hub import find_model
from quoth.engines.loading import load_engine
from quoth.engines.tokenizer import Tokenizer
from quoth.text.scripts import WORD
from quoth.text.sentences import split_sentences

DEFAULT_ENCODER = "google-bert/bert-base-multilingual-cased"
_LONGEST_PIECE = 200


class Words(NamedTuple):
    text: str
    starts: Integers
    ends: Integers
    vectors: Floats
    """`[words, width]`, of unit length."""

    def select(self, chosen: Any) -> Words:
        return Words(self.text, self.starts[chosen], self.ends[chosen], self.vectors[chosen])


class WordEncoder:
    def __init__(self, model: str = DEFAULT_ENCODER, device: str | None = None) -> None:
        checkpoint = Checkpoint(find_model(model), model)
        self._tokenizer = Tokenizer(checkpoint.folder)
        # Two thirds of the way up, states say most about meaning and least about language.
        layer = max(1, checkpoint.config.get("num_hidden_layers", 6) * 2 // 3)
        options = EngineOptions(layer=layer, device=device)
        self._engine = load_engine(checkpoint, self._tokenizer, options)
        self._piece = min(_LONGEST_PIECE, checkpoint.max_length - self._tokenizer.special_count)
        self.signature = checkpoint.fingerprint, self._engine.precision
        self.encode = lru_cache(maxsize=16)(self._encode)

    def _encode(self, text: str) -> Words:
        """Sentence by sentence, so that a word and its translation have the same surroundings."""
        spans = np.array([word.span() for word in WORD.finditer(text)], np.int32).reshape(-1, 2)
        tokens = self._tokenizer.encode(text)
        if not len(tokens):
            return Words(text, spans[:0, 0], spans[:0, 1], np.zeros((0, 1), np.float32))
        openings = {0, *(tokens.covering(*span)[0] for span in split_sentences(text))}
        edges = sorted(openings | {len(tokens)})
        pieces = [
            self._tokenizer.single(tokens.ids[start : min(start + self._piece, end)])
            for first, end in pairwise(edges)
            for start in range(first, end, self._piece)
        ]
        outputs = zip(pieces, self._engine.run(pieces), strict=True)
        states = np.concatenate([output[piece.context] for piece, output in outputs])
        covering = (tokens.covering(start, end) for start, end in spans.tolist())
        vectors = np.array([states[first : last + 1].sum(axis=0) for first, last in covering])
        vectors = vectors.reshape(len(spans), states.shape[1])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
        return Words(text, spans[:, 0], spans[:, 1], vectors)
