"""Why Vaca-Serrano (2022) scored 26 F1 lower on QuALES's test set than on its validation set.

A third of QuALES dev's questions are probes. Two readers each train on the other questions of half
of the articles. So every probe is answered once by a reader that knows its article, as in a split
by question, and once by one that does not.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from harness import print_row

from quoth import Reader
from quoth.calibration.grid import Grid
from quoth.corpus import folds, split
from quoth.data import load
from quoth.reader.evidence import gather
from quoth.scoring import f1
from quoth.scoring.intervals import bootstrap_interval
from quoth.scoring.outcomes import golds_of
from quoth.training import train

VALIDATION, TRIALS, DRAWS = 258, 200, 200  # the first two are the paper's

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("work", type=Path, help="a folder for the models; a second run resumes")
parser.add_argument("model", help="a Spanish reader that has not seen QuALES dev")
options = parser.parse_args()
train_set, dev = (
    load(options.data / f"quales/dataset_covid_qa_{name}.json", language="es")
    for name in ("train", "dev")
)
probes = {example.id for example in split(dev, {"probes": 1 / 3}, by="question")["probes"]}
generator = np.random.default_rng(0)


def optimism_of_the_grid(examples, readings):
    """How much more the best setting gains on the questions that chose it than on the others."""
    declined = np.array([example.is_unanswerable for example in examples])
    grid = Grid(examples, readings, abstains=True)
    results = 100 * np.array([np.where(t.margins > 0, t.overlaps, declined) for t in grid])
    for _ in range(DRAWS):
        chosen = generator.permutation(len(examples)) < VALIDATION
        best = results[results[:, chosen].mean(axis=1).argmax()]
        yield best[chosen].mean() - best[~chosen].mean()


known, unknown, optimism = {}, {}, []
for number, half in enumerate(folds(dev, 2)):
    taught, output = [e for e in half if e.id not in probes], options.work / f"half-{number}"
    settings = {"epochs": 2, "validations": 1, "answerless": 0.1, "validation_share": 0.02}
    train(taught, output, model=options.model, **settings)
    model, articles = (
        Reader(output, precision="int8").model_for([]),
        {example.document for example in half},
    )
    rest = [e for e in dev if e.id in probes or e.document not in articles]
    found = list(gather(model, rest))
    for example, evidence in zip(rest, found, strict=True):
        score = 100 * f1(model.conclude(*evidence).text, *golds_of(example))
        (known if example.document in articles else unknown)[example.id] = score
    optimism += optimism_of_the_grid(rest, [reading for [reading], _ in found])

paired = [example for example in dev if example.id in probes]
lead = np.array([known[e.id] - unknown[e.id] for e in paired])
interval = bootstrap_interval(lead, [example.document for example in paired])
print_row("F1 on unseen articles", np.mean([unknown[e.id] for e in paired]))
print_row(f"Knowing the article, on {len(paired)} probes", lead.mean(), *interval)
print_row("Scoring on what the decoding grid was searched on", np.mean(optimism))
# If trials were equally good, and erred as differently as these two readers do.
luck = generator.normal(0, lead.std() / (2 * VALIDATION) ** 0.5, (DRAWS, TRIALS)).max(axis=1)
print_row("Keeping the best trial, simulated", luck.mean())
rows = Counter(max(1, len(example.gold_texts)) for example in train_set + dev)
repeated = 1 - rows[1] / sum(answers * count for answers, count in rows.items())
print_row("Rows that repeat a question, with one row for each answer", f"{repeated:.1%}")
