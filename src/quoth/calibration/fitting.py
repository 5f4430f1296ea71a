"""`calibrate`: from a reader and labelled questions to a calibrated reader."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from quoth.calibration.bound import certify, shortfall
from quoth.calibration.ensembling import write_ensemble
from quoth.calibration.material import Mask, fold_masks, part_masks, read_examples, unseen
from quoth.calibration.study import Case, Fit, Study, read_cases
from quoth.data import Data, Example
from quoth.data.example import context_key
from quoth.data.predictions import Prediction
from quoth.ensembles.combination import Combination
from quoth.errors import InputError, name_some, warn
from quoth.files import StrPath, read_text
from quoth.reader import Reader
from quoth.reader.batch import pairs_of
from quoth.reader.folders import OUT_OF_FOLD, copy_reader, fold_readers, new_folder
from quoth.reader.kinds import Network, load_model
from quoth.reader.model import Model
from quoth.scoring.outcomes import judge
from quoth.scoring.report import report
from quoth.spans.calibration import Calibration
from quoth.spans.verdict import Verdict

_FEWEST_QUESTIONS = 20
_FITTING_SHARE = 0.3
"""With an error bound, the rest of the documents are kept back to test it."""
_WINDOWS = ((192, 32), (256, 64), (384, 32), (384, 128), (512, 128))
_REPORTED = (
    "total",
    "f1",
    "exact",
    "HasAns_f1",
    "wrong_answers",
    "answerable_answered",
    "calibration_error",
    "aurc",
)


def calibrate(
    data: Data | Sequence[Data],
    output: StrPath,
    *,
    model: StrPath | None = None,
    max_error: float | None = None,
    search_decoding: bool = True,
    search_windows: bool = False,
    out_of_fold: StrPath | None = None,
    skip_trained: bool = False,
    exhaustive: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Fit decoding, confidence and abstention, and save the reader in the new folder `output`.

    With `max_error`, it answers only where at most that share of its answers is wrong, with 95%
    confidence. `out_of_fold` is the output of `train --folds`, whose readers then stand in for
    `model`, or are averaged if there is none. `options` are `Reader`'s.
    """
    if max_error is not None and not 0 < max_error < 1:
        raise InputError(f"--max-error is a share between 0 and 1, such as 0.1, not {max_error}")
    if model is not None and fold_readers(Path(model)):
        model, out_of_fold = None, model
    if out_of_fold is not None and (max_error or search_windows):
        raise InputError(
            "An error bound or a window search needs the very reader that will answer, and folds "
            "only stand in for it. Use questions that it was not trained on"
        )
    with new_folder(Path(output)) as draft:
        examples = read_examples(data)
        if out_of_fold is None:
            source = Reader(model, **options).model_for(pairs_of(examples))
            examples = _enough(unseen(examples, [source.folder], skip_trained))
            models = [source, *(_window_variants(source) if search_windows else ())]
            variants = [read_cases(own, examples, exhaustive) for own in models]
        else:
            folds = _find_folds(Path(out_of_fold))
            if model is None:
                write_ensemble(folds, draft, Combination("average", [1.0] * len(folds)))
            models = [source := Reader(model or draft, **options).model_for([])]
            variants = [_read_out_of_fold(folds, source, _enough(examples), exhaustive)]
        study = Study(source, examples, variants)
        searching = search_decoding or search_windows
        as_given = replace(study.current, confidence=source.confidence_model)
        before = {number: study.verdict(as_given, number) for number in range(len(examples))}
        if max_error:
            fit, fitted, checked, floor = _bound(study, source, examples, max_error, searching)
            after = {n: study.verdict(fit, n, floor) for n in np.flatnonzero(checked).tolist()}
        else:
            after, floor = _cross_validate(study, examples, searching), None
            if searching and _scores(examples, after)["f1"] < _scores(examples, before)["f1"]:
                warn("The search did worse on questions that it had not seen, so decoding is kept")
                after = _cross_validate(study, examples, searching := False)
            fit = study.fit(np.ones(len(examples), bool), search_decoding=searching)
            fitted = _keys(examples)
        if source.folder != draft:
            copy_reader(source.folder, draft)
        bound = {"max_error": max_error, "min_confidence": floor}
        settings = _save(models[fit.variant], fit, fitted, bound, exhaustive, draft)
    before = {number: before[number] for number in after}
    scores = {"before": _scores(examples, before), "after": _scores(examples, after)}
    return {"output": str(output), "questions": len(examples)} | settings | bound | scores


def _enough(examples: list[Example]) -> list[Example]:
    if len(examples) < _FEWEST_QUESTIONS:
        raise InputError(
            f"{len(examples)} labelled questions are too few to calibrate with. At least "
            f"{_FEWEST_QUESTIONS} are needed, a few hundred are better, and an error bound needs "
            "roughly 100 divided by --max-error"
        )
    return examples


def _keys(examples: Sequence[Example]) -> list[str]:
    return sorted({context_key(example.context) for example in examples})


def _window_variants(source: Model) -> list[Model]:
    if not isinstance(source, Network):
        raise InputError("Search the windows of each member, before making the ensemble")
    own, limit = source.screener.windower.settings, source.checkpoints[0].max_length
    return [
        load_model(source.name, replace(source.options, window_length=length, overlap=overlap))
        for length, overlap in _WINDOWS
        if length <= limit and (length, overlap) != (own.length, own.overlap)
    ]


def _find_folds(path: Path) -> list[Path]:
    if not (folds := fold_readers(path.parent if path.is_file() else path)):
        raise InputError(
            f"{path} is not the output of `quoth train --folds`, nor its {OUT_OF_FOLD}"
        )
    return folds


def _read_out_of_fold(
    folds: list[Path], target: Model, examples: list[Example], exhaustive: bool
) -> list[Case]:
    """Each question as read by the fold that left it out."""
    rows = map(json.loads, read_text(folds[0].parent / OUT_OF_FOLD).rstrip("\n").split("\n"))
    fold_of = {(row["id"], row["question"]): row["fold"] for row in rows}
    if strangers := [e.id for e in examples if (e.id, e.question) not in fold_of]:
        raise InputError(
            f"{len(strangers):,} questions have no out-of-fold prediction: {name_some(strangers)}. "
            "Give the data that the folds were trained on"
        )
    cases: dict[int, Case] = {}
    for fold, folder in enumerate(folds, start=1):
        own = {n: e for n, e in enumerate(examples) if fold_of[e.id, e.question] == fold}
        left_out = unseen(list(own.values()), [folder], skip_trained=False)
        read = read_cases(load_model(str(folder), target.options), left_out, exhaustive)
        cases |= dict(zip(own, read, strict=True))
    return [cases[number] for number in range(len(examples))]


def _cross_validate(study: Study, examples: list[Example], searching: bool) -> dict[int, Verdict]:
    verdicts: dict[int, Verdict] = {}
    for left_out in fold_masks(examples):
        fit = study.fit(~left_out, search_decoding=searching)
        verdicts |= {n: study.verdict(fit, n) for n in np.flatnonzero(left_out).tolist()}
    return verdicts


def _bound(
    study: Study, source: Model, examples: list[Example], max_error: float, searching: bool
) -> tuple[Fit, list[str], Mask, float]:
    """The test must not see what the confidence was fitted on, so an earlier fit saves data."""
    earlier = source.calibration if source.is_calibrated else None
    if earlier and set(earlier.fitted_on).isdisjoint(_keys(examples)):
        fit, fitted = replace(study.current, confidence=earlier.model), earlier.fitted_on
        checked = np.ones(len(examples), bool)
    else:
        chosen, checked = part_masks(examples, [_FITTING_SHARE])
        fit = study.fit(chosen, search_decoding=searching)
        fitted = _keys([examples[number] for number in np.flatnonzero(chosen)])
    answers = study.answers(fit, checked)
    if (floor := certify(*answers, max_error)) is None:
        raise shortfall(*answers, max_error, len(examples))
    return fit, fitted, checked, floor


def _save(
    source: Model, fit: Fit, fitted: list[str], bound: dict[str, Any], exhaustive: bool, draft: Path
) -> dict[str, Any]:
    assert fit.confidence
    windows = source.screener.windower.settings if isinstance(source, Network) else None
    manifest = replace(
        source.manifest,
        windows=windows,
        decoding=fit.decoding,
        languages=fit.languages,
        abstains=source.abstains,
        calibration=None,
    )
    manifest.save(draft)
    plain = replace(source.options, max_answer_length=None, threshold=None)
    identity = load_model(str(draft), plain).identity(exhaustive)
    calibration = Calibration(reader=identity, model=fit.confidence, fitted_on=fitted, **bound)
    replace(manifest, calibration=calibration).save(draft)
    return {name: asdict(manifest)[name] for name in ("windows", "decoding", "languages")}


def _scores(examples: list[Example], verdicts: dict[int, Verdict]) -> dict[str, Any]:
    results = ((examples[n], Prediction(v.text, v.confidence)) for n, v in verdicts.items())
    scores = report(judge(results))
    return {name: scores[name] for name in _REPORTED}
