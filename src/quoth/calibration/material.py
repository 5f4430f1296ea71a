"""The labelled questions that a fit may use, and their folds."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quoth.corpus.provenance import as_sources, labelled_examples
from quoth.corpus.splitting import partition_somehow
from quoth.data import Data, Example
from quoth.data.example import context_key
from quoth.errors import InputError, name_some, warn
from quoth.reader.folders import trained_on

Mask = NDArray[np.bool_]
FOLDS = 5


def read_examples(data: Data | Sequence[Data]) -> list[Example]:
    return [example for source in as_sources(data) for example in labelled_examples(source)]


def unseen(examples: list[Example], readers: Iterable[Path], skip_trained: bool) -> list[Example]:
    """A model is surer and more often right on what it was trained on, which would spoil a fit."""
    trained = set[str]().union(*map(trained_on, readers))
    seen = [example.id for example in examples if context_key(example.context) in trained]
    if seen and (not skip_trained or len(seen) == len(examples)):
        raise InputError(
            f"The model was trained on the contexts of {len(seen):,} of these {len(examples):,} "
            f"questions: {name_some(seen)}. Use other data, add --skip-trained to leave those "
            "out, or train with --folds and calibrate on the out-of-fold predictions"
        )
    if seen:
        warn(f"Left out {len(seen):,} questions whose contexts the model was trained on")
    return [example for example in examples if context_key(example.context) not in trained]


def part_masks(examples: Sequence[Example], shares: Sequence[float]) -> list[Mask]:
    """A mask for each share of the documents, and one for the rest."""
    numbered = [example._replace(id=str(number)) for number, example in enumerate(examples)]
    parts = partition_somehow(numbered, shares)
    return [np.isin(np.arange(len(examples)), [int(e.id) for e in part]) for part in parts]


def fold_masks(examples: Sequence[Example]) -> list[Mask]:
    count = max(2, min(FOLDS, len({example.document for example in examples})))
    return part_masks(examples, [1 / count] * (count - 1))
