"""quoth extend and pretrain."""

from typing import Annotated

import typer
from typer import Argument, Option

from quoth.cli import options
from quoth.cli.output import print_facts
from quoth.cli.training import Trackers

app = typer.Typer()

Base = Annotated[str, Option("--model", "-m", help="The encoder or reader to start from.")]


@app.command()
def extend(
    context: typer.Context,
    model: Base,
    output: options.Output,
    length: Annotated[int, Option(help="The tokens that it will read at once.")] = 4096,
    block_size: Annotated[int, Option(help="Tokens in a block of sparse attention.")] = 64,
    revision: options.Revision = None,
    as_json: options.Json = False,
) -> None:
    """Turn a BERT, RoBERTa or XLM-R model into a BigBird that reads longer texts."""
    from quoth import pretraining

    chosen = options.given(context, "length block_size revision")
    print_facts(pretraining.extend(model, output, **chosen), as_json)


@app.command()
def pretrain(
    context: typer.Context,
    text: Annotated[list[str], Argument(metavar="TEXT...", help="Files, folders or hf:NAME.")],
    model: Base,
    output: options.Output,
    objective: Annotated[str, Option(help="mlm or splinter.")] = "mlm",
    length: Annotated[int | None, Option(help="Tokens in a passage.")] = None,
    text_column: Annotated[str | None, Option(help="Where a data set has its text.")] = None,
    max_tokens: Annotated[int, Option(min=1, help="Read no more text than this.")] = 100_000_000,
    time_limit: options.TimeLimit = None,
    epochs: float | None = None,
    steps: int | None = None,
    learning_rate: float | None = None,
    batch_size: Annotated[int | None, Option(help="Passages a step, over all processes.")] = None,
    seed: options.Seed = 0,
    changes: options.Changes = None,
    tracker: Trackers = None,
    revision: options.Revision = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Train an encoder on plain text. Run it again after an interruption, and it resumes."""
    from quoth import pretraining

    chosen = options.given(context, "model objective length text_column max_tokens revision device")
    result = pretraining.pretrain(
        text, output, trackers=tracker or (), **chosen, **options.settings(context)
    )
    if options.is_first_process():
        print_facts({k: v for k, v in result.items() if as_json or k != "settings"}, as_json)
