"""Options that mean the same in every command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

if TYPE_CHECKING:
    from quoth.data import Dataset

Source = Annotated[str, Argument(metavar="DATA", help="A data file, or hf:NAME[:CONFIG][@SPLIT].")]
Sources = Annotated[list[str], Argument(metavar="DATA...", help="Data files or Hub data sets.")]
Output = Annotated[Path, Option("--output", "-o", help="Where to write.")]
Model = Annotated[str | None, Option("--model", "-m", help="A Hub id or a folder.")]
Revision = Annotated[str | None, Option(help="The model's branch, tag or commit.")]
Language = Annotated[str | None, Option(help="The input's language, in place of detecting it.")]
Limit = Annotated[int | None, Option(min=1, help="Use a seeded sample of this many questions.")]
Columns = Annotated[str | None, Option(help="Such as question=Q,context=Paragraph,answer=A.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Precision = Annotated[str, Option(help="auto, int8, bfloat16 or float32.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads; all, by default.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1, ...; the best, by default.")]
WindowLength = Annotated[int | None, Option(help="Tokens read at once.")]
Overlap = Annotated[int | None, Option(help="The most tokens shared by neighbouring windows.")]
MaxAnswerLength = Annotated[int | None, Option(help="The longest answer, in tokens.")]
Threshold = Annotated[float | None, Option(help="Above 0 abstains more, below 0 less.")]
Exhaustive = Annotated[bool, Option("--exhaustive", help="Read every window.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Fit the work into this.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any setting in docs/training.md. Repeatable."),
]


def given(context: Context, names: str) -> dict[str, Any]:
    """The command's options of these names, to pass on as they are."""
    return {name: context.params[name] for name in names.split()}


def datasets(context: Context, names: list[str]) -> list[Dataset]:
    from quoth.data import Dataset

    return [Dataset(name, **given(context, "columns language limit")) for name in names]


def settings(context: Context) -> dict[str, Any]:
    """The training settings among the command's options and its --set."""
    from quoth.training import TrainSettings

    known = vars(TrainSettings())
    flags = {name: v for name, v in context.params.items() if name in known and v is not None}
    pairs = (change.partition("=") for change in context.params["changes"] or ())
    changes = {name.replace("-", "_"): value for name, _, value in pairs}
    TrainSettings().updated(changes)  # so that --set cannot reach the other arguments
    return flags | changes


def is_first_process() -> bool:
    """Under torchrun every process runs the command, and one speaks for them."""
    return os.environ.get("RANK", "0") == "0"
