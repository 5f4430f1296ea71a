"""quoth train and tune."""

from typing import Annotated, Any

import typer
from typer import Option

from quoth.cli import options
from quoth.cli.output import print_facts, print_json, print_table

app = typer.Typer()

Base = Annotated[str | None, Option("--model", "-m", help="An encoder or reader to start from.")]
Validation = Annotated[str | None, Option(help="Validation data; else some documents of DATA.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Fit the steps into this.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any setting in docs/training.md. Repeatable."),
]


def _settings(context: typer.Context) -> dict[str, Any]:
    """The training settings among the command's options."""
    from quoth.training import TrainSettings

    known = vars(TrainSettings())
    flags = {name: v for name, v in context.params.items() if name in known and v is not None}
    changes = (change.partition("=") for change in context.params["changes"] or ())
    return flags | {name.replace("-", "_"): value for name, _, value in changes}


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
    time_limit: TimeLimit = None,
    epochs: float | None = None,
    learning_rate: float | None = None,
    batch_size: Annotated[int | None, Option(help="Windows a step, over all processes.")] = None,
    window_length: options.WindowLength = None,
    overlap: options.Overlap = None,
    seed: options.Seed = 0,
    changes: Changes = None,
    tracker: Annotated[
        list[str] | None, Option(help="Also log to tensorboard, mlflow, ...")
    ] = None,
    device: options.Device = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Fine-tune a reader. Run it again after an interruption, and it resumes."""
    from quoth import training
    from quoth.data import Dataset

    result = training.train(
        [Dataset(name, columns=columns, language=language, limit=limit) for name in data],
        output,
        model=model,
        revision=revision,
        validation=validation and Dataset(validation, columns=columns, language=language),
        stages=list(map(training.Stage.parse, stage or ())),
        folds=folds,
        device=device,
        trackers=tracker or (),
        **_settings(context),
    )
    if options.is_first_process():
        print_json(result) if as_json else _show_runs(result)


def _show_runs(result: dict[str, Any]) -> None:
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
