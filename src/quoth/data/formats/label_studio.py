"""Label Studio's tasks, for its question-answering template."""

import json
from collections.abc import Iterable
from typing import Any, TextIO

from quoth.data.cells import as_offset, as_text
from quoth.data.example import Example, Label
from quoth.data.formats.rows import RowParser, describe


def parse_task(task: dict[str, Any], rows: RowParser) -> Example:
    example = rows.parse(task["data"])
    example = example._replace(id=example.id or as_text(task.get("id")))
    finished = [entry for entry in task.get("annotations", ()) if not entry.get("was_cancelled")]
    if not finished:
        return example
    values = [result["value"] for entry in finished for result in entry["result"]]
    answers = tuple(
        Label(value.get("text") or example.context[start : value["end"]], start)
        for value in values
        if (start := as_offset(value.get("start"))) >= 0
    )
    return example._replace(answers=answers)


def write(examples: Iterable[Example], file: TextIO) -> None:
    file.write("[")
    for index, example in enumerate(examples):
        data = describe(example)
        data["text"] = data.pop("context")
        if example.meta:
            data["meta"] = example.meta
        results = [_result(answer) for answer in example.answers or ()]
        task = {"data": data, "annotations": [{"result": results}] if example.is_labelled else []}
        file.write(("," if index else "") + "\n" + json.dumps(task, ensure_ascii=False))
    file.write("\n]\n")


def _result(answer: Label) -> dict[str, Any]:
    value = {"start": answer.start, "end": answer.end, "text": answer.text, "labels": ["Answer"]}
    return {"from_name": "answer", "to_name": "text", "type": "labels", "value": value}
