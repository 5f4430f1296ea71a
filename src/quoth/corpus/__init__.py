"""Checking, mixing, splitting, extending and translating data sets."""

from quoth.corpus.checking import check
from quoth.corpus.mixing import mix
from quoth.corpus.projection import align
from quoth.corpus.provenance import pool
from quoth.corpus.splitting import fold_pairs, folds, resplit, split
from quoth.corpus.statistics import stats
from quoth.corpus.synthesis import negatives
from quoth.corpus.translation import translate

__all__ = [
    "align",
    "check",
    "fold_pairs",
    "folds",
    "mix",
    "negatives",
    "pool",
    "resplit",
    "split",
    "stats",
    "translate",
]
