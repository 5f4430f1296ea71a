"""What `quoth evaluate` prints."""

from typing import Any

from quoth.cli.output import print_facts, print_table


def print_scores(scores: dict[str, Any]) -> None:
    keys = "total", "exact", "f1"
    groups = {"all": "", "answerable": "HasAns_", "unanswerable": "NoAns_"}
    rows = [[name, *(scores[prefix + key] for key in keys)] for name, prefix in groups.items()]
    for aspect, parts in scores["breakdowns"].items():
        if len(parts) > 1:
            rows += [[f"{aspect} {name}", *map(own.get, keys)] for name, own in parts.items()]
    print_table(["", "questions", "exact", "F1"], rows)
    print()
    facts = {
        "F1, 95% interval": scores["f1_interval"],
        "no answer": {key: scores[f"no_answer_{key}"] for key in ("precision", "recall", "f1")},
        "wrong answers, %": scores["wrong_answers"],
        "Jaccard": scores["jaccard"],
        "F1 of never answering": scores["empty_baseline_f1"],
    }
    if scores["aurc"] is not None:
        facts["calibration error"] = f"{scores['calibration_error']:.3f}"
        facts["risk-coverage area"] = f"{scores['aurc']:.3f}"
    optional = {key: scores[key] for key in ("missing", "unlabelled", "comparison") if scores[key]}
    print_facts(facts | optional | {"signature": scores["signature"]}, as_json=False)
    if gap := scores["gap"]:
        print()
        print_facts({name: value for name, value in gap.items() if name != "causes"}, as_json=False)
        causes = ([name.replace("_", " "), *own.values()] for name, own in gap["causes"].items())
        print_table(["", "validation", "test", "points explained"], causes)
