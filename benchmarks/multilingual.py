"""Score a reader from recipes/multilingual.sh on articles that it has not seen."""

import argparse
from pathlib import Path

from harness import print_row

from quoth import Reader, evaluate
from quoth.data import load

SETS = {
    "es": ("QuALES dev", "quales/dataset_covid_qa_dev.json"),
    "fr": ("FQuAD valid", "fquad/fquad_valid.json"),
    "hi": ("XQuAD Hindi, unseen articles", "xquad/xquad.hi.json"),
    "bn": ("TyDi Bengali dev", "tydiqa/bengali_tydiqa_dev.json"),
    "te": ("TyDi Telugu dev", "tydiqa/telugu_tydiqa_dev.json"),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("reader")
parser.add_argument("--languages", nargs="+", default=list(SETS), choices=SETS)
options = parser.parse_args()

reader = Reader(options.reader)
# XQuAD shares articles with SQuAD 2.0 dev, whose Spanish translation is in the first stage.
seen = {example.title for example in load(options.data / "squad2/dev-v2.0.json")}
print_row("Set", "Questions", "F1", "95% interval", "Exact", "F1 on answerable")
print_row(*["---"] * 6)
for language in options.languages:
    name, path = SETS[language]
    examples = [e for e in load(options.data / path, language=language) if e.title not in seen]
    scores = evaluate(examples, reader=reader)
    interval = "{:.1f} to {:.1f}".format(*scores["f1_interval"])
    print_row(name, scores["total"], scores["f1"], interval, scores["exact"], scores["HasAns_f1"])
