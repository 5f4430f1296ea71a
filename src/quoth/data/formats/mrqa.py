"""MRQA: a context and its questions to a line."""

from collections.abc import Iterator
from typing import Any

from quoth.data.cells import as_text
from quoth.data.example import BLANK, Example, Label
from quoth.data.formats.squad import parse_question


def parse_context(record: dict[str, Any]) -> Iterator[Example]:
    context, title = as_text(record["context"]), record.get("title")
    for entry in record["qas"]:
        if "qid" not in entry:  # a SQuAD paragraph on its own
            yield parse_question(entry, context, title, {})
            continue
        labels = [
            _label(context, answer["text"], start, end + 1)
            for answer in entry.get("detected_answers", ())
            for start, end in answer["char_spans"]
        ]
        accepted = entry.get("answers", [])
        answers = tuple(labels or map(Label, accepted)) or BLANK
        # Other wordings that count as right, which need not be in the text.
        aliases = [text for text in accepted if all(text != label.text for label in answers)]
        meta = {"aliases": aliases} if aliases else {}
        question = as_text(entry["question"])
        yield Example(as_text(entry["qid"]), question, context, answers, title, meta=meta)


def _label(context: str, text: str, start: int, end: int) -> Label:
    """Some sources give the text in lower case; if the span is something else, trust the text."""
    piece = context[start:end]
    return Label(piece if piece.lower().split() == text.lower().split() else text, start)
