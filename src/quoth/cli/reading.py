"""quoth ask, predict, evaluate and prepare."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

import quoth
from quoth.cli import options
from quoth.cli.output import print_facts, print_json, printable
from quoth.cli.scores import print_scores
from quoth.errors import InputError

app = typer.Typer()


def open_reader(context: typer.Context, **changes: Any) -> quoth.Reader:
    """A reader with those of the command's options that `Reader` takes."""
    known = inspect.signature(quoth.Reader).parameters
    given = {name: value for name, value in context.params.items() if name in known}
    return quoth.Reader(**given | changes)


@app.command()
def ask(
    context: typer.Context,
    question: str,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Files, folders, or - for stdin.")
    ],
    top_k: Annotated[int, typer.Option("--top-k", "-k", help="Quotes to show.")] = 1,
    as_json: options.Json = False,
    model: options.Model = None,
    revision: options.Revision = None,
    language: options.Language = None,
    exhaustive: options.Exhaustive = False,
    threshold: options.Threshold = None,
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    device: options.Device = None,
    window_length: options.WindowLength = None,
    overlap: options.Overlap = None,
    max_answer_length: options.MaxAnswerLength = None,
) -> None:
    """Answer a question from text, Markdown, PDF, DOCX and HTML files."""
    documents = quoth.Documents.load(*sources)
    answer = open_reader(context).ask(question, documents, top_k=top_k, exhaustive=exhaustive)
    if as_json:
        print_json(answer.to_dict())
    else:
        _show(answer, top_k)


def _show(answer: quoth.Answer, top_k: int) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    if not answer:
        closest = " The closest quotes:" if top_k > 1 and answer.candidates else ""
        console.print(Text(f"No answer (confidence {answer.confidence:.2f}).{closest}"))
    for rank, quote in enumerate(answer.candidates if answer or top_k > 1 else (), start=1):
        text = printable(quote.text)
        marked = (text, "bold reverse") if console.color_system else f"[[{text}]]"
        page = f", page {quote.page}" if quote.page else ""
        console.print(Text(f"{rank}. {text}" if top_k > 1 else text, "bold"))
        console.print(Text.assemble("  ", printable(quote.before), marked, printable(quote.after)))
        console.print(
            Text(f"  {printable(quote.source)}{page}, confidence {quote.confidence:.2f}", "dim")
        )
    notes = [] if answer.calibrated else ["Confidence is not calibrated."]
    if answer.max_error:
        notes.append(f"At most {answer.max_error * 100:g}% of this reader's answers are wrong.")
    if answer.windows_read < answer.windows_total:
        notes.append(
            f"Read the likeliest {answer.windows_read:,} of {answer.windows_total:,} windows; "
            "--exhaustive reads all."
        )
    if notes:
        console.print(Text(" ".join(notes), "dim"))


@app.command()
def predict(
    context: typer.Context,
    data: options.Source,
    output: Annotated[Path, typer.Option("--output", "-o", help=".json, .jsonl, .parquet or .csv")],
    kaggle: Annotated[bool, typer.Option("--kaggle", help="Write id,PredictionString.")] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster, auto or local.")
    ] = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
    model: options.Model = None,
    revision: options.Revision = None,
    language: options.Language = None,
    exhaustive: options.Exhaustive = False,
    threshold: options.Threshold = None,
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    device: options.Device = None,
    window_length: options.WindowLength = None,
    overlap: options.Overlap = None,
    max_answer_length: options.MaxAnswerLength = None,
) -> None:
    """Answer a data set. Run it again after an interruption, and it resumes."""
    [dataset], chosen = (
        options.datasets(context, [data]),
        options.given(context, "exhaustive kaggle ray"),
    )
    count = quoth.predict(dataset, output, reader=open_reader(context), **chosen)
    print_facts({"questions": count, "output": str(output)}, as_json)


@app.command()
def evaluate(
    context: typer.Context,
    data: options.Source,
    predictions: Annotated[Path | None, typer.Option(help="Score this file.")] = None,
    against: Annotated[
        str | None, typer.Option(help="A second model or predictions file, for a paired test.")
    ] = None,
    validation: Annotated[
        str | None, typer.Option(help="Explain the gap between this set and DATA.")
    ] = None,
    validation_predictions: Annotated[
        Path | None, typer.Option(help="For --validation, beside --predictions.")
    ] = None,
    trained_on: Annotated[
        list[str] | None, typer.Option(help="Training data, for --validation. Repeatable.")
    ] = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
    model: options.Model = None,
    revision: options.Revision = None,
    language: options.Language = None,
    exhaustive: options.Exhaustive = False,
    threshold: options.Threshold = None,
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    device: options.Device = None,
    window_length: options.WindowLength = None,
    overlap: options.Overlap = None,
    max_answer_length: options.MaxAnswerLength = None,
) -> None:
    """Score a predictions file, or else the model."""
    from quoth.data import Dataset

    if predictions and model:
        raise InputError("Give --predictions or --model, not both")
    is_model = against is not None and not Path(against).is_file()
    scores = quoth.evaluate(
        *options.datasets(context, [data]),
        reader=None if predictions else open_reader(context),
        against=open_reader(context, model=against, revision=None) if is_model else against,
        validation=options.datasets(context, [validation])[0] if validation else None,
        trained_on=[Dataset(name, columns=columns) for name in trained_on or ()],
        **options.given(context, "predictions validation_predictions exhaustive"),
    )
    print_json(scores) if as_json else print_scores(scores)


@app.command()
def prepare(
    model: options.Model = None,
    revision: options.Revision = None,
    language: options.Language = None,
    precision: options.Precision = "auto",
    update: Annotated[bool, typer.Option("--update", help="Look for a newer revision.")] = False,
    as_json: options.Json = False,
) -> None:
    """Download and prepare a model now, so that it starts offline and in a read-only image."""
    facts = quoth.prepare(
        model, language=language, precision=precision, revision=revision, update=update
    )
    print_facts(facts, as_json)
