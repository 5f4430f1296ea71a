"""quoth data: work on corpora."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from quoth.cli import options
from quoth.cli.output import format_value, print_facts, print_json, print_table
from quoth.errors import InputError, name_some
from quoth.files import check_output

if TYPE_CHECKING:
    from quoth.data import Dataset, Example, Rejection

app = typer.Typer(help="Check, convert, mix, split and translate data sets.", no_args_is_help=True)

Format = Annotated[
    str | None, Option(help="squad, jsonl, parquet, csv or label-studio; else by the suffix.")
]
Method = Annotated[str, Option(help="contextual, or the paper's word-overlap.")]
MinConfidence = Annotated[float | None, Option(help="Leave out alignments below this; 0.3.")]
Rejected = Annotated[Path | None, Option(help="Write the rows left out, with reasons, to a CSV.")]


def _datasets(context: typer.Context, names: Sequence[str]) -> list[Dataset]:
    """The data sets, once it is sure that the command's outputs can be written, and over none."""
    from quoth.data import Dataset
    from quoth.data.writing import check_sheet, output_format

    given = context.params
    if (output := given.get("output")) and context.info_name != "split":
        output_format(output, given.get("format"))
        check_output(Path(output), names)
    if rejected := given.get("rejected"):
        check_sheet(Path(rejected), names)
        if output and Path(rejected).resolve() == Path(output).resolve():
            raise InputError("--rejected and --output name the same file")
    shared = {name: given.get(name) for name in ("columns", "language", "limit")}
    return [Dataset(name, **shared) for name in names]


def _finish(
    context: typer.Context,
    datasets: list[Dataset],
    outcome: tuple[int, list[Rejection]],
) -> None:
    """Write the sheet of rejected rows, and say what the output holds."""
    from quoth.data import save_rejections

    given, (written, rejections) = context.params, outcome
    left_out = [*(r for dataset in datasets for r in dataset.rejections), *rejections]
    if given.get("rejected"):
        save_rejections(left_out, given["rejected"])
    facts = {
        "questions": written,
        "repaired": sum(dataset.repairs.total() for dataset in datasets),
        "rejected": len(left_out),
        "output": str(given["output"]),
    }
    print_facts(facts, given["as_json"])


@app.command()
def check(
    context: typer.Context,
    data: options.Sources,
    rejected: Rejected = None,
    columns: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Report wrong offsets, absent answers, duplicates, conflicts and shared contexts."""
    from quoth import corpus

    report = corpus.check(_datasets(context, data), rejected=rejected)
    if as_json:
        print_json(report)
        return
    for facts in report["files"]:
        print_facts({name: _abridge(value) for name, value in facts.items()}, as_json=False)
        print()
    for shared in report["shared_contexts"]:
        ids = name_some(shared["ids"][1])
        print_facts(
            {"files": shared["files"], "share contexts": shared["contexts"], "ids": ids}, False
        )


def _abridge(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    names = [" = ".join(item) if isinstance(item, list) else format_value(item) for item in value]
    return f"{len(value):,}: {name_some(names)}" if value else 0


@app.command()
def stats(
    context: typer.Context,
    data: options.Sources,
    model: Annotated[str | None, Option("--model", "-m", help="Whose tokens to count.")] = None,
    window_length: options.WindowLength = None,
    overlap: options.Overlap = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Counts, lengths and languages; with a model or window setting, the answers it would cut."""
    from quoth import corpus

    datasets = _datasets(context, data)
    tables = corpus.stats(datasets, model=model, window_length=window_length, overlap=overlap)
    if as_json:
        print_json(tables)
    else:
        rows = ([name.replace("_", " "), *(table[name] for table in tables)] for name in tables[0])
        print_table(None, rows)


@app.command()
def convert(
    context: typer.Context,
    data: options.Source,
    output: options.Output,
    format: Format = None,
    rejected: Rejected = None,
    columns: options.Columns = None,
    language: options.Language = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Write a data set in another format, with its offsets repaired."""
    from quoth.data import save
    from quoth.progress import progress

    [dataset] = _datasets(context, [data])
    examples = progress(dataset, "Converting", unit="questions")
    _finish(context, [dataset], save(examples, output, format=format))
    dataset.report()


@app.command()
def mix(
    context: typer.Context,
    data: options.Sources,
    output: options.Output,
    weights: Annotated[str | None, Option(help="One for each source, such as 0.5,1,3.")] = None,
    unanswerable_share: Annotated[float | None, Option(help="Such as 0.17.")] = None,
    deduplicate: Annotated[bool, Option(help="Drop repeats of a question on a context.")] = True,
    seed: options.Seed = 0,
    format: Format = None,
    rejected: Rejected = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Join data sets, sampling or repeating each by its weight."""
    from quoth import corpus
    from quoth.data import save

    try:
        numbers = list(map(float, weights.split(","))) if weights else None
    except ValueError:
        raise InputError(f"--weights takes numbers with commas between, not {weights!r}") from None
    datasets = _datasets(context, data)
    mixed = corpus.mix(
        datasets,
        weights=numbers,
        unanswerable_share=unanswerable_share,
        deduplicate=deduplicate,
        seed=seed,
    )
    _finish(context, datasets, save(mixed, output, format=format))


@app.command()
def split(
    context: typer.Context,
    data: options.Sources,
    output: Annotated[Path, Option("--output", "-o", help="A new folder for the parts.")],
    validation: Annotated[
        float | None, Option(help="Its share: 0.1, or 0.15 for a re-split.")
    ] = None,
    test: Annotated[float | None, Option(help="Its share; none by default.")] = None,
    folds: Annotated[int | None, Option(help="Make this many train and validation pairs.")] = None,
    trained_on: Annotated[
        list[str] | None, Option(help="Re-split, keeping this data out of validation. Repeatable.")
    ] = None,
    by: Annotated[str, Option(help="document, context or question.")] = "document",
    suffix: Annotated[str, Option(help=".json, .jsonl, .parquet or .csv")] = ".json",
    seed: options.Seed = 0,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Split by document into training and validation data, or into folds."""
    from quoth import corpus
    from quoth.data import save_parts

    if (folds is not None and (validation or test or trained_on)) or (test and trained_on):
        raise InputError(
            "--folds takes no shares or --trained-on, and --trained-on takes no --test"
        )
    datasets = _datasets(context, data)
    pool = corpus.pool(datasets)
    parts: Mapping[str, list[Example]]
    if folds is not None:
        parts = corpus.fold_pairs(corpus.folds(pool, folds, by=by, seed=seed))
    elif trained_on:
        share = 0.15 if validation is None else validation
        parts = corpus.resplit(pool, trained_on, share=share, by=by, seed=seed)
    else:
        shares = {"validation": 0.1 if validation is None else validation, "test": test}
        parts = corpus.split(pool, {k: v for k, v in shares.items() if v}, by=by, seed=seed)
    print_facts(save_parts(parts, output, suffix), as_json)


@app.command()
def negatives(
    context: typer.Context,
    data: options.Source,
    output: options.Output,
    share: Annotated[float, Option(help="The new questions' share of the result.")] = 0.25,
    kinds: Annotated[str, Option(help="Which ways to make them.")] = "random,similar,entity,number",
    only_new: Annotated[bool, Option("--only-new", help="Leave out the originals.")] = False,
    seed: options.Seed = 0,
    format: Format = None,
    rejected: Rejected = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Add synthetic unanswerable questions."""
    from quoth import corpus
    from quoth.data import save

    datasets = _datasets(context, [data])
    originals = corpus.pool(datasets)
    made = corpus.negatives(
        originals, share=share, kinds=kinds.replace(",", " ").split(), seed=seed
    )
    _finish(context, datasets, save(made if only_new else originals + made, output, format=format))


@app.command()
def translate(
    context: typer.Context,
    data: options.Source,
    output: options.Output,
    to: Annotated[str, Option(help="The language to translate into.")],
    language: Annotated[str | None, Option("--from", "--language", help="Else detected.")] = None,
    model: Annotated[
        str | None, Option("--model", "-m", help="A translator; else OPUS-MT.")
    ] = None,
    prefix: Annotated[str | None, Option(help="Put before each sentence, as >>es<< is.")] = None,
    beams: Annotated[int | None, Option(min=1, help="Else the model's own setting.")] = None,
    int8: Annotated[bool, Option("--int8", help="Faster on a CPU, and a little worse.")] = False,
    method: Method = "contextual",
    encoder: Annotated[str | None, Option(help="For aligning; multilingual BERT.")] = None,
    min_confidence: MinConfidence = None,
    rejected: Rejected = None,
    device: options.Device = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Translate a data set and find its answers again. Run it again, and it resumes."""
    from quoth import corpus

    datasets = _datasets(context, [data])
    outcome = corpus.translate(
        datasets[0],
        output,
        to=to,
        source=language,
        model=model,
        prefix=prefix,
        beams=beams,
        int8=int8,
        method=method,
        encoder=encoder,
        min_confidence=min_confidence,
        device=device,
    )
    _finish(context, datasets, outcome)


@app.command()
def align(
    context: typer.Context,
    source: Annotated[str, Argument(help="The data with answers.")],
    target: Annotated[str, Argument(help="Its translation, with the same question ids.")],
    output: options.Output,
    answers: Annotated[Path | None, Option(help="Translated answers, as {id: text}.")] = None,
    method: Method = "contextual",
    model: Annotated[str | None, Option("--model", "-m", help="Else multilingual BERT.")] = None,
    min_confidence: MinConfidence = None,
    rejected: Rejected = None,
    device: options.Device = None,
    columns: options.Columns = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Find SOURCE's answers in TARGET's translated contexts. TARGET's own are ignored."""
    from quoth import corpus
    from quoth.data import Dataset

    original = _datasets(context, [source, target, *[str(answers)] * bool(answers)])[0]
    outcome = corpus.align(
        original,
        Dataset(target, columns=columns),
        output,
        answers=answers,
        method=method,
        model=model,
        min_confidence=min_confidence,
        device=device,
    )
    _finish(context, [original], outcome)
