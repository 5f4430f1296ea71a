"""What is wrong with a data set."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from quoth.corpus.provenance import pair_keys
from quoth.data import Data, Dataset, Example, Rejection, as_dataset, save_rejections
from quoth.data.writing import NOT_IN_TEXT, check_sheet
from quoth.files import StrPath
from quoth.text.scripts import WORD


def check(sources: Sequence[Data], *, rejected: StrPath | None = None) -> dict[str, Any]:
    """Report each file's faults by id, and the contexts that files share.

    `rejected` names a sheet for the rows that need a person's attention, with reasons.
    """
    datasets = [as_dataset(source) for source in sources]
    if rejected:
        check_sheet(Path(rejected), [file for dataset in datasets for file in dataset.files])
    files, rejections, contexts = [], [], []
    for dataset in datasets:
        examples = list(dataset)
        by_pair, by_context = defaultdict(list), defaultdict(list)
        for example, key in zip(examples, pair_keys(examples), strict=True):
            by_pair[key].append(example)
            by_context[key[0]].append(example.id)
        repeated = [group for group in by_pair.values() if len(group) > 1]
        conflicts = [group for group in repeated if _is_conflict(group)]
        files.append(_report(dataset, examples, repeated, conflicts))
        contexts.append(by_context)
        rejections += dataset.rejections
        rejections += [Rejection(e, NOT_IN_TEXT, dataset.name) for e in examples if e.lost]
        reason = "the same question has a conflicting answer"
        rejections += [Rejection(e, reason, dataset.name) for group in conflicts for e in group]
    if rejected:
        save_rejections(rejections, rejected)
    shared = [
        {
            "files": [datasets[first].name, datasets[second].name],
            "contexts": len(common),
            "ids": [
                [id_ for key in common for id_ in contexts[side][key]] for side in (first, second)
            ],
        }
        for second in range(len(datasets))
        for first in range(second)
        if (common := [key for key in contexts[second] if key in contexts[first]])
    ]
    return {"files": files, "shared_contexts": shared}


def _report(
    dataset: Dataset,
    examples: list[Example],
    repeated: list[list[Example]],
    conflicts: list[list[Example]],
) -> dict[str, Any]:
    ids = Counter(example.id for example in examples)
    return {
        "file": dataset.name,
        "questions": len(examples) + len(dataset.rejections),
        "unanswerable": sum(example.is_unanswerable for example in examples),
        "unlabelled": sum(example.answers is None for example in examples),
        "repaired": dataset.repairs.total(),
        "repairs": dict(dataset.repairs),
        "answers_not_in_text": [example.id for example in examples if example.lost],
        "duplicate_ids": [id_ for id_, count in ids.items() if count > 1],
        "duplicate_pairs": [[example.id for example in group] for group in repeated],
        "conflicting_labels": [[example.id for example in group] for group in conflicts],
        "rejected": [{"id": r.example.id, "reason": r.reason} for r in dataset.rejections],
    }


def _is_conflict(copies: list[Example]) -> bool:
    """Whether some copy's answer shares no word with the first's. Other wording is no conflict."""
    answers = [_words(copy) for copy in copies if copy.is_labelled]
    return any(words.isdisjoint(answers[0]) for words in answers[1:])


def _words(example: Example) -> set[str]:
    return set(WORD.findall(" ".join(example.gold_texts).casefold())) or {""}
