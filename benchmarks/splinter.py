"""Splinter pre-training on Hindi and French text, and few-shot F1 with it and without."""

import argparse
from pathlib import Path

import numpy as np
from harness import print_row, timed

from quoth import Reader, evaluate
from quoth.data import Dataset, load
from quoth.pretraining import pretrain
from quoth.training import train

TEXTS = {"hi": "xquad/xquad.hi.json", "fr": "fquad/fquad_train.json"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("work", type=Path, help="a folder for the models; a second run resumes")
parser.add_argument("parts", nargs="+", choices=[*TEXTS, "few-shot"])
parser.add_argument("--model", default="FacebookAI/xlm-roberta-base")
parser.add_argument("--steps", type=int, default=200)
options = parser.parse_args()


def pretrained(language):
    text, output = options.data / TEXTS[language], options.work / f"splinter-{language}"
    chosen = {"model": options.model, "steps": options.steps, "validations": 2}
    seconds, result = timed(pretrain, text, output, objective="splinter", **chosen)
    accuracies = (result[moment]["accuracy"] for moment in ("before", "after"))
    print_row(language, result["after"]["chance"], *accuracies, f"{seconds:.0f} s")
    return output


def few_shot():
    pool = load(options.data / TEXTS["fr"], language="fr")
    test = Dataset(options.data / "fquad/fquad_valid.json", limit=300, language="fr")
    for name, base in {"encoder": options.model, "Splinter": pretrained("fr")}.items():
        for size in (16, 128):
            scores = []
            for seed in range(3):
                drawn = [
                    pool[n] for n in np.random.default_rng(seed).choice(len(pool), size, False)
                ]
                output = options.work / f"{name}-{size}-{seed}"
                settings = {"epochs": max(3, 160 / size), "validations": 1, "synthetic": 0}
                train(drawn, output, model=base, validation=drawn[:2], seed=seed, **settings)
                scores.append(evaluate(test, reader=Reader(output))["f1"])
            print_row(name, size, np.mean(scores), *scores)


print_row("Text", "Chance, %", "Held-out accuracy before", "After", "Time")
for part in options.parts:
    few_shot() if part == "few-shot" else pretrained(part)
