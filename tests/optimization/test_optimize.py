import json
import os

import numpy as np
import pytest
import transformers
from safetensors.numpy import load_file

from quoth import InputError, QuothError, QuothWarning, Reader, evaluate
from quoth.calibration import ensemble
from quoth.data import save
from quoth.engines.speedups import Speedups
from quoth.optimization import optimize
from tests.puzzles import prose_puzzles

DATA, FRESH = prose_puzzles(300), prose_puzzles(80, seed=1)


def f1(folder, **options):
    return evaluate(FRESH, reader=Reader(folder, **options))["f1"]


@pytest.mark.parametrize("technique", ["int8", "skim"])
def test_each_technique_alone_without_labels(trained, tmp_path, technique):
    unlabelled = [example._replace(answers=None) for example in DATA]
    result = optimize(
        unlabelled, tmp_path / "fast", model=trained(), techniques=[technique], max_drop=10
    )
    assert result["judged_with_labels"] == 0
    assert technique in result["chosen"]["name"]
    assert result["chosen"]["drop"] + result["chosen"]["doubt"] <= 10
    assert f1(tmp_path / "fast") >= f1(trained()) - 15
    assert os.listdir(tmp_path) == ["fast"]
    if technique == "int8":
        assert Reader(tmp_path / "fast").describe()[0]["precision"] == "int8"
        return
    # Made to keep a single sentence, the skimmer keeps the right one, and the rest get no chance.
    speedups = Speedups.load(tmp_path / "fast")
    speedups.skimmer.floors[:] = 100
    speedups.save(tmp_path / "fast")
    assert f1(tmp_path / "fast") >= f1(trained()) - 15
    assert Reader(tmp_path / "fast").ask(*FRESH[0][1:3], top_k=99).candidates[-1].confidence == 0


def test_a_pruned_reader_is_the_same_in_transformers(trained, tmp_path):
    import torch

    optimize(DATA, tmp_path, model=trained(), techniques=["prune"], max_drop=10)
    outputs = [
        w
        for name, w in load_file(tmp_path / "model.safetensors").items()
        if name.endswith("output.dense.weight")
    ]
    assert np.mean(np.concatenate([~weight.any(axis=0) for weight in outputs])) > 0.25
    assert f1(tmp_path) >= f1(trained()) - 15
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    network = Reader(tmp_path, precision="float32").model_for([])
    question, context = (
        network.screener.windower.tokenizer.encode(text).ids for text in FRESH[0][1:3]
    )
    inputs = network.screener.windower.tokenizer.pair(question, context)
    with torch.no_grad():
        expected = model(
            **tokenizer(*FRESH[0][1:3], return_tensors="pt", return_token_type_ids=True)
        )
    [logits] = network.engine.run([inputs])
    np.testing.assert_allclose(logits[:, 0], expected.start_logits[0], atol=1e-3)


def test_an_ensemble_teaches_a_student_with_another_tokenizer(trained, tiny, tmp_path):
    ensemble([trained(), trained("roberta")], tmp_path / "teacher")
    student = tiny("xlm-roberta", head=False, initializer_range=0.05, num_hidden_layers=1)
    options = {"techniques": ["distill"], "student": str(student), "max_drop": 25}
    options["student_settings"] = {"learning_rate": 5e-3, "steps": 100}
    result = optimize(
        prose_puzzles(500), tmp_path / "student", model=tmp_path / "teacher", **options
    )
    assert result["chosen"]["speed"] > 1
    assert json.loads((tmp_path / "student/config.json").read_text())["model_type"] == "xlm-roberta"
    assert f1(tmp_path / "student") >= f1(tmp_path / "teacher") - 25


def test_a_model_that_misses_the_budget_is_not_saved(trained, tiny, tmp_path):
    options = {"techniques": ["distill"], "student": str(tiny(head=False)), "time_limit": 8}
    with pytest.raises(QuothError, match="Nothing was saved"):
        optimize(DATA, tmp_path / "out", model=trained(), **options)
    assert not os.listdir(tmp_path)


def test_too_few_questions_leave_the_model_as_it_is(trained, tmp_path, cli):
    save(DATA[:30], tmp_path / "few.json")
    result = cli("optimize", tmp_path / "few.json", "-m", trained(), "-o", tmp_path / "out")
    assert "too few questions" in result.stderr
    assert "the original" in result.stdout
    fingerprints = (Reader(f).describe()[0]["fingerprint"] for f in (tmp_path / "out", trained()))
    assert len(set(fingerprints)) == 1


def test_a_technique_that_cannot_apply_is_named(tiny, tmp_path):
    with pytest.warns(QuothWarning, match="single BERT-family"), pytest.raises(QuothError):
        optimize(DATA[:60], tmp_path, model=tiny("deberta-v2"), techniques=["skim"], max_drop=9)


def test_bad_requests_lose_nothing(trained, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds"):
        optimize(DATA, tmp_path, model=trained())
    with pytest.raises(InputError, match="Unknown technique"):
        optimize(DATA, tmp_path / "out", model=trained(), techniques=["magic"])
    assert os.listdir(tmp_path) == ["notes.txt"]
