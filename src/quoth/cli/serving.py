"""quoth serve and annotate."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from quoth.cli import options
from quoth.cli.output import print_facts
from quoth.cli.reading import open_reader
from quoth.files import MEGABYTE

app = typer.Typer()

Host = Annotated[str, Option(help="Any address but loopback needs a token.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")]
Secret = Annotated[
    str | None, Option("--token", envvar="QUOTH_TOKEN", help="What clients must send.")
]


@app.command()
def serve(
    context: typer.Context,
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help="For questions with no context.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    secret: Secret = None,
    max_body: Annotated[float, Option(min=0.001, metavar="MB", help="The largest request.")] = 20,
    queue: Annotated[int, Option(min=4, metavar="WINDOWS", help="Past this, answer 503.")] = 256,
    model: options.Model = None,
    revision: options.Revision = None,
    language: options.Language = None,
    threshold: options.Threshold = None,
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    device: options.Device = None,
    window_length: options.WindowLength = None,
    overlap: options.Overlap = None,
    max_answer_length: options.MaxAnswerLength = None,
) -> None:
    """Answer over HTTP, and in a web page."""
    from quoth import server

    limits = {"max_body": int(max_body * MEGABYTE), "queue": queue}
    server.serve(open_reader(context), sources or (), host=host, port=port, token=secret, **limits)


@app.command()
def annotate(
    context: typer.Context,
    data: Annotated[str, Argument(metavar="DATA", help="A data set, a document or a folder.")],
    store: Annotated[Path, Option(help="Where the work is kept.")] = Path("annotations.sqlite"),
    export: Annotated[
        Path | None, Option("--export", "-o", help="Write the work as a data set, and exit.")
    ] = None,
    only_new: Annotated[bool, Option("--only-new", help="Export only new questions.")] = False,
    host: Host = "127.0.0.1",
    port: Port = 8001,
    secret: Secret = None,
    model: options.Model = None,
    revision: options.Revision = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Collect new questions in a web page, against the current reader."""
    if export:
        from quoth import annotation

        count = annotation.export(store, export, only_new=only_new, inputs=[data])
        print_facts({"questions": count, "output": str(export)}, as_json)
        return
    from quoth import server

    [dataset] = options.datasets(context, [data])
    server.annotate(dataset, store, reader=open_reader(context), host=host, port=port, token=secret)
