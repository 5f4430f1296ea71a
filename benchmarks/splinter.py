"""Splinter pre-training on Hindi and French text, and few-shot F1 with it and without."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import print_row, timed

from quoth import Reader, evaluate
from quoth.data import Dataset, load
from quoth.pretraining import pretrain
from quoth.training import train

TEXTS = {"hi": "xquad/xquad.hi.json", "fr": "fquad/fquad_train.json"}
STEPS = {"hi": 80, "fr": 160}
EPOCHS = {16: 6, 128: 2}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("work", type=Path, help="a folder for the models; a second run resumes")
parser.add_argument("parts", nargs="+", choices=[*TEXTS, "few-shot"])
parser.add_argument("--model", default="FacebookAI/xlm-roberta-base")
options = parser.parse_args()


def pretrained(language):
    text, output = options.data / TEXTS[language], options.work / f"splinter-{language}"
    chosen = {"model": options.model, "steps": STEPS[language], "validations": 2}
    seconds, result = timed(pretrain, text, output, objective="splinter", **chosen)
    accuracies = (result[moment]["accuracy"] for moment in ("before", "after"))
    print_row(language, result["after"]["chance"], *accuracies, f"{seconds:.0f} s")
    return output


def few_shot():
    pool = load(options.data / TEXTS["fr"], language="fr")
    test = Dataset(options.data / "fquad/fquad_valid.json", limit=200, language="fr")

    def score(base, size, seed):
        drawn = [pool[n] for n in np.random.default_rng(seed).choice(len(pool), size, False)]
        settings = {"epochs": EPOCHS[size], "batch_size": 4, "validations": 1, "synthetic": 0}
        with TemporaryDirectory(dir=options.work) as output:
            train(drawn, output, model=base, validation=drawn[:2], seed=seed, **settings)
            return evaluate(test, reader=Reader(output, precision="bfloat16"))["f1"]

    for name, base in {"Splinter": pretrained("fr"), "encoder": options.model}.items():
        for size in EPOCHS:
            seconds, scores = timed(list, (score(base, size, seed) for seed in range(3)))
            print_row(name, size, np.mean(scores), *scores, f"{seconds / 3:.0f} s each")


print_row("Text", "Chance, %", "Held-out accuracy before", "After", "Time")
for part in options.parts:
    few_shot() if part == "few-shot" else pretrained(part)
