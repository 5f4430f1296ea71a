"""The `quoth` command. Each subcommand is a thin call of a public function."""

import sys
import warnings
from typing import Annotated

import typer

from quoth.cli import data, fitting, pretraining, reading, recipes, serving, training
from quoth.cli.output import complain
from quoth.errors import QuothError
from quoth.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(reading.app)
app.add_typer(training.app)
app.add_typer(fitting.app)
app.add_typer(pretraining.app)
app.add_typer(recipes.app)
app.add_typer(serving.app)
app.add_typer(data.app, name="data")


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Show it.")] = False) -> None:
    """Answer a question with an exact quote from your documents, or say that they hold none."""
    if version:
        print(f"quoth {__version__}")
        raise typer.Exit


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_, **__: complain("warning", message)
    try:
        app(prog_name="quoth")
    except (QuothError, OSError) as error:
        complain("error", error)
        sys.exit(2)
