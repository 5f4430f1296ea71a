import json
import shutil

import numpy as np
import pytest

from quoth import InputError, ModelError, Reader, evaluate
from quoth.calibration import calibrate, ensemble
from quoth.data import save
from quoth.engines.tokenizer import Tokenizer
from quoth.ensembles.combination import STRATEGIES
from quoth.ensembles.joint import view
from quoth.ensembles.voting import Vote, choose
from quoth.spans.windows import Windower, WindowSettings
from quoth.training import train_jointly
from tests.puzzles import QUICK, prose_puzzles
from tests.tiny import PASSAGES

DATA = prose_puzzles(100)


@pytest.mark.parametrize(
    ("strategy", "votes", "winner"),
    [
        ("best", [("a", 9, 60), ("b", 1, 70)], "b"),
        ("majority", [("a", 1, 60), ("b", 9, 70), ("a", 1, 50)], "a"),
        ("majority", [("a", 1, 60), ("b", 1, 70), ("c", 1, 50)], "b"),
        ("non-empty", [("", 9, 70), ("a", 1, 50), ("b", 1, 60)], "b"),
        ("non-empty", [("", 9, 70), ("", 1, 50)], ""),
        ("scored", [("a", 5, 70), ("b", 6, 60)], "b"),
        ("scored", [("a", -5, 70), ("b", -5, 60)], "a"),
        ("grouped-scored", [("a", 9, 70), ("b c", 6, 60)], "b c"),  # 9 < 0.8 * 2 * 6
        ("grouped-scored", [("a", 9, 70), ("b", 5, 60), ("b", 5, 60)], "a"),  # 9 > 2 * 0.8 * 5
        ("grouped-scored", [("a", -1, 70), ("b", -1, 70), ("b", -1, 70)], "b"),
    ],
)
def test_the_papers_strategies(strategy, votes, winner):
    assert votes[choose(strategy, [Vote(*vote) for vote in votes])][0] == winner


@pytest.mark.parametrize("strategy", [name for name in STRATEGIES if name != "characters-raw"])
def test_an_ensemble_of_one_reproduces_it(trained, tmp_path, strategy):
    ensemble([trained()], tmp_path, strategy=strategy)
    pairs = [
        (p["questions"][0], p["text"] + " A harbour." * (n % 2)) for n, p in enumerate(PASSAGES)
    ]
    pairs += [example[1:3] for example in DATA[:20]]
    ours, theirs = (Reader(folder).ask_many(pairs) for folder in (tmp_path, trained()))
    assert [(a.start, a.end) for a in ours] == [(a.start, a.end) for a in theirs]
    assert any(ours)
    assert not all(ours)


@pytest.mark.parametrize("strategy", ["characters", "characters-raw", "words", "majority"])
def test_two_good_members_outvote_a_random_one(trained, tiny, tmp_path, strategy):
    members = [tiny("xlm-roberta"), trained(), trained("roberta")]
    ensemble(members, tmp_path, strategy=strategy)
    sure = [example for example in DATA if "harbour" in example.context]
    assert evaluate(sure, reader=Reader(tmp_path))["f1"] > 90


def test_choosing_on_data_then_moving_and_calibrating(trained, tiny, tmp_path, cli):
    save(DATA, tmp_path / "data.json")
    arguments = tiny("xlm-roberta"), trained(), "--data", tmp_path / "data.json"
    result = json.loads(cli("ensemble", *arguments, "-o", tmp_path / "first", "--json").stdout)
    comparison = result["comparison"]
    assert [row["strategy"] for row in comparison["strategies"]] == list(STRATEGIES[:-1])
    assert comparison["f1"] >= max(comparison["members"]) - 2
    moved = shutil.move(tmp_path / "first", tmp_path / "moved")
    assert evaluate(DATA, reader=Reader(moved))["f1"] >= max(comparison["members"])
    calibrate(DATA, tmp_path / "calibrated", model=moved)
    assert Reader(tmp_path / "calibrated").ask("What?", "A harbour.").calibrated
    shutil.rmtree(moved / "member-1")
    with pytest.raises(ModelError, match="lacks its member"):
        Reader(moved)


def test_choosing_moves_a_threshold_that_is_clearly_wrong(trained, tmp_path):
    shy = shutil.copytree(trained(), tmp_path / "shy")
    manifest = json.loads((shy / "quoth.json").read_text())
    manifest["decoding"]["threshold"] = 40
    (shy / "quoth.json").write_text(json.dumps(manifest))
    result = ensemble([shy, shy], tmp_path / "chosen", data=DATA)
    assert max(result["comparison"]["members"]) < 40 < 70 < result["comparison"]["f1"]
    assert evaluate(prose_puzzles(60, seed=1), reader=Reader(tmp_path / "chosen"))["NoAns_f1"] > 70
    assert Reader(tmp_path / "chosen").ask("What is 1?", "A the river harbour town.")

    answerable = [example for example in DATA if example.answers]
    assert ensemble([shy, shy], tmp_path / "one-kind", data=answerable)["threshold"] == 0
    assert ensemble([shy, shy], tmp_path / "named", data=DATA, strategy="best")["threshold"] == 0


def test_members_that_cannot_be_combined(trained, tiny, tmp_path):
    with pytest.raises(ModelError, match="no question-answering head"):
        ensemble([trained(), tiny(head=False)], tmp_path / "out")
    with pytest.raises(InputError, match="one tokenizer"):
        ensemble([trained(), trained("roberta")], tmp_path / "out", strategy="average")
    assert not list(tmp_path.iterdir())


def test_files_of_predictions(tmp_path):
    def combine(*tables, **options):
        paths = [tmp_path / f"{n}.json" for n in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            path.write_text(json.dumps(table))
        ensemble(paths, tmp_path / "out.json", **options)
        return json.loads((tmp_path / "out.json").read_text())

    assert combine({"1": "a"}, {"1": "b"}, {"1": "b"}) == {"1": "b"}
    repeating, options = ({"1": "a", "2": "a"}, {"1": "a", "2": "b"}), {"weights": [2, 1]}
    assert combine(*repeating, strategy="grouped-scored", **options)["2"] == "a"
    assert (
        combine(*repeating, strategy="grouped-scored", discount_repeats=True, **options)["2"] == "b"
    )
    right = {e.id: "".join(e.gold_texts) for e in DATA}
    assert combine(dict.fromkeys(right, "x"), right, dict.fromkeys(right, "x"), data=DATA) == right
    with pytest.raises(InputError, match="differ in 2 ids: 1, 2"):
        combine({"1": "a"}, {"2": "a"})


@pytest.mark.parametrize(("first", "second"), [("bert", "roberta"), ("xlm-roberta", "bert")])
def test_tokens_are_aligned_by_character(tiny, first, second):
    ours, theirs = (Windower(Tokenizer(tiny(name)), WindowSettings()) for name in (first, second))
    text = "Then. Mira lives in Porto, by the harbour."
    tokens = ours.tokenizer.encode(text)
    window = ours.cut(ours.encode_question("Who?"), tokens, tokens.covering(6, 7)[0], len(tokens))
    seen, own = view(window, theirs), theirs.tokenizer.encode(text[window.characters[0] :])
    a, b = (np.array(tokens.covering(20, 25)) - window.first + window.inputs.context.start).tolist()
    found = seen.positions[[a, b], [0, 1]] - seen.inputs.context.start
    assert own.text[slice(*own.characters(*found, whole_words=False))] == "Porto"


def test_a_joint_model_learns_and_loads_as_a_reader(tiny, tmp_path):
    bases = [tiny(name, head=False, initializer_range=0.05) for name in ("bert", "roberta")]
    [run] = train_jointly(prose_puzzles(200), tmp_path, bases, **QUICK, validations=1)["runs"]
    assert run["before"]["f1"] < 50 < 90 < run["after"]["f1"]
    assert evaluate(prose_puzzles(40, seed=1), reader=Reader(tmp_path))["f1"] > 90
