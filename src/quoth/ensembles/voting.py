"""The answer-level strategies of Vaca-Serrano (2022). Each picks one member's answer."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

STRATEGIES = ("best", "majority", "non-empty", "scored", "grouped-scored")
_REPEAT_DISCOUNT = 0.7


class Vote(NamedTuple):
    text: str
    """Empty for an abstention."""
    logit: float
    skill: float
    """The member's validation score."""


def choose(strategy: str, votes: Sequence[Vote], given_before: Container[str] = ()) -> int:
    """The index of the winning vote. Ties go to the better member."""
    counts = Counter(vote.text for vote in votes)
    logits = np.array([vote.logit for vote in votes])
    if logits.min() <= 0:  # or each bonus would become a penalty
        logits += 1 - logits.min()
    skills = np.array([vote.skill for vote in votes])
    spread = np.ptp(skills)
    weights = 1 - 0.2 * (skills.max() - skills) / spread if spread else np.ones(len(votes))

    def merit(index: int) -> float:
        text = votes[index].text
        discount = _REPEAT_DISCOUNT if text and text in given_before else 1.0
        grouped = counts[text] * weights[index] * max(1, len(text.split())) * discount
        return float(
            {
                "best": 0,
                "majority": counts[text] * (counts[text] > 1),
                "non-empty": bool(text),
                "scored": skills[index] * logits[index],
                "grouped-scored": grouped * logits[index],
            }[strategy]
        )

    return max(range(len(votes)), key=lambda index: (merit(index), skills[index]))
