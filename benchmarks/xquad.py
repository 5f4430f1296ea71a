"""XQuAD's halves: articles at even positions are for fitting, and odd ones for reporting."""

from itertools import groupby

from quoth.corpus.translator import Translator
from quoth.data import load

TRANSLATOR = "google-t5/t5-small"


def half(folder, language, *, report):
    examples = load(folder / f"xquad.{language}.json", language=language)
    articles = [list(members) for _, members in groupby(examples, lambda e: e.title)]
    return [example for article in articles[report::2] for example in article]


def german_answers(english):
    """Each answer translated on its own, as the paper did."""
    texts = Translator("en", "de", model=TRANSLATOR).translate([e.answers[0].text for e in english])
    return {example.id: text for example, text in zip(english, texts, strict=True)}
