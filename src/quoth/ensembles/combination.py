"""A strategy with its weights: from members' opinions to the ensemble's findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from quoth.ensembles import mixing, voting
from quoth.ensembles.opinion import Opinion
from quoth.errors import InputError
from quoth.spans.findings import Findings, span_signals

MIXERS = {
    "characters": mixing.characters,
    "characters-raw": mixing.raw_characters,
    "words": mixing.words,
    "average": mixing.average,
}
STRATEGIES = (*voting.STRATEGIES, *MIXERS)


def check_strategy(strategy: str, known: Sequence[str] = STRATEGIES) -> None:
    if strategy not in known:
        raise InputError(f"Cannot combine these by {strategy!r}. Choose from {', '.join(known)}")


@dataclass(frozen=True)
class Combination:
    strategy: str
    weights: list[float]
    """One for each member. To the answer-level strategies they are validation scores."""

    def __post_init__(self) -> None:
        check_strategy(self.strategy)
        if not all(0 < weight < float("inf") for weight in self.weights):
            raise InputError(f"Each member's weight must be above 0, not {self.weights}")

    def combine(self, opinions: Sequence[Opinion]) -> Findings:
        heard = [(o, w) for o, w in zip(opinions, self.weights, strict=True) if o.findings.spans]
        if not heard:
            return opinions[0].findings
        opinions, total = [opinion for opinion, _ in heard], sum(weight for _, weight in heard)
        weights = [weight / total for _, weight in heard]
        if self.strategy in MIXERS:
            spans, margin = MIXERS[self.strategy](opinions, weights)
        else:
            votes = list(map(_vote, opinions, weights, strict=True))
            chosen = opinions[voting.choose(self.strategy, votes)]
            spans, margin = chosen.findings.spans, chosen.excess
        extent = (
            max(opinion.findings.windows_read for opinion in opinions),
            max(opinion.findings.windows_total for opinion in opinions),
        )
        theirs = [opinion.findings.signals for opinion in opinions]
        signals = {name: fmean([own[name] for own in theirs], weights) for name in theirs[0]}
        signals |= span_signals(spans, signals["margin"], *extent) | {
            "lowest_margin": min(own["margin"] for own in theirs),
            "agreeing_members": fmean([o.findings.spans[0].overlaps(spans[0]) for o in opinions]),
        }
        return Findings(spans, margin, signals, *extent)


def _vote(opinion: Opinion, skill: float) -> voting.Vote:
    answer, signals = opinion.answer, opinion.findings.signals
    return voting.Vote(answer.text if answer else "", signals["logit" if answer else "null"], skill)
