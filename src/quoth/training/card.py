"""A reader's model card."""

import json
from pathlib import Path
from typing import Any

from quoth.reader.manifest import Manifest

_USE = """\
An extractive question-answering model, trained with Quoth {version} from {base}.

```python
from quoth import Reader

Reader("path/to/this/folder").ask(question, text)
```

It also loads with transformers' `AutoModelForQuestionAnswering`. Quoth reads it in windows of
{windows.length} tokens that overlap by {windows.overlap}, allows answers of up to
{decoding.max_answer_length} tokens, and {abstention}.

The validation data also chose the checkpoint, so expect somewhat lower scores on new data.
"""


def write_card(manifest: Manifest, folder: Path) -> None:
    provenance = manifest.provenance
    abstention = f'answers when a span beats "no answer" by {manifest.decoding.threshold:g}'
    sections = [
        "---\npipeline_tag: question-answering\ntags:\n  - quoth\n---\n\n# Reader\n",
        _USE.format(
            version=provenance["quoth"],
            base=_literal(provenance["base"]),
            windows=manifest.windows,
            decoding=manifest.decoding,
            abstention=abstention if manifest.abstains else "never abstains",
        ),
        *(_describe(number, stage) for number, stage in enumerate(provenance["stages"], start=1)),
    ]
    (folder / "README.md").write_text("\n".join(sections), "utf-8")


def _literal(name: str) -> str:
    return (
        "<code>"
        + "".join(c if c.isalnum() or c in "./-_" else f"&#{ord(c)};" for c in name)
        + "</code>"
    )


def _describe(number: int, stage: dict[str, Any]) -> str:
    data = stage["data"]
    counts = "| {0} | {questions:,} | {unanswerable:,} | {synthetic:,} |"
    scores = "| {0} | {f1:.1f} | {exact:.1f} | {answerable_f1:.1f} | {loss:.3f} |"
    settings = {name: value for name, value in stage["settings"].items() if value is not None}
    return "\n".join(
        [
            f"## Stage {number}: {', '.join(map(_literal, data['sources']))}\n",
            "| Data | Questions | Unanswerable | Of those, synthetic |\n|---|---|---|---|",
            *(counts.format(part, **data[part]) for part in ("training", "validation")),
            "\n| Validation | F1 | Exact | F1 on answerable | Loss |\n|---|---|---|---|---|",
            *(scores.format(moment, **stage[moment]) for moment in ("before", "after")),
            f"\nThe weights are from step {stage['best_step']:,} of {stage['steps_taken']:,}, "
            f"on {stage['device']}.\n",
            f"```json\n{json.dumps(settings, indent=2)}\n```\n",
        ]
    )
