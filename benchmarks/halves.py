"""The halves of each data set: even articles for fitting, and odd ones for reporting.

As a script, it writes the fitting halves that `quoth optimize` and `quoth calibrate` are given.
"""

import argparse
import random
from itertools import groupby
from pathlib import Path

from quoth.data import Label, load, save

FIT, REPORT = 0, 1


def _articles(path, half):
    return [list(members) for _, members in groupby(load(path), lambda e: e.document)][half::2]


def _shuffled(articles):
    """Any first few are a fair sample."""
    examples = [example for article in articles for example in article]
    random.Random(0).shuffle(examples)
    return examples


def _joined(article):
    paragraphs = list(dict.fromkeys(example.context for example in article))
    text = "\n\n".join(paragraphs)
    starts = {p: sum(len(q) + 2 for q in paragraphs[:n]) for n, p in enumerate(paragraphs)}
    return [
        e._replace(
            id=f"{e.id}-article",
            context=text,
            answers=tuple(Label(a.text, a.start + starts[e.context]) for a in e.answers),
        )
        for e in article
    ]


def squad_paragraphs(data, half):
    return _shuffled(_articles(data / "squad2/dev-v2.0.json", half))


def squad_articles(data, half):
    return _shuffled(map(_joined, _articles(data / "squad2/dev-v2.0.json", half)))


def covid_qa(data, half):
    [path] = (data / "covid-qa").glob("*.json")
    return _shuffled(_articles(path, half))


def tydi_english(data):
    return _shuffled([load(data / "tydiqa/english_tydiqa_train.json", language="en")])


def fitting_sets(data):
    return {
        "paragraphs": squad_paragraphs(data, FIT)[:4500],
        "articles": squad_articles(data, FIT)[:500],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    for name, examples in fitting_sets(options.data).items():
        save(examples, options.output / f"{name}.json")
