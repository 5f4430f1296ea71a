import json

import pytest

from quoth import InputError, QuothWarning, evaluate
from quoth.data import Example, Label
from quoth.scoring import exact_match, f1, jaccard, score


@pytest.mark.parametrize(
    ("prediction", "gold", "language", "exact", "overlap"),
    [
        ("The Dam.", "dam", "en", 1, 1),
        ("a big dam", "the old dam", "en", 0, 0.5),
        ("北京市", "北京", "zh", 0, 0.8),
        ("「京都」に", "京都", "ja", 0, 0.8),
        ("la casa", "casa", "es", 1, 1),
        ("¿la casa?", "«casa»", "es", 1, 1),
        ("la casa", "casa", "en", 0, 2 / 3),
        ("l'eau", "eau", "fr", 1, 1),
        ("L’eau", "eau", "fr", 1, 1),
        ("die Straße", "Strasse", "de", 1, 1),
        ("भारत।", "भारत", "hi", 1, 1),
        ("कुल", "कल", "hi", 0, 0),
        ("கொடி", "கொடி", "ta", 1, 1),
        ("கல்", "கால்", "ta", 0, 0),
        ("แมวดำ", "แมว", "th", 0, 0.75),
        ("الكِتاب،", "كتاب", "ar", 1, 1),
        ("", "Das", "de", 0, 0),
    ],
)
def test_known_values(prediction, gold, language, exact, overlap):
    assert exact_match(prediction, [gold], language) == exact
    assert f1(prediction, [gold], language) == pytest.approx(overlap)


def test_jaccard_keeps_punctuation():
    assert jaccard("New Delhi,", ["new delhi"]) == pytest.approx(1 / 3)
    assert (jaccard("", []), jaccard("x", [])) == (1, 0)


@pytest.mark.parametrize("system", ["bert", "nlnet"])
def test_equals_the_official_script(shared, system):
    folder = shared / "squad2"
    scores = evaluate(folder / "dev-v2.0.json", predictions=folder / f"{system}.predictions.json")
    official = json.loads((folder / f"{system}.scores.json").read_text())
    assert {key: scores[key] for key in official} == pytest.approx(official, abs=1e-9, rel=0)


def example(id_, answer, title=None):
    context = f"{answer} and so on"
    return Example(id_, "What?", context, (Label(answer, 0),) if answer else (), title)


def test_abstention_is_scored_as_a_classification():
    golds = ["", "", "", "Ada", "Bo"]
    predictions = ["", "x", "y", "", "Bo"]
    scores = score(zip((example("", gold) for gold in golds), predictions, strict=True))
    assert scores["no_answer_precision"] == 50
    assert scores["no_answer_recall"] == scores["NoAns_f1"] == pytest.approx(100 / 3)
    assert scores["no_answer_f1"] == pytest.approx(40)
    assert scores["empty_baseline_f1"] == 60


def test_keys_do_not_depend_on_the_data():
    answerable, unanswerable = score([(example("1", "Ada"), "")]), score([(example("1", ""), "")])
    assert answerable.keys() == unanswerable.keys()
    assert (answerable["NoAns_total"], answerable["NoAns_f1"]) == (0, None)


def test_language_is_detected_when_the_data_does_not_say():
    chinese = Example("1", "他住在哪里？", "他住在北京。", (Label("北京", 3),))
    scores = score([(chinese, "北京市")])
    assert scores["f1"] == pytest.approx(80)
    assert "languages:zh" in scores["signature"]


def test_intervals_widen_when_errors_cluster_by_document():
    def width(title_of):
        results = [(example("", "Ada", title_of(n)), "Ada" if n < 100 else "") for n in range(200)]
        low, high = score(results)["f1_interval"]
        assert low < 50 < high
        return high - low

    assert width(lambda n: f"t{n // 20}") > 3 * width(lambda n: f"t{n}")


def test_missing_predictions_are_named_and_wrong():
    data = [example("a", "Ada"), example("b", "")]
    with pytest.warns(QuothWarning, match="1 questions have no prediction.*: b"):
        scores = evaluate(data, predictions={"a": "Ada"})
    assert (scores["f1"], scores["missing"], scores["missing_ids"]) == (50, 1, ["b"])


def test_unlabelled_data_cannot_be_scored():
    with pytest.raises(InputError, match="no answers"):
        evaluate([Example("a", "Who?", "Ada")], predictions={"a": ""})
