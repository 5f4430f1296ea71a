"""Fit the default aligner's weights on XQuAD's fitting half, and write them into the package."""

import argparse
import json
from functools import cache
from pathlib import Path

import numpy as np
import torch
from xquad import german_answers, half

from quoth.corpus.alignment import contextual
from quoth.corpus.alignment.evidence import gather_evidence
from quoth.corpus.alignment.words import WordEncoder
from quoth.scoring import f1
from quoth.text.sentences import sentence_around


def collect(folder, encode):
    """Cases of (name, evidence, gold example), and evidence where the answer's sentence is cut."""
    english, cases, hopeless = half(folder, "en", report=False), [], []
    for name in ("es", "de", "de+hint", "hi", "zh", "th"):
        hints = german_answers(english) if "hint" in name else {}
        targets = half(folder, name[:2], report=False)
        for number, (source, target) in enumerate(zip(english, targets, strict=True)):
            known = encode(source.context), source.answers[0]
            words, gold = encode(target.context), target.answers[0]
            cases.append((name, gather_evidence(*known, words, hints.get(source.id, "")), target))
            if number % 10 == 0:
                start, end = sentence_around(target.context, gold.start, gold.end)
                kept = (words.ends <= start) | (words.starts >= end)
                hopeless.append(gather_evidence(*known, words.select(kept)))
    return cases, [evidence for evidence in hopeless if evidence]


def minimize(loss, names, penalty):
    weights = torch.zeros(len(names), requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=80, line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        value = loss(weights) + penalty * weights.square().sum()
        value.backward()
        return value

    optimizer.step(closure)
    return {name: round(value, 3) for name, value in zip(names, weights.tolist(), strict=True)}


def fit_span(cases):
    """Maximum likelihood, with a near miss of the translator's span counting a little."""
    pad = torch.nn.utils.rnn.pad_sequence
    features, credit = [], []
    for _, evidence, target in cases:
        gold = np.array([[target.answers[0].start, target.answers[0].end]])
        features.append(
            torch.tensor(np.column_stack(list(evidence.features.values())), dtype=torch.float32)
        )
        credit.append(torch.tensor(contextual.overlaps(evidence.spans, gold)[:, 0] ** 12 + 1e-4))
    features, credit = pad(features, batch_first=True), pad(credit, batch_first=True).float()

    def loss(weights):
        scores = (features @ weights).masked_fill(credit == 0, -1e4)
        return -(scores.softmax(dim=1) * credit).sum(dim=1).log().mean()

    return minimize(loss, list(cases[0][1].features), 3e-4)


def score(case, weights):
    _, evidence, target = case
    (start, end), signs = contextual.choose_span(evidence, weights)
    return signs, f1(target.context[start:end], target.gold_texts, target.language)


def fit_confidence(cases, hopeless, span_weights):
    rows = [score(case, span_weights) for case in cases]
    rows += [(contextual.choose_span(evidence, span_weights)[1], 0.0) for evidence in hopeless]
    signs = torch.tensor([list(signs.values()) for signs, _ in rows])
    truth = torch.tensor([value for _, value in rows])
    entropy = torch.nn.functional.binary_cross_entropy_with_logits
    return minimize(lambda weights: entropy(signs @ weights, truth), list(rows[0][0]), 1e-5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xquad", type=Path, help="the folder of xquad.LANGUAGE.json files")
    cases, hopeless = collect(parser.parse_args().xquad, cache(WordEncoder().encode))
    span = fit_span(cases)
    weights = {"span": span, "confidence": fit_confidence(cases, hopeless, span)}
    Path(contextual.__file__).with_name("weights.json").write_text(
        json.dumps(weights, indent=2) + "\n"
    )
