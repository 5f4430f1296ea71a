"""How good answers are, in any language, and how sure that figure is."""

from quoth.scoring.metrics import exact_match, f1, jaccard
from quoth.scoring.normalization import normalize
from quoth.scoring.report import score

__all__ = ["exact_match", "f1", "jaccard", "normalize", "score"]
