"""quoth run and report."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from quoth.cli import options
from quoth.cli.output import print_facts, print_json, print_table

app = typer.Typer()


def _value(text: str) -> Any:
    """As TOML, or else as plain text, which spares a path its quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


@app.command()
def run(
    recipe: Path,
    output: options.Output,
    profile: Annotated[str | None, Option(help="One of the recipe's, such as small.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A variable. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it, and print the plan.")] = False,
    as_json: options.Json = False,
) -> None:
    """Run an experiment. Run it again, edited or not, and only what is missing is done."""
    from quoth import recipes

    pairs = (change.partition("=") for change in changes or ())
    variables = {name: _value(text) for name, _, text in pairs}
    jobs = (recipes.plan if dry_run else recipes.run)(
        recipe, output, profile=profile, variables=variables
    )
    if as_json:
        print_json(jobs)
        return
    rows = ([j["name"], j["action"], j["status"], j.get("result", {}).get("f1")] for j in jobs)
    print_table(["step", "action", "status", "F1"], rows)
    if not dry_run:
        print_facts({"outputs": output / "latest", "report": output / "report.html"}, as_json=False)


@app.command()
def report(
    folder: Annotated[Path, Argument(help="The output of `quoth run`.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Else report.html there.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a run's results, plots and worst errors as one web page."""
    from quoth import recipes

    print_facts({"report": str(recipes.report(folder, output))}, as_json)
