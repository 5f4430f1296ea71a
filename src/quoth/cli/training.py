"""quoth train and tune."""

from typing import Annotated, Any

import typer
from typer import Option

from quoth.cli import options
from quoth.cli.output import print_facts, print_json, print_table

app = typer.Typer()

Base = Annotated[str | None, Option("--model", "-m", help="An encoder or reader to start from.")]
Validation = Annotated[str | None, Option(help="Validation data; else some documents of DATA.")]
Trackers = Annotated[list[str] | None, Option(help="Also log to tensorboard, mlflow, ...")]


def _arguments(context: typer.Context) -> dict[str, Any]:
    """What `train` and `tune` take alike, from the command's options."""
    from quoth.data import Dataset

    data, validation = context.params["data"], context.params["validation"]
    return {
        "data": options.datasets(context, data),
        "validation": validation
        and Dataset(validation, **options.given(context, "columns language")),
        "trackers": context.params["tracker"] or (),
        **options.given(context, "output model revision device"),
        **options.settings(context),
    }


@app.command()
def train(
    context: typer.Context,
    data: options.Sources,
    output: options.Output,
    model: Base = None,
    revision: options.Revision = None,
    validation: Validation = None,
    stage: Annotated[
        list[str] | None,
        Option(metavar='"DATA... NAME=VALUE..."', help="Train on this first. Repeatable."),
    ] = None,
    folds: Annotated[int | None, Option(help="Train this many readers, by document.")] = None,
    time_limit: options.TimeLimit = None,
    epochs: float | None = None,
    learning_rate: float | None = None,
    batch_size: Annotated[int | None, Option(help="Windows a step, over all processes.")] = None,
    window_length: options.WindowLength = None,
    overlap: options.Overlap = None,
    seed: options.Seed = 0,
    changes: options.Changes = None,
    tracker: Trackers = None,
    device: options.Device = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Fine-tune a reader. Run it again after an interruption, and it resumes."""
    from quoth import training

    stages = list(map(training.Stage.parse, stage or ()))
    result = training.train(**_arguments(context), stages=stages, folds=folds)
    show_runs(result, as_json)


def show_runs(result: dict[str, Any], as_json: bool) -> None:
    if not options.is_first_process():
        return
    if as_json:
        print_json(result)
        return
    header = ["", "questions", "steps", "F1 before", "F1 after", "exact before", "exact after"]
    rows = [
        [
            run["name"],
            run["data"]["training"]["questions"],
            run["steps_taken"],
            *(run[moment][name] for name in ("f1", "exact") for moment in ("before", "after")),
        ]
        for run in result["runs"]
    ]
    print_table(header, rows)
    out_of_fold = {"out-of-fold F1": result["out_of_fold"]["f1"]} if result["out_of_fold"] else {}
    print_facts(out_of_fold | {"saved in": result["output"]}, as_json=False)


@app.command()
def tune(
    context: typer.Context,
    data: options.Sources,
    output: options.Output,
    model: Base = None,
    revision: options.Revision = None,
    validation: Validation = None,
    preset: Annotated[str, Option(help="quick, phase-one, phase-two-v1, phase-two-v2.")] = "quick",
    search: Annotated[list[str] | None, Option(help="Also search sam or windows.")] = None,
    trials: Annotated[int | None, Option(help="In all, over every worker.")] = None,
    keep: Annotated[int, Option(help="How many of the best readers stay on disk.")] = 1,
    storage: Annotated[
        str | None, Option(envvar="QUOTH_STUDY_STORAGE", help="postgresql://...; else SQLite.")
    ] = None,
    study: Annotated[str, Option(help="Its name in the database.")] = "quoth",
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="For each trial.")] = None,
    seed: options.Seed = 0,
    changes: options.Changes = None,
    tracker: Trackers = None,
    device: options.Device = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Search for training settings. Run it again to resume, or elsewhere to share the work."""
    from quoth import training

    result = training.tune(
        **_arguments(context),
        preset=preset,
        search=search or (),
        trials=trials,
        keep=keep,
        storage=storage,
        study=study,
    )
    if as_json:
        print_json(result)
        return
    keys = ["number", "state", "f1", "settings"]
    print_table(keys, ([trial[key] for key in keys] for trial in result["trials"]))
    best = result["best"] and result["best"]["number"]
    print_facts({"best trial": best, "saved in": result["output"]}, as_json=False)
