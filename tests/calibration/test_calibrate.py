import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth import InputError, QuothWarning, Reader, evaluate
from quoth.calibration import calibrate
from quoth.calibration.bound import certify
from quoth.calibration.grid import Grid, best_threshold
from quoth.data import save
from quoth.engines.cpu import CpuEngine
from quoth.reader.evidence import gather
from quoth.scoring import f1
from quoth.spans.findings import find
from quoth.training import train
from tests.puzzles import QUICK, prose_puzzles

# The reader learnt that "festival" is the answer about half the time. Here it seldom is.
SHIFTED, FRESH = prose_puzzles(600, noise=0.8), prose_puzzles(400, seed=1, noise=0.8)


@pytest.fixture(scope="module")
def bounded(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bounded")
    calibrate(SHIFTED, folder, model=trained(), max_error=0.1, precision="float32")
    return folder


def test_gains_hold_on_new_questions_and_the_model_runs_once(trained, tmp_path, monkeypatch):
    result = calibrate(SHIFTED, tmp_path / "first", model=trained())
    before, after = (evaluate(FRESH, reader=Reader(f)) for f in (trained(), tmp_path / "first"))
    assert after["f1"] > before["f1"] + 2
    assert after["f1"] == pytest.approx(result["after"]["f1"], abs=6)
    assert after["calibration_error"] < 0.06 < before["calibration_error"]
    assert Reader(tmp_path / "first").ask("What?", "A harbour.").calibrated
    assert not Reader(trained()).ask("What?", "A harbour.").calibrated
    monkeypatch.delattr(CpuEngine, "run")
    assert calibrate(SHIFTED, tmp_path / "second", model=trained())["after"] == result["after"]


def test_a_search_that_loses_in_cross_validation_is_not_kept(trained, tmp_path, recwarn):
    """The reader suits these questions already, so a search of a few can only chase luck."""
    own, kept = Reader(trained()).describe()[0]["decoding"], 0
    for seed in range(6):
        recwarn.clear()
        result = calibrate(
            prose_puzzles(40, seed=seed, noise=0.5), tmp_path / str(seed), model=trained()
        )
        assert result["after"]["f1"] >= result["before"]["f1"]
        if any("decoding is kept" in str(warning.message) for warning in recwarn):
            assert result["decoding"] == own
            kept += 1
    assert kept


def test_fitting_noise_shows_no_gain(tiny, tmp_path):
    """A random model is always wrong, so whatever a search finds in it is luck."""
    result = calibrate(SHIFTED[:100], tmp_path, model=tiny(), search_windows=True)
    assert (
        result["after"]["f1"]
        <= evaluate(SHIFTED[:100], predictions={"": ""})["empty_baseline_f1"] + 3
    )


def test_the_bound_holds(bounded):
    scores = evaluate(FRESH, reader=Reader(bounded))
    assert scores["wrong_answers"] <= 10
    assert scores["answerable_answered"] > 60
    assert Reader(bounded).ask("What?", "A harbour.").max_error == 0.1


@pytest.mark.parametrize(
    ("options", "cause", "is_calibrated"),
    [({"threshold": 0}, "threshold", True), ({"window_length": 48}, "windows", False)],
)
def test_a_change_voids_the_bound(bounded, options, cause, is_calibrated):
    with pytest.warns(QuothWarning, match=f"void.*{cause}"):
        answer = Reader(bounded, **options).ask("What?", "A harbour.")
    assert (answer.max_error, answer.calibrated) == (None, is_calibrated)


def test_other_weights_void_the_calibration(bounded, tiny, tmp_path):
    folder = shutil.copytree(bounded, tmp_path / "copy")
    assert Reader(folder).describe()[0]["max_error"] == 0.1
    shutil.copy(tiny() / "model.safetensors", folder)
    with pytest.warns(QuothWarning, match="calibration of .* is void.*weights"):
        assert not Reader(folder).ask("What?", "A harbour.").calibrated


@pytest.mark.parametrize("error_at", [lambda c: 1 - c, lambda c: 0.11 + 0 * c, lambda c: 0.2 * c])
def test_a_bad_threshold_is_certified_at_most_one_time_in_twenty(error_at):
    generator, failures = np.random.default_rng(0), 0
    pool = generator.beta(3, 1, 100_000)
    for _ in range(300):
        confidences = generator.choice(pool, 600)
        floor = certify(confidences, generator.random(600) < error_at(confidences), 0.1)
        failures += floor is not None and error_at(pool[pool >= floor]).mean() > 0.1
    assert failures <= 15


def test_too_little_data_says_how_much_is_needed(trained, tmp_path, cli):
    save(SHIFTED[:40], tmp_path / "few.json")
    arguments = "calibrate", tmp_path / "few.json", "-m", trained(), "-o", tmp_path / "out"
    assert "Roughly" in cli(*arguments, "--max-error", 0.02, code=2).stderr
    assert not (tmp_path / "out").exists()
    assert "cross-validated" in cli(*arguments).stdout


def test_trained_rows_are_refused(trained, tmp_path):
    mixed = prose_puzzles(400, seed=99)[:50] + SHIFTED[:100]
    with pytest.raises(InputError, match="was trained on"):
        calibrate(mixed, tmp_path, model=trained())
    assert 100 <= calibrate(mixed, tmp_path, model=trained(), skip_trained=True)["questions"] < 120


def test_each_language_gets_its_own_threshold(trained, tmp_path):
    def thai(examples):
        """So detected, though to the model it is a single unknown token. Here nothing is right."""
        return [e._replace(context=f"{e.context} {'ภาษาไทย' * 30}", answers=()) for e in examples]

    calibrate(SHIFTED[:250] + thai(prose_puzzles(120, seed=2)), tmp_path, model=trained())
    sure = [e for e in prose_puzzles(60, seed=3) if "harbour" in e.context]

    def share_answered(folder, examples):
        return np.mean([bool(a) for a in Reader(folder).ask_many([e[1:3] for e in examples])])

    assert share_answered(tmp_path, thai(sure)) < 0.2 < 0.8 < share_answered(tmp_path, sure)
    assert share_answered(trained(), thai(sure)) > 0.8


def test_out_of_fold_predictions(trained, tmp_path):
    data = SHIFTED[:150]
    train(
        data,
        tmp_path / "folds",
        model=trained(),
        folds=2,
        **QUICK | {"steps": 4, "validations": 1, "learning_rate": 1e-5},
    )
    with pytest.raises(InputError, match="was trained on"):
        calibrate(data, tmp_path / "out", model=tmp_path / "folds/fold-1")
    result = calibrate(data, tmp_path / "out", out_of_fold=tmp_path / "folds/out_of_fold.jsonl")
    assert json.loads((tmp_path / "out/quoth.json").read_text())["kind"] == "ensemble"
    assert Reader(tmp_path / "out").ask("What?", "A harbour.").calibrated
    scores = evaluate(FRESH[:150], reader=Reader(tmp_path / "out"))
    assert scores["f1"] == pytest.approx(result["after"]["f1"], abs=12)
    with pytest.raises(InputError, match="no out-of-fold prediction"):
        calibrate(FRESH, tmp_path / "other", model=tmp_path / "folds")


def test_the_grid_agrees_with_the_decoder(tiny):
    examples, model = SHIFTED[:8], Reader(tiny(), window_length=32).model_for([])
    readings = [evidence[0] for evidence, _ in gather(model, examples)]
    for trial in list(Grid(examples, readings, abstains=True))[::37]:
        found = [find(reading, trial.settings, abstains=True) for reading in readings]
        texts = [own.spans[0].text if own.spans else "" for own in found]
        assert trial.margins.tolist() == pytest.approx([own.margin for own in found], abs=1e-5)
        expected = [f1(text, e.gold_texts) for text, e in zip(texts, examples, strict=True)]
        assert trial.overlaps.tolist() == expected


@given(st.lists(st.tuples(st.integers(-4, 4), st.integers(-2, 2)), min_size=1, max_size=12))
def test_the_threshold_search_is_exact(rows):
    margins, gains = np.array(rows, float).T
    threshold, total = best_threshold(margins, gains, 0.0)
    assert total == gains[margins > threshold].sum()
    assert total == max(gains[margins > t].sum() for t in range(-5, 5))
    assert threshold == 0 or total > gains[margins > 0].sum()
