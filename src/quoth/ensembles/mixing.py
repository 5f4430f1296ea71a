"""The strategies that mix members below the level of whole answers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from quoth.ensembles.opinion import Opinion
from quoth.spans.decoding import Span
from quoth.spans.findings import RIVALS, find
from quoth.text.scripts import strip_span

Mixed = tuple[list[Span], float]
"""Ranked spans, and the best one's margin."""


def mean_excess(opinions: Sequence[Opinion], weights: Sequence[float]) -> float:
    """Only members that can abstain have a say in whether to."""
    say = [(o.excess, w) for o, w in zip(opinions, weights, strict=True) if o.abstains and w]
    return sum(excess * w for excess, w in say) / sum(w for _, w in say) if say else math.inf


def _pool(opinions: Sequence[Opinion]) -> list[Span]:
    """Every member's spans, each text at the place where it is first proposed."""
    ranked = [(rank, span) for o in opinions for rank, span in enumerate(o.findings.spans)]
    ranked.sort(key=lambda item: -item[0])
    return list({span.text: span for _, span in ranked}.values())[::-1]


def _ranked(spans: Sequence[Span], scores: Iterable[Any]) -> list[Span]:
    scored = (span._replace(score=float(x)) for span, x in zip(spans, scores, strict=True))
    return sorted(scored, key=lambda span: -span.score)


def characters(opinions: Sequence[Opinion], weights: Sequence[float]) -> Mixed:
    """Mix probabilities, each member's normalised over all the windows that it read."""
    spans, rows = _pool(opinions), []
    for opinion in opinions:
        own = {span.text: span.score for span in opinion.findings.spans}
        scores = [own[span.text] if span.text in own else opinion.score(span) for span in spans]
        rows.append(np.array(scores) - np.logaddexp.reduce(list(own.values())[:RIVALS]))
    mixed = np.logaddexp.reduce(rows + np.log(weights)[:, None], axis=0)
    return _ranked(spans, mixed), mean_excess(opinions, weights)


def raw_characters(opinions: Sequence[Opinion], weights: Sequence[float]) -> Mixed:
    """Give each character its token's logit as it stands, and average."""
    spans = _pool(opinions)
    logits = [[opinion.score(span, raw=True) for span in spans] for opinion in opinions]
    ranked = _ranked(spans, np.average(logits, axis=0, weights=weights))
    if math.isinf(mean_excess(opinions, weights)):
        return ranked, math.inf
    nulls = [min(seen.null for seen in opinion.reading.seen) for opinion in opinions]
    return ranked, ranked[0].score - float(np.average(nulls, weights=weights))


def average(opinions: Sequence[Opinion], weights: Sequence[float]) -> Mixed:
    """Average the logits of members with one tokenizer, in the windows that all of them read."""
    by_place = [{(s.window.document, s.window.first): s for s in o.reading.seen} for o in opinions]
    shared = [
        seen._replace(logits=np.average([own[place].logits for own in by_place], 0, weights))
        for place, seen in by_place[0].items()
        if all(place in own for own in by_place)
    ]
    if not shared:
        return characters(opinions, weights)
    first, longest = opinions[0], max(o.settings.max_answer_length for o in opinions)
    findings = find(
        first.reading._replace(seen=shared),
        replace(first.settings, max_answer_length=longest),
        any(opinion.abstains for opinion in opinions),
        max(len(opinion.findings.spans) for opinion in opinions),
    )
    threshold = float(np.average([o.settings.threshold for o in opinions], weights=weights))
    return findings.spans, findings.margin - threshold


def words(opinions: Sequence[Opinion], weights: Sequence[float]) -> Mixed:
    """Each member votes for the words of its answer, and the best run with a majority wins."""
    votes = [(o.answer, w) for o, w in zip(opinions, weights, strict=True) if o.answer]
    texts = {s.window.document: s.window.tokens.text for o in opinions for s in o.reading.seen}
    runs = []
    for document in sorted({span.document for span, _ in votes}):
        own = [(span, weight) for span, weight in votes if span.document == document]
        edges = sorted({edge for span, _ in own for edge in (span.start, span.end)})
        pieces = [
            (a, b, sum(weight for span, weight in own if span.start <= a and b <= span.end))
            for a, b in pairwise(edges)
        ]
        for has_majority, group in groupby(pieces, lambda piece: piece[2] > 0.5 + 1e-9):
            run = list(group)
            start, end = strip_span(texts[document], run[0][0], run[-1][1])
            if has_majority and start < end:
                support = max(piece[2] for piece in run)
                runs.append(Span(support, start, end, document, texts[document][start:end]))
    spans, margin = characters(opinions, weights)
    if not runs:
        return spans, min(margin, 0.0)
    winner = max(runs, key=lambda run: run.score)._replace(score=spans[0].score)
    return [winner, *(span for span in spans if span.text != winner.text)], max(margin, 1e-6)
