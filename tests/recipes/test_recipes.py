import json
import re
from pathlib import Path

import pytest

from quoth import InputError, QuothError, Reader
from quoth.data import load, save
from quoth.recipes import plan, run
from tests.puzzles import prose_puzzles
from tests.tiny import save_translator

RECIPES = Path(__file__).parents[2] / "recipes"
BRIEF = {"steps": 2, "validations": 1, "precision": "float32"}
SMALL = """
title = "<script>alert(1)</script>"
[variables]
size = [20, 40]
model = []
[steps.parts]
do = "split"
data = "data.json"
shares = { test = 0.5 }
[steps.screen]
do = "evaluate"
over = ["model"]
data = "@parts/train.json"
model = "$model"
drop_weakest = 1
[steps.test]
do = "evaluate"
over = ["model", "size"]
data = { path = "@parts/test.json", limit = "$size" }
model = "$model"
against = "@screen"
"""


@pytest.fixture
def recipe(tmp_path):
    examples = [e._replace(question="<img src=x> $x^{$") for e in prose_puzzles(100)]
    save(examples, tmp_path / "data.json")
    (path := tmp_path / "recipe.toml").write_text(SMALL)
    return path


def statuses(jobs):
    return [job["status"] for job in jobs]


def test_grids_dropping_reuse_and_the_report(recipe, trained, tiny, tmp_path):
    output, models = tmp_path / "run", {"model": [str(tiny()), str(trained())]}
    assert statuses(plan(recipe, output, variables=models)) == ["to do"] * 7
    assert not output.exists()
    jobs = run(recipe, output, variables=models)
    assert statuses(jobs) == [
        "finished",
        "dropped",
        "finished",
        "skipped",
        "skipped",
        "finished",
        "finished",
    ]
    assert jobs[0]["inputs"]["seed"] == 0
    page = (output / "report.html").read_text()
    assert all(
        title in page for title in ("Learning curve", "Reliability", 'class="given"', "&lt;img")
    )
    assert not re.search(r"<script|<img src=x|(src|href)=\"(?!data:)", page)

    assert statuses(plan(recipe, output, variables=models | {"size": [20, 30]}))[-2:] == [
        "finished",
        "to do",
    ]
    assert run(recipe, output, variables=models) == jobs
    save(prose_puzzles(90), tmp_path / "data.json")
    assert set(statuses(plan(recipe, output, variables=models))) == {"to do"}


def test_a_failed_step_leaves_the_finished_ones(recipe, tiny, tmp_path, cli):
    models = f"model={json.dumps([str(tiny(head=False))])}"
    result = cli("run", recipe, "-o", tmp_path / "run", "--set", models, code=2)
    assert re.search(r"Step screen .* no question-answering head", result.stderr)
    assert (tmp_path / "run/latest/parts/test.json").exists()
    assert "failed" in (tmp_path / "run/report.html").read_text()
    with pytest.raises(QuothError, match="already holds"):
        run(recipe, tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shares =", "share =", "step parts: split has no key 'share'. Is it 'shares'"),
        ("0.5", '"half"', "step parts: shares: test: Input should be a valid number"),
        ('"data.json"', '"gone.json"', "step parts: data names .*gone.json, which does not exist"),
        ('"data.json"', '["@test"]', "cycle: parts -> .*test -> parts"),
        ('"split"', '"splat"', "step parts: there is no action 'splat'"),
        ('"$size"', '"$length"', r"step test: \$length is not a variable"),
        ('"@screen"', '"@screens"', "Step test: there is no step 'screens'"),
        ('["model", "size"]', '["size"]', "Step test: against takes one thing"),
        ("[20, 40]", '"$size"', "refers to itself"),
        ("[variables]", "[variable]", "variable: Extra inputs"),
        ("[steps.parts]", "[steps.parts", "recipe.toml: Expected"),
    ],
)
def test_a_fault_names_its_step_and_cause(recipe, tmp_path, old, new, message):
    recipe.write_text(SMALL.replace("model = []", 'model = ["a/b", "c/d"]').replace(old, new))
    with pytest.raises(InputError, match=message):
        run(recipe, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_editing_a_document_that_a_table_names_redoes_the_step(tmp_path):
    (tmp_path / "q.csv").write_text("question,context,answer\nWho built it?,dam.txt,Ada\n")
    (path := tmp_path / "recipe.toml").write_text('[steps.all]\ndo = "mix"\ndata = ["q.csv"]')
    for text in ("Ada built it.", "It was built by Ada."):
        (tmp_path / "dam.txt").write_text(text)
        run(path, tmp_path / "run")
        assert load(tmp_path / "run/latest/all.json")[0].context == text


def lay_out(name, folder):
    """Puzzles in the place of every file that a recipe names."""
    for seed, relative in enumerate(
        sorted(set(re.findall(r'\$data/([^"]+)', (RECIPES / name).read_text())))
    ):
        examples = prose_puzzles(160 if "qa_train" in relative else 40, seed=seed)
        # Splinter needs a word that recurs, and is not in every passage.
        examples = [e._replace(context=e.context + f" {n}x" * 2) for n, e in enumerate(examples)]
        if "." in relative:
            save(
                [e._replace(language="hi" if "chaii" in relative else "en") for e in examples],
                folder / relative,
            )
        else:
            (folder / relative).mkdir(parents=True)
    return {"data": str(folder)}


@pytest.mark.parametrize("name", ["spanish.toml", "french.toml", "hindi-tamil.toml"])
def test_the_published_recipes_end_to_end(trained, tiny, tmp_path, name):
    variables = lay_out(name, tmp_path / "data")
    assert len(plan(RECIPES / name, tmp_path / "run", variables=variables)) > 15
    encoder, trial = str(tiny(head=False, max_position_embeddings=96)), BRIEF | {"trials": 1}
    warm_up = {"substitute": encoder, "warm_up": BRIEF}
    translator = save_translator("marian", tmp_path / "translator")
    variables |= {
        "spanish.toml": {
            "backbone": [
                {"name": "a", "model": "@warm-up"},
                {"name": "b", "model": str(trained())},
            ],
            "without_newsqa": False,
            "translation": {"model": str(translator), "method": "word-overlap", "beams": 1},
            "v2_share": 0.8,
        }
        | warm_up
        | dict.fromkeys(("phase_one", "search_v1", "search_v2"), trial),
        "french.toml": warm_up | {"settings": BRIEF},
        "hindi-tamil.toml": {"encoder": encoder, "extension": {"length": 128, "block_size": 8}}
        | dict.fromkeys(
            ("general", "after_splinter", "adaptation", "span_selection", "target"), BRIEF
        ),
    }[name]
    jobs = run(RECIPES / name, tmp_path / "run", profile="small", variables=variables)
    assert statuses(jobs).count("finished") > 9
    assert {job["action"] for job in jobs} == {
        job["action"] for job in jobs if job["status"] == "finished"
    }
    assert jobs[-1]["status"] == "finished"
    assert all(job["result"]["total"] for job in jobs if job["action"] == "evaluate")
    if name == "hindi-tamil.toml":
        assert (
            (tmp_path / "run/latest/submission.csv").read_text().startswith("id,PredictionString")
        )


def test_the_small_profiles_share_their_first_reader(tmp_path):
    first_readers = {"spanish": "warm-up", "french": "warm-up", "hindi-tamil": "general"}
    outputs = set()
    for name, step in first_readers.items():
        variables = lay_out(f"{name}.toml", tmp_path / name)
        for path in (tmp_path / name).glob("tydiqa/*"):
            save(prose_puzzles(5), path)
        jobs = plan(
            RECIPES / f"{name}.toml", tmp_path / "run", profile="small", variables=variables
        )
        outputs |= {job["output"] for job in jobs if job["name"] == step}
    assert len(outputs) == 1


def test_the_quick_recipe_yields_a_reader(tiny, tmp_path):
    run(RECIPES / "quick.toml", tmp_path, variables={"model": str(tiny())})
    assert Reader(tmp_path / "latest/calibrated").ask("Who?", "Mira lives in Porto.").calibrated
