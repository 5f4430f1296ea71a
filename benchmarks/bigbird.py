"""`quoth extend` on real checkpoints: parity, memory, masked-LM loss, and F1 on long documents."""

import argparse
import sys
from pathlib import Path

import peers
import torch
import transformers
from halves import FIT, REPORT, covid_qa, squad_articles
from harness import print_row, run, timed
from stored import answers_of
from transfer import fine_tuned

from quoth import Reader
from quoth.pretraining import extend, pretrain
from quoth.reader.batch import pairs_of

MODELS = {
    peers.MODEL: transformers.AutoModelForQuestionAnswering,
    "FacebookAI/xlm-roberta-base": transformers.AutoModelForMaskedLM,
    "google-bert/bert-base-multilingual-cased": transformers.AutoModelForMaskedLM,
}
# Not ru_maxrss, which starts from the parent's peak.
MEMORY = """
import re, sys, torch, transformers
from quoth.engines.sparse_attention import choose_attention
model = transformers.AutoModelForQuestionAnswering.from_pretrained(sys.argv[1])
if sys.argv[2] == "Quoth":
    choose_attention(model, 4096)
def peak_after(length):
    with torch.no_grad():
        model(torch.randint(5, 1000, (1, length)))
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print([peak_after(length) for length in (768, 1024, 2048, 3072, 4096)])
"""
RETURN_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "65536"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("work", type=Path, help="a folder for the models; a second run resumes")
parser.add_argument("parts", nargs="+", choices=["parity", "memory", "mlm", "reading", "speed"])
parser.add_argument("--steps", type=int, default=40, help="of masked-LM training")
parser.add_argument("--questions", type=int, default=50)
options = parser.parse_args()


def extended(model, length):
    if not (folder := options.work / f"{Path(model).name}-{length}").exists():
        extend(model, folder, length=length)
    return folder


def parity():
    example = squad_articles(options.data, REPORT)[0]
    for model, kind in MODELS.items():
        logits = []
        for name in (model, extended(model, 4096)):
            tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            inputs = tokenizer(*example[1:3], truncation=True, max_length=512, return_tensors="pt")
            with torch.no_grad():
                output = kind.from_pretrained(name)(**inputs)
            logits.append(torch.cat([own for key, own in output.items() if key.endswith("logits")]))
        print_row(model, f"largest difference {(logits[0] - logits[1]).abs().max():.1e}")


def memory():
    print_row("MB above 768 tokens' peak, at", 1024, 2048, 3072, 4096)
    for attention in ("Quoth", "transformers"):
        command = sys.executable, "-c", MEMORY, extended(peers.MODEL, 4096), attention
        first, *peaks = run(*command, env=RETURN_FREED_MEMORY).result
        print_row(attention, *(round(peak - first) for peak in peaks))


def mlm():
    texts = dict.fromkeys(example.context for example in squad_articles(options.data, FIT))
    (path := options.work / "articles.txt").write_text("\n\n".join(texts))
    base = extended("FacebookAI/xlm-roberta-base", 2048)
    result = pretrain(path, options.work / "mlm", model=base, steps=options.steps, validations=2)
    print_row("Masked-LM loss, before and after", result["before"]["loss"], result["after"]["loss"])


def readers():
    """Both are fine-tuned on as many tokens."""
    long = extended(peers.MODEL, 2048)
    tuned = fine_tuned(options.data, peers.MODEL, options.work / "windows")
    long_tuned = fine_tuned(options.data, long, options.work / "bigbird", steps=45, batch_size=2)
    yield "Windows of 384", Reader(peers.MODEL)
    yield "Windows of 384, fine-tuned", Reader(tuned)
    yield "BigBird", Reader(long, precision="bfloat16")
    yield "BigBird, fine-tuned", Reader(long_tuned, precision="bfloat16")


def reading():
    examples = covid_qa(options.data, REPORT)[: options.questions]
    for name, reader in readers():
        scores = peers.scores(examples, answers_of(reader, examples))
        print_row(name, scores["f1"], *scores["f1_interval"], scores["answerable_answered"])


def speed():
    pairs = list(pairs_of(covid_qa(options.data, REPORT)[:8]))
    for name, reader in readers():
        reader.ask(*pairs[0])
        print_row(name, f"{timed(reader.ask_many, pairs)[0] / len(pairs):.2f} s a question")


options.work.mkdir(parents=True, exist_ok=True)
for part in options.parts:
    globals()[part]()
