"""The default reader's confidence beside its peers', the error bound, and the grid's speed."""

import argparse
from pathlib import Path

import numpy as np
import peers
from halves import REPORT, squad_articles, squad_paragraphs
from harness import print_row, timed
from stored import answers_of

from quoth import Reader
from quoth.calibration.bound import certify
from quoth.calibration.grid import Grid, search
from quoth.reader.batch import pairs_of
from quoth.reader.evidence import gather
from quoth.scoring import f1

MAX_ERROR, DRAWS, DRAWN = 0.1, 200, 1000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("parts", nargs="+", choices=["paragraphs", "articles", "bound", "grid"])
parser.add_argument("--peer-paragraphs", type=int, default=1500)
parser.add_argument("--articles", type=int, default=300)
parser.add_argument("--peer-articles", type=int, default=60)
options = parser.parse_args()
paragraphs = squad_paragraphs(options.data, REPORT)


def compare(name, examples, shared):
    print_row("Set", "System", "Questions", "F1", "Calibration error", "Risk-coverage area")
    print_row(*["---"] * 6)
    ours, few = answers_of(peers.MODEL, examples), examples[:shared]
    for system, own, answers in (
        ("Quoth", examples, lambda: ours),
        ("Quoth", few, lambda: ours[:shared]),
        ("transformers 4.57", few, lambda: peers.predictions("peer-bf16-pipeline", few)),
        ("Haystack", few, lambda: peers.predictions("bf16-haystack", few)),
    ):
        scores = peers.scores(own, answers())
        figures = (f"{scores[key]:.3f}" for key in ("calibration_error", "aurc"))
        print_row(name, system, len(own), scores["f1"], *figures)


def draw_bounds(system, pool, spans):
    """`spans` has each question's quote and the confidence in it, or None."""
    confidences = np.array([span.confidence if span else -1 for span in spans])
    pairs = zip(spans, pool, strict=True)
    is_wrong = np.array([f1(span.text if span else "", e.gold_texts) < 0.5 for span, e in pairs])
    is_answerable, generator = np.array([bool(e.answers) for e in pool]), np.random.default_rng(0)
    results = []
    for _ in range(DRAWS):
        drawn = generator.integers(len(pool), size=DRAWN)
        floor = certify(confidences[drawn], is_wrong[drawn], MAX_ERROR)
        answered = confidences >= (2 if floor is None else floor)
        error = is_wrong[answered].sum() / max(1, answered.sum())
        results.append((error <= MAX_ERROR, floor is not None, answered[is_answerable].mean()))
    held, certified, coverage = np.array(results).T
    shares = held.mean(), certified.mean(), coverage.mean(), np.median(coverage)
    print_row(system, len(pool), *(f"{share:.1%}" for share in shares))


def check_the_bound():
    print_row("System", "Pool", "Bound held", "Certified", "Answerable answered, mean", "Median")
    print_row(*["---"] * 6)
    ours = [answer.candidates[0] for answer in answers_of(peers.MODEL, paragraphs)]
    few = paragraphs[: options.peer_paragraphs]
    theirs = [own if own.text else None for own in peers.predictions("peer-bf16-pipeline", few)]
    draw_bounds("Quoth", paragraphs, ours)
    draw_bounds("Quoth", few, ours[: len(few)])
    draw_bounds("transformers 4.57", few, theirs)


def time_the_grid():
    reader, examples = Reader(peers.MODEL), paragraphs[:5000]
    readings = [evidence[0] for evidence, _ in gather(reader.model_for([]), examples)]
    declined = np.array([example.is_unanswerable for example in examples], float)

    def whole_grid():
        grid = Grid(examples, readings, abstains=True)
        return search(next(iter(grid)), grid, declined, np.ones(len(examples), bool))

    model_seconds, _ = timed(reader.ask_many, pairs_of(examples[:500]))
    print(
        f"The grid on 5,000: {timed(whole_grid)[0]:.1f} s. The model on 500: {model_seconds:.1f} s."
    )


articles = squad_articles(options.data, REPORT)[: options.articles]
jobs = {
    "paragraphs": lambda: compare("Paragraphs", paragraphs, options.peer_paragraphs),
    "articles": lambda: compare("Articles", articles, options.peer_articles),
    "bound": check_the_bound,
    "grid": time_the_grid,
}
for part in options.parts:
    jobs[part]()
