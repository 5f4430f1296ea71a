"""`ensemble`: several readers into one, or several files of predictions into one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from quoth.calibration.material import read_examples, unseen
from quoth.calibration.selection import Contest, Entry
from quoth.corpus.provenance import as_sources
from quoth.data import Data, as_dataset
from quoth.data.predictions import SUFFIXES, Prediction, read_predictions, write_predictions
from quoth.engines.engine import EngineOptions
from quoth.ensembles import voting
from quoth.ensembles.combination import STRATEGIES, Combination, check_strategy
from quoth.errors import InputError, name_some
from quoth.files import StrPath, check_output
from quoth.reader.evidence import gather
from quoth.reader.folders import copy_reader, fold_readers, member_name, new_folder
from quoth.reader.kinds import Network, load_member
from quoth.reader.manifest import Manifest
from quoth.reader.model import ModelOptions
from quoth.spans.decoding import DecodingSettings


def ensemble(
    members: Sequence[StrPath],
    output: StrPath,
    *,
    data: Data | Sequence[Data] | None = None,
    strategy: str | None = None,
    weights: Sequence[float] | None = None,
    skip_trained: bool = False,
    discount_repeats: bool = False,
    device: str | None = None,
) -> dict[str, Any]:
    """Combine readers into the new folder `output`, or files of predictions into that file.

    With `data`, the strategy and weights that are not given are chosen on it, and with the strategy
    its threshold. The output of `train --folds` stands for its readers.
    """
    names = [
        own for name in members for own in [*map(str, fold_readers(Path(name)))] or [str(name)]
    ]
    if not names or (weights and len(weights) != len(names)):
        raise InputError("Name at least one member, and give one weight for each or none at all")
    if weights and not strategy:
        raise InputError("Weights belong to a strategy. Name one too")
    if any(Path(name).is_file() for name in names):
        choice = data, strategy, weights, discount_repeats
        entry, comparison = _combine_files(list(map(Path, names)), Path(output), *choice)
    elif discount_repeats:
        raise InputError("Repeats are discounted over a whole data set: give files of predictions")
    else:
        with new_folder(Path(output)) as draft:
            options = ModelOptions(engine=EngineOptions(device=device))
            readers = [load_member(name, options) for name in names]
            entry, comparison = _combine_readers(readers, data, strategy, weights, skip_trained)
            write_ensemble([reader.folder for reader in readers], draft, *entry)
    chosen = vars(entry.combination) | {"threshold": entry.threshold}
    return {"output": str(output), "members": names, **chosen, "comparison": comparison}


def write_ensemble(
    members: Sequence[Path], folder: Path, combination: Combination, threshold: float = 0.0
) -> None:
    names = list(map(member_name, range(len(members))))
    for member, name in zip(members, names, strict=True):
        copy_reader(member, folder / name)
    manifest = Manifest(kind="ensemble", members=names, combination=combination)
    replace(manifest, decoding=DecodingSettings(threshold=threshold)).save(folder)


def _combine_readers(
    readers: list[Network],
    data: Data | Sequence[Data] | None,
    strategy: str | None,
    weights: Sequence[float] | None,
    skip_trained: bool,
) -> tuple[Entry, dict[str, Any] | None]:
    windowers = [reader.screener.windower for reader in readers]
    are_alike = len({(own.tokenizer.fingerprint, own.settings) for own in windowers}) == 1
    if strategy == "average" and not are_alike:
        raise InputError("'average' needs members with one tokenizer and windows. Use 'characters'")
    possible = [name for name in STRATEGIES if are_alike or name != "average"]
    check_strategy(strategy or "best", possible)
    if data is None or weights:
        default = "average" if are_alike else "characters"
        return Entry(Combination(strategy or default, list(weights or [1.0] * len(readers)))), None
    examples = unseen(read_examples(data), [reader.folder for reader in readers], skip_trained)
    views = [
        [
            reader.opinion(seen, reader.language_of(text))
            for [seen], text in gather(reader, examples)
        ]
        for reader in readers
    ]
    own = [[opinion.answer.text if opinion.answer else "" for opinion in row] for row in views]

    def quotes(combination: Combination) -> list[tuple[str, float]]:
        found = map(combination.combine, zip(*views, strict=True))
        return [(one.spans[0].text if one.spans else "", one.margin) for one in found]

    return Contest(examples, own, quotes).run([strategy] if strategy else possible)


def _combine_files(
    files: list[Path],
    output: Path,
    data: Data | Sequence[Data] | None,
    strategy: str | None,
    weights: Sequence[float] | None,
    discount_repeats: bool,
) -> tuple[Entry, dict[str, Any] | None]:
    if output.suffix.lower() not in SUFFIXES:
        raise InputError(f"Predictions combine into a file. End its name in {', '.join(SUFFIXES)}")
    check_strategy(strategy or "best", voting.STRATEGIES)
    check_output(
        output, [*files, *(f for d in as_sources(data or []) for f in as_dataset(d).files)]
    )
    rows = _read_alike(files)

    def winners(combination: Combination) -> dict[str, Prediction]:
        chosen: dict[str, Prediction] = {}
        given: set[str] = set()
        for id_, own in rows.items():
            pairs = zip(own, combination.weights, strict=True)
            votes = [voting.Vote(p.text, _logit(p.confidence), skill) for p, skill in pairs]
            chosen[id_] = own[voting.choose(combination.strategy, votes, given)]
            given.update([chosen[id_].text] * discount_repeats)
        return chosen

    comparison = None
    entry = Entry(Combination(strategy or "majority", list(weights or [1.0] * len(files))))
    if data is not None and not weights:
        examples = read_examples(data)
        if absent := [example.id for example in examples if example.id not in rows]:
            raise InputError(f"The predictions lack ids of the data: {name_some(absent)}")
        members = [[rows[e.id][n].text for e in examples] for n in range(len(files))]

        def quotes(combination: Combination) -> list[tuple[str, float]]:
            chosen = winners(combination)
            return [(chosen[example.id].text, math.inf) for example in examples]

        contest = Contest(examples, members, quotes)
        entry, comparison = contest.run([strategy] if strategy else voting.STRATEGIES)
    blank = dict.fromkeys(("question", "start", "end"))
    combined = ({"id": id_} | blank | p._asdict() for id_, p in winners(entry.combination).items())
    write_predictions(combined, output, kaggle=output.name.lower() == "submission.csv")
    return entry, comparison


def _read_alike(files: list[Path]) -> dict[str, list[Prediction]]:
    """Each id, in the first file's order, with every file's prediction."""
    tables = [read_predictions(path) for path in files]
    for path, table in zip(files, tables, strict=True):
        if odd := sorted(table.keys() ^ tables[0].keys()):
            raise InputError(
                f"{files[0]} and {path} differ in {len(odd):,} ids: {name_some(odd)}. Predict the "
                "same data with each model"
            )
        if repeated := [id_ for id_, own in table.items() if len(set(own)) > 1]:
            raise InputError(f"{path} has several answers for one id: {name_some(repeated)}")
    return {id_: [table[id_][0] for table in tables] for id_ in tables[0]}


def _logit(confidence: float | None) -> float:
    """Files hold no logits, and the log odds of a confidence serve as well."""
    bounded = min(max(0.5 if confidence is None else confidence, 1e-6), 1 - 1e-6)
    return math.log(bounded / (1 - bounded))
