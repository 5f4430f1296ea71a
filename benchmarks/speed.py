"""Questions per second on paragraphs after `quoth optimize`, on long documents, and on a folder."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from halves import REPORT, covid_qa, squad_articles, squad_paragraphs, tydi_english
from harness import print_machine, print_row, run, timed
from peers import MODEL, measure

from quoth import Documents, Reader, prepare

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("optimized", help="the folder that `quoth optimize` made")
parser.add_argument("--paragraphs", type=int, default=300)
parser.add_argument("--long", type=int, default=10, help="questions on each kind of long document")
options = parser.parse_args()
articles = squad_articles(options.data, REPORT)


def compare(name, examples, systems):
    peer = measure("peer-pipeline", examples).result["rate"]
    print_row(name, len(examples), "transformers 4.57", peer, "")
    for label, (system, model) in systems.items():
        rate = measure(system, examples, model=model).result["rate"]
        print_row("", "", label, rate, f"{rate / peer:.1f}x")


def time_a_folder():
    """1,000 documents the size of an article: those asked about, and others made of paragraphs."""
    asked, generator = articles[:40], random.Random(0)
    filler = list(dict.fromkeys(example.context for example in tydi_english(options.data)))
    texts = list(dict.fromkeys(example.context for example in asked))
    texts += ["\n\n".join(generator.sample(filler, 45)) for _ in range(1000 - len(texts))]
    reader, folder = Reader(MODEL), Documents(texts)
    indexing, _ = timed(reader.ask, "Who?", folder)
    reader.ask_many([("Who?", example.context[:300]) for example in asked[:4]])
    one, alone = timed(lambda: [reader.ask(e.question, e.context) for e in asked])
    many, among = timed(lambda: [reader.ask(e.question, folder) for e in asked])
    same = sum(a.text == b.text for a, b in zip(alone, among, strict=True))
    print(
        f"\n1,000 documents, {sum(map(len, texts)) / 1e6:.0f} MB: indexed in {indexing:.0f} s. A "
        f"question takes {many / len(asked):.2f} s, {many / one:.1f}x its time on its own article, "
        f"with the same outcome for {same} of {len(asked)}."
    )
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "big.txt")).write_text("\n\n".join(texts)[:10_000_000])
        big = run(sys.executable, "-m", "quoth", "ask", asked[0].question, path, "-m", MODEL)
    print(f"`quoth ask` on a 10 MB document: {big.seconds:.0f} s, {big.peak_megabytes:.0f} MB.")


prepare(MODEL)
prepare(options.optimized)
print_machine()
print_row("Set", "Questions", "System", "Questions/s", "Ratio")
print_row(*["---"] * 5)
default, optimized = (
    {"Quoth": ("ask_many", MODEL)},
    {"Quoth, optimized": ("ask_many", options.optimized)},
)
stock = {"OpenVINO with NNCF int8": ("peer-openvino", MODEL)}
paragraphs = squad_paragraphs(options.data, REPORT)
compare("SQuAD 2.0 paragraphs", paragraphs[: options.paragraphs], stock | default | optimized)
compare("TyDi English", tydi_english(options.data)[: options.paragraphs // 2], optimized)
compare("SQuAD articles", articles[: options.long], default)
compare("COVID-QA", covid_qa(options.data, REPORT)[: options.long], default)
time_a_folder()
