"""Quoth's translation beside a length-sorted, batched `generate` loop on the same sentences."""

import argparse
import tempfile
from pathlib import Path

import sacrebleu
import torch
import transformers
from harness import print_machine, print_row, timed
from xquad import TRANSLATOR, half

from quoth.corpus.translation import translate_sentences
from quoth.corpus.translator import Translator
from quoth.journal import open_journal
from quoth.text.sentences import split_sentences

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("xquad", type=Path, help="the folder of xquad.LANGUAGE.json files")
parser.add_argument("--paragraphs", type=int, default=40)
options = parser.parse_args()

halves = (half(options.xquad, language, report=True) for language in ("en", "de"))
pairs = list(zip(*halves, strict=True))
contexts = dict(list({en.context: de.context for en, de in pairs}.items())[: options.paragraphs])
references = contexts | {en.question: de.question for en, de in pairs if en.context in contexts}
layouts = {text: [text[a:b] for a, b in split_sentences(text)] for text in references}
sentences = sorted({sentence for parts in layouts.values() for sentence in parts})

tokenizer = transformers.AutoTokenizer.from_pretrained(TRANSLATOR)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(TRANSLATOR).eval()


def generate(sentences, size):
    ordered, translations = sorted(sentences, key=len), []
    for start in range(0, len(ordered), size):
        texts = [f"translate English to German: {text}" for text in ordered[start : start + size]]
        with torch.inference_mode():
            ids = model.generate(
                **tokenizer(texts, return_tensors="pt", padding=True), max_length=300
            )
        translations += tokenizer.batch_decode(ids, skip_special_tokens=True)
    return dict(zip(ordered, translations, strict=True))


def with_quoth(translator):
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_journal(Path(scratch, "out"), "") as journal,
    ):
        return translate_sentences(sentences, translator, journal)


def chrf(translations):
    texts = [" ".join(translations.get(s, s) for s in parts) for parts in layouts.values()]
    return sacrebleu.corpus_chrf(texts, [list(references.values())]).score


print_machine()
print_row(f"{len(sentences)} sentences", "Sentences/s", "chrF", "Quoth's ratio")
print_row(*["---"] * 4)
for int8 in (True, False):
    ours, translations = timed(
        with_quoth, Translator("en", "de", model=TRANSLATOR, int8=int8, device="cpu")
    )
    print_row("Quoth" + ", `--int8`" * int8, len(sentences) / ours, chrf(translations), "")
for size in (32, 64):
    seconds, translations = timed(generate, sentences, size)
    print_row(
        f"`generate`, batch {size}",
        len(sentences) / seconds,
        chrf(translations),
        f"{seconds / ours:.1f}x",
    )
