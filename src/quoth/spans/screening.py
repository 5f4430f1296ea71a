"""Which windows a question reads: the likeliest first, until more would not change the answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from quoth.documents import Documents
from quoth.engines.engine import Floats
from quoth.spans.decoding import DecodingSettings, Seen, quotable_spans
from quoth.spans.ranking import Index, Ranking, WordVectors
from quoth.spans.windows import Question, Window, Windower

# A calibration is fitted to the windows that these rules choose. Raise this when they change.
SCREENING_VERSION = 1
_CONFIDENT_MARGIN = 6.0
_LARGEST_ROUND = 256
_KEPT_WINDOWS = 64
_PLAIN = DecodingSettings()


class Reading(NamedTuple):
    """One model's logits for one question. All else can be worked out from this."""

    seen: list[Seen]
    """The windows with the best spans."""
    windows_read: int
    windows_total: int


@dataclass(frozen=True, eq=False)
class Screener:
    windower: Windower
    vectors: WordVectors
    abstains: bool

    def search(self, question: str, documents: Documents, *, exhaustive: bool) -> Search:
        encoded = self.windower.encode_question(question)
        index = documents.derived(self.windower, Index)
        ranking = index.rank(encoded.ids, self.windower.room(encoded.ids), self.vectors)
        return Search(self, encoded, index, ranking, exhaustive)


class Search:
    """One question's way through its documents.

    Rounds have fixed sizes, so what is read depends on neither the cores nor the other questions.
    """

    def __init__(
        self,
        screener: Screener,
        question: Question,
        index: Index,
        ranking: Ranking,
        exhaustive: bool,
    ) -> None:
        self._screener = screener
        self._question = question
        self._index = index
        self._ranking = ranking
        self._exhaustive = exhaustive
        self._kept: list[tuple[float, Seen]] = []
        self._read = 0

    def rounds(self) -> Iterator[Iterator[Window]]:
        total = len(self._ranking.passages)
        budget = total if self._exhaustive else self._ranking.worth_reading
        may_stop = self._screener.abstains and not self._exhaustive
        while self._read < budget and not (may_stop and self._is_confident):
            size = min(self._read // 4 * 2 or 2, _LARGEST_ROUND) if may_stop else budget
            yield map(self.window, range(self._read, min(self._read + size, budget)))

    @property
    def _is_confident(self) -> bool:
        return bool(self._kept) and self._kept[0][0] >= _CONFIDENT_MARGIN

    def window(self, rank: int) -> Window:
        document, first, stop = self._ranking.passages[rank].tolist()
        tokens = self._index.documents[document]
        return self._screener.windower.cut(self._question, tokens, first, stop, document)

    def add(self, window: Window, logits: Floats) -> None:
        seen = Seen(window, logits, _handicap(self._ranking.chances[self._read]))
        self._read += 1
        if best := next(quotable_spans(seen, _PLAIN), None):
            margin = best.score - seen.baseline(self._screener.abstains)
            self._kept.append((margin, seen))
            self._kept.sort(key=lambda kept: -kept[0])
            del self._kept[_KEPT_WINDOWS:]

    def reading(self) -> Reading:
        return Reading([seen for _, seen in self._kept], self._read, len(self._ranking.passages))


def _handicap(chance: float) -> float:
    """Each window is one more chance of a false answer, so an unlikely one needs more evidence.

    Its log odds suit a large collection. The windows of one article err together, and that would
    cost them too many true answers.
    """
    surprise = -float(np.log(chance))
    return min(surprise, surprise**2 / 6)
