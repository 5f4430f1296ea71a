"""Every strategy on real readers with three tokenizers, and on three folds of one model."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import peers
from halves import FIT, REPORT, squad_paragraphs
from harness import print_row
from stored import answers_of

from quoth.calibration import ensemble
from quoth.training import train

DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("work", type=Path, help="a folder for the folds; a second run resumes")
parser.add_argument("trained", help="a reader that Quoth trained, but not on SQuAD's articles")
parser.add_argument("--questions", type=int, default=1500)
options = parser.parse_args()
examples = squad_paragraphs(options.data, REPORT)[: options.questions]


def compare(members):
    with TemporaryDirectory(dir=options.work) as folder:
        result = ensemble(members, folder, data=examples)
    comparison = result["comparison"]
    print_row("Members", *comparison["members"])
    for row in comparison["strategies"]:
        print_row(row["strategy"], row["f1"])
    print_row(f"Choosing, which ends with {result['strategy']}", comparison["f1"])


def check_an_ensemble_of_one():
    with TemporaryDirectory(dir=options.work) as folder:
        ensemble([peers.MODEL], folder, strategy="characters")
        pairs = zip(answers_of(folder, examples), answers_of(peers.MODEL, examples), strict=True)
    print_row("One model by characters: same answers", sum(a.text == b.text for a, b in pairs))


folds, fitted = options.work / "folds", squad_paragraphs(options.data, FIT)[:3000]
train(fitted, folds, model=DISTILBERT, folds=3, epochs=1, validations=1, validation_share=0.05)
compare([folds])
compare([peers.MODEL, DISTILBERT, options.trained])
check_an_ensemble_of_one()
