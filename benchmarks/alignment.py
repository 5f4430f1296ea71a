"""F1 of answers carried from English to XQuAD's human translations, on the report half."""

import argparse
import tempfile
from pathlib import Path

from harness import print_row, timed
from xquad import german_answers, half

from quoth import evaluate
from quoth.corpus import align
from quoth.data import load

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("xquad", type=Path, help="the folder of xquad.LANGUAGE.json files")
folder = parser.parse_args().xquad

english = half(folder, "en", report=True)
hints = german_answers(english)
runs = [(language, "contextual", None) for language in ("es", "de", "hi", "zh", "th")]
runs += [("de", "contextual", hints), ("de", "word-overlap", hints)]

print_row("Language", "Method", "Translated answers", "F1", "Exact", "Dropped", "Seconds")
print_row(*["---"] * 7)
for language, method, answers in runs:
    gold = half(folder, language, report=True)
    with tempfile.TemporaryDirectory() as scratch:
        output, blank = Path(scratch, "out.json"), [e._replace(answers=None) for e in gold]
        seconds, result = timed(align, english, blank, output, method=method, answers=answers)
        found = {example.id: example.answers[0].text for example in load(output)}
    scores = evaluate(gold, predictions=found)  # a dropped question counts 0
    figures = scores["f1"], scores["exact"], f"{len(result.rejections)} of {len(gold)}", seconds
    print_row(language, method, "T5's" if answers else "none", *figures)
