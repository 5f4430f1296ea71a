"""NewsQA, as its combined CSV and as its JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from quoth.data.cells import as_text
from quoth.data.columns import plain_name
from quoth.data.example import Example, Label, Rejection
from quoth.text.scripts import strip_span

_BAD_QUESTION = "its annotators marked the question as bad"


def parse_story(story: dict[str, Any]) -> Iterator[Example | Rejection]:
    context, title = as_text(story["text"]), story.get("storyId")
    meta = {"split": story["type"]} if "type" in story else {}
    for number, entry in enumerate(story["questions"], start=1):
        id_ = f"{title}-{number}" if title else ""
        example = Example(id_, as_text(entry["q"]), context, title=title, meta=meta)
        consensus = entry.get("consensus") or {}
        if consensus.get("badQuestion"):
            yield Rejection(example, _BAD_QUESTION)
        elif "s" in consensus:
            yield example._replace(answers=(_label(context, consensus["s"], consensus["e"]),))
        else:
            yield example._replace(answers=() if consensus.get("noAnswer") else None)


def is_row(record: dict[str, Any]) -> bool:
    return any(len(name) >= 16 and plain_name(name) == "answercharranges" for name in record)


def parse_row(record: dict[str, Any]) -> Example | Rejection:
    """The answer is what most validators chose, or without validation, most annotators."""
    row = {plain_name(name): as_text(cell) for name, cell in record.items()}
    context = row["storytext"]
    example = Example("", row["question"], context, title=row.get("storyid"))
    if validated := row.get("validatedanswers", "").strip():
        votes = Counter(json.loads(validated))
    else:
        votes = Counter(row["answercharranges"].lower().replace(",", "|").split("|"))
    most = max(votes.values())
    chosen = [choice.strip() for choice, count in votes.items() if count == most]
    spans = [choice.split(":") for choice in chosen if ":" in choice]
    badness = row.get("isquestionbad", "").replace(",", ".").strip(" ?") or "0"
    if not spans and (chosen == ["bad_question"] or float(badness) > 0.5):
        return Rejection(example, _BAD_QUESTION)
    return example._replace(answers=tuple(_label(context, int(s), int(e)) for s, e in spans))


def _label(context: str, start: int, end: int) -> Label:
    first, last = strip_span(context, start, end)
    if first == last:
        raise ValueError(f"the story has no text at {start}:{end}")
    return Label(context[first:last], first)
