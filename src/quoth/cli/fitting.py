"""quoth optimize, calibrate and ensemble."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from quoth.cli import options
from quoth.cli.output import print_facts, print_json, print_table
from quoth.cli.training import show_runs
from quoth.errors import InputError

app = typer.Typer()

SkipTrained = Annotated[
    bool, Option("--skip-trained", help="Leave out questions that the model was trained on.")
]


@app.command()
def optimize(
    context: typer.Context,
    data: options.Sources,
    output: options.Output,
    model: options.Model = None,
    max_drop: Annotated[float, Option(metavar="F1", help="The most that may be lost.")] = 1.0,
    time_limit: options.TimeLimit = None,
    technique: Annotated[
        list[str] | None, Option(help="Only int8, prune, skim or distill. Repeatable.")
    ] = None,
    student: Annotated[str | None, Option(help="The encoder to distill into.")] = None,
    changes: options.Changes = None,
    revision: options.Revision = None,
    threads: options.Threads = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Make a reader faster on a CPU, from your questions, labelled or not."""
    from quoth import optimization

    result = optimization.optimize(
        options.datasets(context, data),
        output,
        techniques=technique or (),
        student_settings=options.settings(context) if changes else None,
        **options.given(context, "model max_drop time_limit student language revision threads"),
    )
    if as_json:
        print_json(result)
        return
    keys = ["name", "speed", "f1", "drop", "doubt", "answerable_drop", "within_budget"]
    print_table(keys, ([row[key] for key in keys] for row in result["candidates"]))
    against = "labels" if result["judged_with_labels"] else "the original's answers"
    facts = {"judged on": f"{result['judged']:,} questions, against {against}"}
    print_facts(facts | {"kept": result["chosen"]["name"], "saved in": output}, as_json=False)


@app.command()
def calibrate(
    context: typer.Context,
    data: options.Sources,
    output: options.Output,
    model: options.Model = None,
    max_error: Annotated[
        float | None, Option(metavar="P", help="Guarantee at most this share of wrong answers.")
    ] = None,
    search_decoding: Annotated[bool, Option(help="Search decoding and the threshold.")] = True,
    search_windows: Annotated[
        bool, Option("--search-windows", help="Also windows, at a model run for each.")
    ] = False,
    out_of_fold: Annotated[
        str | None, Option("--out-of-fold", "--predictions", help="What `train --folds` made.")
    ] = None,
    skip_trained: SkipTrained = False,
    exhaustive: options.Exhaustive = False,
    revision: options.Revision = None,
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    device: options.Device = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Fit decoding, confidence and abstention to your labelled questions."""
    from quoth import calibration

    names = (
        "model max_error search_decoding search_windows out_of_fold skip_trained exhaustive "
        "revision precision threads device language"
    )
    sources = options.datasets(context, data)
    result = calibration.calibrate(sources, output, **options.given(context, names))
    if as_json:
        print_json(result)
        return
    before, after = result.pop("before"), result.pop("after")
    held_out = "on the documents that tested the bound" if max_error else "cross-validated"
    rows = ([name.replace("_", " "), before[name], after[name]] for name in before)
    print_table(["", "before", f"after, {held_out}"], rows)
    print()
    print_facts({name: value for name, value in result.items() if value}, as_json=False)


@app.command()
def ensemble(
    context: typer.Context,
    members: Annotated[
        list[str], Argument(metavar="MODEL...", help="Readers, or files of predictions.")
    ],
    output: options.Output,
    data: Annotated[list[str] | None, Option(help="Labelled questions to choose on.")] = None,
    strategy: Annotated[
        str | None, Option(help="One from docs/ensembles.md; else the best on DATA.")
    ] = None,
    weight: Annotated[list[float] | None, Option(help="One for each member, in order.")] = None,
    skip_trained: SkipTrained = False,
    discount_repeats: Annotated[
        bool, Option("--discount-repeats", help="Distrust an answer already given (files only).")
    ] = False,
    time_limit: options.TimeLimit = None,
    changes: options.Changes = None,
    device: options.Device = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Combine readers into one. With --strategy joint, train them as one model."""
    sources = options.datasets(context, data) if data else None
    if strategy == "joint":
        from quoth import training

        if not sources:
            raise InputError("A joint model is trained. Give its training data with --data")
        result = training.train_jointly(sources, output, members, **options.settings(context))
        show_runs(result, as_json)
        return
    from quoth import calibration

    chosen = options.given(context, "strategy skip_trained discount_repeats device")
    result = calibration.ensemble(members, output, data=sources, weights=weight, **chosen)
    print_json(result) if as_json else _show_ensemble(result)


def _show_ensemble(result: dict[str, Any]) -> None:
    if comparison := result["comparison"]:
        rows = [
            [*pair, None] for pair in zip(result["members"], comparison["members"], strict=True)
        ]
        rows += [list(row.values()) for row in comparison["strategies"]]
        rows.append(["choosing among these", comparison["f1"], None])
        print_table(["", "F1, cross-validated", "weights"], rows)
        print()
    facts = {name: result[name] for name in ("strategy", "weights", "threshold")}
    print_facts(facts | {"saved in": result["output"]}, as_json=False)
