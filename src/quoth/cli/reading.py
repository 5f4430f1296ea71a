"""quoth ask, predict, evaluate and prepare."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

import quoth
from quoth.cli import options
from quoth.cli.output import print_facts, print_json, print_table, printable
from quoth.errors import InputError

app = typer.Typer()


def _reader(context: typer.Context) -> "quoth.Reader":
    """A reader with those of the command's options that `Reader` takes."""
    known = inspect.signature(quoth.Reader).parameters
    return quoth.Reader(**{name: value for name, value in context.params.items() if name in known})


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
    answer = _reader(context).ask(question, documents, top_k=top_k, exhaustive=exhaustive)
    if as_json:
        print_json(answer.to_dict())
    else:
        _show(answer, top_k)


def _show(answer: "quoth.Answer", top_k: int) -> None:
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


@app.command()
def predict(
    context: typer.Context,
    data: options.Source,
    output: Annotated[Path, typer.Option("--output", "-o", help=".json, .jsonl, .parquet or .csv")],
    kaggle: Annotated[bool, typer.Option("--kaggle", help="Write id,PredictionString.")] = False,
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
    from quoth.data import Dataset

    dataset = Dataset(data, columns=columns, language=language, limit=limit)
    reader = _reader(context)
    count = quoth.predict(dataset, output, reader=reader, exhaustive=exhaustive, kaggle=kaggle)
    print_facts({"questions": count, "output": str(output)}, as_json)


@app.command()
def evaluate(
    context: typer.Context,
    data: options.Source,
    predictions: Annotated[Path | None, typer.Option(help="Score this file.")] = None,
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
    dataset = Dataset(data, columns=columns, language=language, limit=limit)
    reader = None if predictions else _reader(context)
    scores = quoth.evaluate(dataset, predictions=predictions, reader=reader, exhaustive=exhaustive)
    if as_json:
        print_json(scores)
    else:
        _show_scores(scores)


def _show_scores(scores: dict[str, Any]) -> None:
    groups = {"all": "", "answerable": "HasAns_", "unanswerable": "NoAns_"}
    rows = [
        [name, *(scores[prefix + key] for key in ("total", "exact", "f1"))]
        for name, prefix in groups.items()
    ]
    print_table(["", "questions", "exact", "F1"], rows)
    print()
    facts = {
        "F1, 95% interval": scores["f1_interval"],
        "no answer": {key: scores[f"no_answer_{key}"] for key in ("precision", "recall", "f1")},
        "Jaccard": scores["jaccard"],
        "F1 of never answering": scores["empty_baseline_f1"],
        **{key: scores[key] for key in ("missing", "unlabelled") if scores[key]},
        "signature": scores["signature"],
    }
    print_facts(facts, as_json=False)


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
