import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth import InputError, QuothWarning
from quoth.corpus import check, folds, mix, negatives, resplit, split, stats
from quoth.data import Example, Label, load, save

NAMES = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ivy", "Jo"]
TOWNS = ["Lima", "Oslo", "Pune", "Cork", "Nice", "Bern", "Riga"]


def corpus(count, unanswerable=0, tag="a"):
    examples = []
    for n in range(count):
        name, town = NAMES[n % 10], TOWNS[n % 7]
        context = f"{name} built dam {tag}{n // 2} at {town} in {1900 + n}."
        answers = () if n < unanswerable else (Label(name, 0),)
        question = f"Who built a dam at {town} in {1900 + n}?"
        examples.append(Example(str(n), question, context, answers, f"{tag}{n // 4}"))
    return examples


def test_check_reports_by_id_and_writes_a_sheet_that_loads(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id,question,context,answer\n1,Who?,Ada met Bo.,Ada\n2,who? ,Ada met Bo.,Bo\n"
        "2,=Why?,Cy left.,boredom\n3,,Cy left.,Cy\n4,Who left?,Cy left.,Cy\n"
        "5,Who left?,Cy left.,Cy left"
    )
    other = [Example("x", "When?", "cy  left.", ())]
    report = check([tmp_path / "a.csv", other], rejected=tmp_path / "fix.csv")
    assert report["files"][0] | {"file": ""} == {
        "file": "",
        "questions": 6,
        "unanswerable": 0,
        "unlabelled": 0,
        "repaired": 4,
        "repairs": {"missing": 4},
        "answers_not_in_text": ["2"],
        "duplicate_ids": ["2"],
        "duplicate_pairs": [["1", "2"], ["4", "5"]],
        "conflicting_labels": [["1", "2"]],
        "rejected": [{"id": "3", "reason": "the question is empty"}],
    }
    assert report["shared_contexts"][0]["ids"] == [["2", "4", "5"], ["x"]]
    sheet = (tmp_path / "fix.csv").read_text("utf-8-sig")
    assert "'=Why?" in sheet
    (tmp_path / "fix.csv").write_text(sheet.replace("boredom", "left"))
    assert load(tmp_path / "fix.csv")[0][1:4] == ("=Why?", "Cy left.", (Label("left", 3),))


def test_stats(tiny):
    long = Example("9", "Who?", "a " * 100, (Label("a " * 39 + "a", 20), Label("a", 0)))
    [table] = stats([[*corpus(8, 2), long]], model=str(tiny()), window_length=32, overlap=8)
    counts = [
        table[key]
        for key in ("articles", "paragraphs", "answerable", "unanswerable", "multi_answer")
    ]
    assert counts == [3, 9, 7, 2, 1]
    assert (table["context_words"]["max"], table["languages"]) == (100, {"en": 1})
    assert (table["windows"]["answers_cut"], table["windows"]["share_cut"]) == (1, 1 / 8)


def test_mix_weights_ids_and_origins(tmp_path):
    save(corpus(40), tmp_path / "big.json")
    sources = [tmp_path / "big.json", corpus(10, tag="b") + corpus(2)]
    with pytest.warns(QuothWarning, match="2 repeated"):
        mixed = mix(sources, weights=[0.5, 2.5])
    assert Counter(e.meta["source"] for e in mixed) == {"big.json": 20, "examples": 25}
    assert len({e.id for e in mixed}) == 45
    assert mixed == mix(sources, weights=[0.5, 2.5]) != mix(sources, weights=[0.5, 2.5], seed=1)


@pytest.mark.parametrize("share", [0, 0.2, 0.6])
def test_mix_reaches_an_unanswerable_share(share):
    mixed = mix([corpus(200, 100), corpus(50, 5, "b")], unanswerable_share=share)
    assert sum(e.is_unanswerable for e in mixed) / len(mixed) == pytest.approx(share, abs=0.005)
    if share == 0.2:  # the source that has few keeps them all
        assert sum(e.id.startswith("2:") for e in mixed) == 50


@given(st.integers(13, 120), st.integers(2, 4), st.integers(0, 99))
def test_folds_part_the_data_by_document(count, parts, seed):
    made = folds(corpus(count), parts, seed=seed)
    assert sorted(int(e.id) for part in made for e in part) == list(range(count))
    assert sum(len({e.title for e in part}) for part in made) == len(
        {e.title for e in corpus(count)}
    )
    assert all(0 < len(part) <= count / parts + 6 for part in made)


def test_split_shares_and_copies_under_other_titles():
    examples = corpus(200)
    parts = split(
        examples + [e._replace(title=f"copy {e.id}") for e in examples],
        {"validation": 0.1, "test": 0.2},
    )
    assert {name: len(part) for name, part in parts.items()} == {
        "train": 280,
        "validation": 40,
        "test": 80,
    }
    assert sum(len({e.context for e in part}) for part in parts.values()) == 200
    with pytest.raises(InputError, match="from 1 documents"):
        split(corpus(4))


@pytest.mark.parametrize("by", ["document", "question"])
def test_resplit_keeps_what_was_trained_on_out_of_validation(by):
    train, dev = corpus(100), corpus(100, tag="b")
    with pytest.warns(QuothWarning, match="back to training"):
        parts = resplit(train + dev, [train], share=0.3, by=by)
    assert {e.title[0] for e in parts["validation"]} == {"b"}
    assert len(parts["train"]) + len(parts["validation"]) == 200


def test_negatives():
    examples = corpus(60)
    made = negatives(examples, share=0.4)
    assert made == negatives(examples, share=0.4) != negatives(examples, share=0.4, seed=1)
    assert Counter(e.meta["kind"] for e in made) == dict.fromkeys(
        ["random", "similar", "entity", "number"], 10
    )
    for example in made:
        origin = examples[int(example.meta["source_id"])]
        assert (example.is_unanswerable, example.meta["synthetic"]) == (True, True)
        if example.meta["kind"] in {"random", "similar"}:
            assert origin.answers[0].text not in example.context
        else:
            [swapped] = set(example.question.split()) - set(origin.question.split())
            assert swapped.strip("?") not in example.context == origin.context
    similar = [e for e in made if e.meta["kind"] == "similar"]
    assert all(e.question.split()[5] in e.context for e in similar)


def test_commands(cli, tmp_path):
    def run(*arguments):
        return json.loads(cli("data", *arguments, "--json").stdout)

    data, out = tmp_path / "data.json", tmp_path / "out.csv"
    save(corpus(40), data)
    assert run("convert", data, "-o", out)["questions"] == 40
    assert run("negatives", out, "-o", tmp_path / "n.jsonl", "--share", 0.2)["questions"] == 50
    assert run("mix", out, tmp_path / "n.jsonl", "-o", tmp_path / "m.parquet")["questions"] == 50
    assert run("stats", tmp_path / "m.parquet")[0]["synthetic"] == 10
    assert list(run("split", data, "-o", tmp_path / "parts", "--folds", 2).values()) == [20] * 4
    assert "share contexts  40" in cli("data", "check", data, out).stdout
    for command in (
        ["convert", data, "-o", data],
        ["check", out, "--rejected", out],
        ["split", data, "-o", tmp_path],
    ):
        cli("data", *command, code=2)
    assert load(data) == load(out) == corpus(40)
