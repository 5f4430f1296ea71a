"""SQuAD 1.1 and 2.0, and the data sets that borrow its nesting."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, TextIO

from quoth.data.cells import as_offset, as_text
from quoth.data.example import BLANK, Example, Label

_QUESTION_KEYS = {"id", "question", "answers", "is_impossible", "language"}


def parse_article(article: dict[str, Any]) -> Iterator[Example]:
    title = as_text(article.get("title")) or None
    for paragraph in article["paragraphs"]:
        shared = {key: paragraph[key] for key in paragraph.keys() - {"context", "qas"}}
        context = as_text(paragraph["context"])
        for entry in paragraph["qas"]:
            yield parse_question(entry, context, title, shared)


def parse_question(
    entry: dict[str, Any], context: str, title: str | None, meta: dict[str, Any]
) -> Example:
    if not _QUESTION_KEYS.issuperset(entry):
        meta = meta | {key: value for key, value in entry.items() if key not in _QUESTION_KEYS}
    given = entry.get("answers")
    answers: tuple[Label, ...] | None = None
    if entry.get("is_impossible") in {True, "true", "True"}:
        answers = ()
        if given and any(answer["text"] for answer in given):
            meta = {"plausible_answers": given} | meta
    elif given is not None:
        labels = [
            Label(text, as_offset(answer.get("answer_start")))
            for answer in given
            if (text := as_text(answer["text"])).strip()
        ]
        answers = tuple(labels) if given else BLANK  # QuALES marks "no answer" with an empty one
    question = as_text(entry["question"])
    return Example(
        as_text(entry.get("id")), question, context, answers, title, entry.get("language"), meta
    )


def write(examples: Iterable[Example], file: TextIO) -> None:
    file.write('{"version": "v2.0", "data": [')
    for index, (_, run) in enumerate(groupby(examples, lambda example: example.document)):
        members = list(run)
        paragraphs = [
            {"context": context, "qas": list(map(_entry, questions))}
            for context, questions in groupby(members, lambda example: example.context)
        ]
        article = {"title": members[0].title or "", "paragraphs": paragraphs}
        file.write(("," if index else "") + "\n" + json.dumps(article, ensure_ascii=False))
    file.write("\n]}\n")


def _entry(example: Example) -> dict[str, Any]:
    entry: dict[str, Any] = {"id": example.id, "question": example.question}
    if example.answers is not None:
        entry["answers"] = [{"text": a.text, "answer_start": a.start} for a in example.answers]
        entry["is_impossible"] = not example.answers
    if example.language:
        entry["language"] = example.language
    return entry | {key: value for key, value in example.meta.items() if key not in _QUESTION_KEYS}
