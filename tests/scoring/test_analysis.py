import json

import pytest

from quoth import evaluate
from quoth.data import Example, Label, save


def examples(count, name="q", unanswerable=0, **fields):
    return [
        Example(
            f"{name}{n}",
            "Who?",
            f"Ann {name} {n}",
            () if n < unanswerable else (Label("Ann", 0),),
            language="en",
            **fields,
        )
        for n in range(count)
    ]


def answers(data, wrong=()):
    return {e.id: "Bo" if n in wrong else "".join(e.gold_texts) for n, e in enumerate(data)}


def test_calibration_error_and_risk(tmp_path):
    data, confidences = examples(4), [0.95, 0.95, 0.65, 0.25]
    rows = zip(answers(data, wrong={1, 3}).items(), confidences, strict=True)
    lines = [json.dumps({"id": id_, "text": text, "confidence": c}) for (id_, text), c in rows]
    (tmp_path / "p.jsonl").write_text("\n".join(lines))
    scores = evaluate(data, predictions=tmp_path / "p.jsonl")
    assert scores["calibration_error"] == pytest.approx((2 * 0.45 + 0.35 + 0.25) / 4)
    assert scores["risk_coverage"] == [
        [0.25, 0.5],
        [0.5, 0.5],
        [0.75, pytest.approx(1 / 3)],
        [1, 0.5],
    ]
    assert scores["aurc"] == pytest.approx((1.5 + 1 / 3) / 4)
    assert evaluate(data, predictions=answers(data))["aurc"] is None


def test_breakdowns():
    data = examples(2, unanswerable=2, meta={"kind": "antonym", "source": "a.json"})
    data += [e._replace(language="es", context=e.context + " x" * 600) for e in examples(3, "r")]
    breakdowns = evaluate(data, predictions=answers(data, wrong={0}))["breakdowns"]
    half, whole = {"total": 2, "exact": 50, "f1": 50}, {"total": 3, "exact": 100, "f1": 100}
    assert breakdowns == {
        "language": {"en": half, "es": whole},
        "source": {"a.json": half},
        "length": {"under 1k": half, "1k to 3k": whole},
        "kind": {"antonym": half},
    }


@pytest.mark.parametrize(("title", "p_value"), [(None, 2 / 2**6), ("One article", 1)])
def test_a_paired_test_swaps_whole_documents(title, p_value):
    data = examples(20, title=title)
    test = evaluate(data, predictions=answers(data), against=answers(data, range(6)))["comparison"]
    assert (test["difference"], test["better"], test["worse"]) == (30, 6, 0)
    assert test["p_value"] == pytest.approx(p_value, abs=0.006)


def test_a_gap_is_traced_to_its_cause(tmp_path, cli):
    held_out, test = examples(40, "v"), examples(40, "t")
    files = {"v": held_out, "t": test, "train": held_out[:20]}
    for name, data in files.items():
        save(data, tmp_path / f"{name}.json")
    (tmp_path / "vp.json").write_text(json.dumps(answers(held_out, wrong=range(30, 40))))
    (tmp_path / "tp.json").write_text(json.dumps(answers(test, wrong=range(20))))
    flags = {
        "predictions": "tp",
        "validation": "v",
        "validation-predictions": "vp",
        "trained-on": "train",
    }
    arguments = [
        part for flag, name in flags.items() for part in (f"--{flag}", tmp_path / f"{name}.json")
    ]
    gap = json.loads(cli("evaluate", tmp_path / "t.json", *arguments, "--json").stdout)["gap"]
    assert gap["gap"] == 25
    assert gap["causes"]["shared_documents"] == {"validation": 50, "test": 0, "explains": 25}
    assert gap["causes"]["unanswerable_share"]["explains"] == 0
    assert "shared documents" in cli("evaluate", tmp_path / "t.json", *arguments).stdout


def test_a_shift_in_the_unanswerable_share():
    held_out, test = examples(10, "v", unanswerable=5), examples(10, "t", unanswerable=1)
    given = answers(test, range(1, 10)), answers(held_out, range(5, 10))
    scores = evaluate(
        test, predictions=given[0], validation=held_out, validation_predictions=given[1]
    )
    assert scores["gap"]["causes"]["unanswerable_share"]["explains"] == pytest.approx(40)
    assert scores["gap"]["causes"]["answer_length"]["explains"] == 0
