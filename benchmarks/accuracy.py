"""What screening and `quoth optimize` cost in F1. Nothing here is timed, and it resumes."""

import argparse
from pathlib import Path

import numpy as np
import peers
from halves import REPORT, covid_qa, squad_articles, squad_paragraphs, tydi_english
from harness import print_row
from stored import answers_of

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--optimized", help="measure this folder on paragraphs, not long documents")
parser.add_argument("--paragraphs", type=int, default=4000)
parser.add_argument("--long", type=int, default=200, help="questions on each kind of document")
parser.add_argument("--peer", type=int, nargs=2, default=[120, 60], help="those the pipeline gets")
options = parser.parse_args()


def show(name, system, examples, answers):
    scores = peers.scores(examples, answers)
    read = [a.windows_read / a.windows_total for a in answers if hasattr(a, "windows_read")]
    share = f"{np.mean(read):.0%}" if read else "all"
    print_row(name, system, scores["total"], scores["f1"], scores["HasAns_f1"], share)


print_row("Set", "System", "Questions", "F1", "F1 on answerable", "Windows read")
print_row(*["---"] * 6)
if options.optimized:
    sets = {
        "SQuAD 2.0 paragraphs": squad_paragraphs(options.data, REPORT)[: options.paragraphs],
        "TyDi English": tydi_english(options.data)[: options.paragraphs // 4],
    }
    for name, examples in sets.items():
        for system, model in {"Quoth": peers.MODEL, "Quoth, optimized": options.optimized}.items():
            show(name, system, examples, answers_of(model, examples))
else:
    loaders = {"SQuAD articles": squad_articles, "COVID-QA": covid_qa}
    for (name, load), count in zip(loaders.items(), options.peer, strict=True):
        examples = load(options.data, REPORT)[: options.long]
        answerable = [example for example in examples if example.answers][: options.long // 2]
        show(name, "Quoth", answerable, answers_of(peers.MODEL, answerable))
        show(name, "Quoth, exhaustive", answerable, answers_of(peers.MODEL, answerable, True))
        shared = examples[:count]
        show(name, "Quoth", shared, answers_of(peers.MODEL, shared))
        show(name, "transformers 4.57", shared, peers.predictions("peer-bf16-pipeline", shared))
