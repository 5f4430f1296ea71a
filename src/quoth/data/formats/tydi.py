"""TyDi QA's primary task: whole articles, with offsets in bytes."""

from typing import Any

from quoth.data.cells import as_text
from quoth.data.example import Example, Label, Rejection


def parse_row(row: dict[str, Any]) -> Example | Rejection:
    context = as_text(row["document_plaintext"])
    example = Example(
        as_text(row.get("example_id")),
        as_text(row["question_text"]),
        context,
        title=row.get("document_title"),
        language=row.get("language"),
    )
    if not (annotations := row.get("annotations")):
        return example
    if isinstance(annotations, dict):  # the Hub's copy stores them by column
        starts = annotations["minimal_answers_start_byte"]
        spans = list(zip(starts, annotations["minimal_answers_end_byte"], strict=True))
        verdicts = annotations["yes_no_answer"]
    else:
        minimal = [annotation["minimal_answer"] for annotation in annotations]
        spans = [(span["plaintext_start_byte"], span["plaintext_end_byte"]) for span in minimal]
        verdicts = [annotation.get("yes_no_answer", "NONE") for annotation in annotations]
    content = context.encode(errors="replace")
    answers = tuple(
        Label(
            content[start:end].decode(errors="ignore"), len(content[:start].decode(errors="ignore"))
        )
        for start, end in spans
        if 0 <= start < end
    )
    if not answers and any(verdict.upper() != "NONE" for verdict in verdicts):
        return Rejection(example, "the answer is yes or no, not a span")
    return example._replace(answers=answers)
