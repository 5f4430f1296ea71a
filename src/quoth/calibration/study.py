"""A reader's logits on labelled questions, and everything that can be fitted to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from quoth.calibration import confidence
from quoth.calibration.grid import Grid, Trial, search
from quoth.calibration.material import Mask
from quoth.data import Example
from quoth.reader.evidence import gather
from quoth.reader.kinds import Network
from quoth.reader.model import Evidence, Model
from quoth.scoring import f1
from quoth.scoring.outcomes import RIGHT, golds_of
from quoth.spans.calibration import ConfidenceModel
from quoth.spans.decoding import DecodingSettings
from quoth.spans.findings import Findings, find
from quoth.spans.verdict import Verdict, decide

_FEWEST_PER_LANGUAGE = 100


class Case(NamedTuple):
    """One question, as one model read it."""

    model: Model
    evidence: Evidence
    language: str


def read_cases(model: Model, examples: Sequence[Example], exhaustive: bool) -> list[Case]:
    return [
        Case(model, evidence, model.options.language or documents.main_language)
        for evidence, documents in gather(model, examples, exhaustive=exhaustive)
    ]


@dataclass(frozen=True)
class Fit:
    variant: int
    decoding: DecodingSettings
    languages: dict[str, DecodingSettings]
    confidence: ConfidenceModel | None = None


class Study:
    """`variants` are the same questions read with different windows; the first is as `target`."""

    def __init__(self, target: Model, examples: list[Example], variants: list[list[Case]]) -> None:
        self._target = target
        self._examples = examples
        self._variants = variants
        self._languages = np.array([case.language for case in variants[0]])
        self._golds = list(map(golds_of, examples))
        self._declined = np.array([f1("", *golds) for golds in self._golds])
        self._found = cache(self._find)
        self.current = Fit(0, target.decoding, target.languages)

    def fit(self, chosen: Mask, *, search_decoding: bool) -> Fit:
        fit = self._search(chosen) if search_decoding else self.current
        found = [(n, *self._findings(fit, n)) for n in np.flatnonzero(chosen).tolist()]
        quoted = [(n, findings, overlap) for n, findings, overlap in found if findings.spans]
        cases = [
            confidence.UNANSWERABLE
            if self._declined[n] >= RIGHT
            else (confidence.RIGHT if overlap >= RIGHT else confidence.NEITHER)
            for n, _, overlap in quoted
        ]
        signals = [findings.signals for _, findings, _ in quoted]
        return replace(fit, confidence=confidence.fit_confidence(signals, cases))

    def verdict(self, fit: Fit, number: int, min_confidence: float | None = None) -> Verdict:
        threshold = self._settings(fit, number).threshold
        return decide(self._findings(fit, number)[0], threshold, fit.confidence, min_confidence)

    def answers(self, fit: Fit, chosen: Mask) -> tuple[np.ndarray, Mask]:
        """The confidence in each question's best span, and whether that span is wrong."""
        numbers = np.flatnonzero(chosen).tolist()
        spans = (self.verdict(fit, number).spans for number in numbers)
        overlaps = np.array([self._findings(fit, number)[1] for number in numbers])
        return np.array([own[0].score if own else -1.0 for own in spans]), overlaps < RIGHT

    def _settings(self, fit: Fit, number: int) -> DecodingSettings:
        return fit.languages.get(self._languages[number], fit.decoding)

    def _findings(self, fit: Fit, number: int) -> tuple[Findings, float]:
        return self._found(fit.variant, replace(self._settings(fit, number), threshold=0), number)

    def _find(
        self, variant: int, settings: DecodingSettings, number: int
    ) -> tuple[Findings, float]:
        """With the F1 of the best span."""
        model, evidence, language = self._variants[variant][number]
        if isinstance(self._target, Network):
            findings = find(evidence[0], settings, model.abstains)
        elif isinstance(model, Network):  # a fold that stands in for the ensemble of folds
            opinion = model.opinion(evidence[0], language)
            findings = opinion.findings._replace(margin=opinion.excess)
        else:
            findings = model.find(evidence, language)
        return findings, f1(findings.spans[0].text if findings.spans else "", *self._golds[number])

    def _trial(self, variant: int) -> Trial:
        fit = Fit(variant, self._target.decoding, {})
        found = [self._findings(fit, number) for number in range(len(self._examples))]
        margins, overlaps = np.array([(f.margin, overlap) for f, overlap in found]).T
        return Trial(fit.decoding, margins, overlaps, variant)

    @cached_property
    def _plain(self) -> list[Trial]:
        return list(map(self._trial, range(len(self._variants))))

    @cached_property
    def _grids(self) -> list[Grid]:
        if not isinstance(self._target, Network):
            return []
        readings = ([case.evidence[0] for case in cases] for cases in self._variants)
        return [Grid(self._examples, own, self._target.abstains) for own in readings]

    def _trials(self, variants: Sequence[int]) -> Iterator[Trial]:
        for variant in variants:
            yield self._plain[variant]
            for grid in self._grids[variant : variant + 1]:
                yield from (trial._replace(variant=variant) for trial in grid)

    def _search(self, chosen: Mask) -> Fit:
        everything = self._trials(range(len(self._variants)))
        best = search(self._plain[0], everything, self._declined, chosen)
        languages = {}
        for code in np.unique(self._languages[chosen]).tolist():
            own = chosen & (self._languages == code)
            if _FEWEST_PER_LANGUAGE <= own.sum() < chosen.sum():
                trials = self._trials([best.variant])
                languages[code] = search(best, trials, self._declined, own).settings
        return Fit(best.variant, best.settings, languages)
