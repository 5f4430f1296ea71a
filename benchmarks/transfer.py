"""The default reader on COVID-QA: as it is, calibrated, and fine-tuned on the other half."""

import argparse
from pathlib import Path

import peers
from halves import FIT, REPORT, covid_qa
from harness import print_row
from stored import answers_of

from quoth.calibration import calibrate
from quoth.training import train


def fine_tuned(data, base, output, **settings):
    """By default on 180,000 tokens."""
    usual = {"steps": 60, "answerless": 0.05, "validations": 1, "validation_share": 0.01}
    train(covid_qa(data, FIT), output, model=base, **usual | settings)
    return output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="a folder for the models; a second run resumes")
    parser.add_argument("--questions", type=int, default=200)
    options = parser.parse_args()
    examples = covid_qa(options.data, REPORT)[: options.questions]
    if not (calibrated := options.work / "calibrated").exists():
        calibrate(covid_qa(options.data, FIT)[:100], calibrated, model=peers.MODEL)
    tuned = fine_tuned(options.data, peers.MODEL, options.work / "windows")
    print_row("Reader", "F1", "From", "To", "Answered, %", "Calibration error")
    for name, model in {"As it is": peers.MODEL, "Calibrated": calibrated, "Tuned": tuned}.items():
        scores = peers.scores(examples, answers_of(model, examples))
        others = scores["answerable_answered"], f"{scores['calibration_error']:.3f}"
        print_row(name, scores["f1"], *scores["f1_interval"], *others)


if __name__ == "__main__":
    main()
