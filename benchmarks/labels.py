"""How often a training label's tokens differ from the gold answer's characters, on XQuAD."""

import argparse
from functools import cache
from pathlib import Path

from harness import print_row

from quoth.data import load
from quoth.engines.hub import find_model
from quoth.engines.tokenizer import Tokenizer
from quoth.text.scripts import strip_span
from quoth.training.features import answer_tokens

LANGUAGES = ("en", "es", "hi", "zh", "th")
MODELS = {
    "WordPiece": "google-bert/bert-base-multilingual-cased",
    "BPE": "deepset/roberta-base-squad2",
    "Unigram": "FacebookAI/xlm-roberta-base",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("xquad", type=Path, help="the folder of xquad.LANGUAGE.json files")
folder = parser.parse_args().xquad


def differs(example, tokens):
    [label], [gold] = answer_tokens(example, tokens), example.answers
    return tokens.characters(*label, whole_words=False) != strip_span(
        example.context, gold.start, gold.end
    )


print_row("Tokenizer", *LANGUAGES)
print_row(*["---"] * 6)
for kind, model in MODELS.items():
    encode = cache(Tokenizer(find_model(model, with_weights=False)).encode)
    sets = (load(folder / f"xquad.{language}.json") for language in LANGUAGES)
    shares = (sum(differs(e, encode(e.context)) for e in data) / len(data) for data in sets)
    print_row(f"{kind} ({model})", *(f"{share:.1%}" for share in shares))
