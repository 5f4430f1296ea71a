"""What a data set holds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from quoth.data import Data, Example, as_dataset
from quoth.engines.hub import find_model
from quoth.engines.tokenizer import Tokenizer
from quoth.progress import progress
from quoth.scoring.outcomes import language_of
from quoth.settings import load_settings
from quoth.spans.windows import Windower, WindowSettings
from quoth.text.scripts import WORD

_LANGUAGE_SAMPLE = 2000


def stats(
    sources: Sequence[Data],
    *,
    model: str | None = None,
    window_length: int | None = None,
    overlap: int | None = None,
) -> list[dict[str, Any]]:
    """Counts, lengths and languages, for each source.

    With a model or a window setting, also how many answers no window would hold whole.
    """
    tables = []
    for dataset in map(as_dataset, sources):
        examples = dataset.read()
        table = {"file": dataset.name} | _describe(examples) | {"windows": None}
        if model or window_length or overlap is not None:
            name = model or load_settings().default_model(main_language(examples))
            settings = WindowSettings.within(window_length or 512, window_length, overlap)
            windower = Windower(Tokenizer(find_model(name, with_weights=False)), settings)
            table["windows"] = _describe_windows(examples, windower)
        tables.append(table)
    return tables


def language_shares(examples: Sequence[Example]) -> dict[str, float]:
    """The share of questions in each language, commonest first, from an even sample."""
    sample = examples[:: len(examples) // _LANGUAGE_SAMPLE + 1]
    counts = Counter(map(language_of, sample))
    return {language: count / len(sample) for language, count in counts.most_common()}


def main_language(examples: Sequence[Example]) -> str:
    """The commonest language other than English, if there is more than a trace of one."""
    others = {code: share for code, share in language_shares(examples).items() if code != "en"}
    return next(iter(others)) if sum(others.values()) > 0.05 else "en"


def _describe(examples: list[Example]) -> dict[str, Any]:
    contexts = {example.context for example in examples}
    return {
        "articles": len({example.document for example in examples}),
        "paragraphs": len(contexts),
        "questions": len(examples),
        "answerable": sum(bool(example.gold_texts) for example in examples),
        "unanswerable": sum(example.is_unanswerable for example in examples),
        "unlabelled": sum(not example.is_labelled for example in examples),
        "multi_answer": sum(len(set(example.gold_texts)) > 1 for example in examples),
        "synthetic": sum(bool(example.meta.get("synthetic")) for example in examples),
        "context_words": _lengths(contexts),
        "question_words": _lengths(example.question for example in examples),
        "answer_words": _lengths(text for example in examples for text in example.gold_texts),
        "languages": language_shares(examples),
    }


def _lengths(texts: Iterable[str]) -> dict[str, int] | None:
    counts = [sum(word[0].isalnum() for word in WORD.findall(text)) for text in texts]
    if not counts:
        return None
    values = map(int, np.percentile(counts, [50, 95, 100]))
    return dict(zip(("median", "p95", "max"), values, strict=True))


def _describe_windows(examples: list[Example], windower: Windower) -> dict[str, Any]:
    encode = lru_cache(maxsize=64)(windower.tokenizer.encode)
    windows, is_cut = 0, []
    for example in progress(examples, "Tokenizing", unit="questions"):
        tokens, question = encode(example.context), windower.encode_question(example.question).ids
        starts, room = windower.starts(question, len(tokens)), windower.room(question)
        windows += len(starts)
        for answer in set(example.answers or ()):
            first, last = tokens.covering(answer.start, answer.end)
            is_cut.append(not any(start <= first and last < start + room for start in starts))
    return {
        "length": windower.settings.length,
        "overlap": windower.settings.overlap,
        "per_question": windows / len(examples),
        "answers_cut": sum(is_cut),
        "share_cut": sum(is_cut) / max(1, len(is_cut)),
    }
