"""Each layout gives the same examples, and what is written reads back whole."""

import csv
import gzip
import json

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth import InputError, QuothWarning
from quoth.data import Dataset, Example, Label, load, save

CONTEXT = "🚀 Ann met Bo. Bo left."
BO = (Label("Bo", 14),)
ANSWER = {"text": "Bo", "answer_start": 14}
HF_ROWS = [
    {
        "id": 1,
        "question": "Who left?",
        "context": CONTEXT,
        "answers": {"text": ["Bo"], "answer_start": [14]},
    },
    {"id": 2, "question": "Why?", "context": CONTEXT, "answers": {"text": [], "answer_start": []}},
]


def nested(*entries):
    qas = [
        {"id": n, "question": q} | e
        for n, (q, e) in enumerate(zip(["Who left?", "Why?"], entries, strict=True))
    ]
    return {"data": [{"paragraphs": [{"context": CONTEXT, "qas": qas}]}]}


def tydi(question, start, end, verdict="NONE"):
    span = {"plaintext_start_byte": start, "plaintext_end_byte": end}
    annotations = [{"minimal_answer": span, "yes_no_answer": verdict, "annotation_id": 2**64 - 1}]
    return {"question_text": question, "document_plaintext": CONTEXT, "annotations": annotations}


def task(question, *results):
    return {"data": {"text": CONTEXT, "question": question}, "annotations": [{"result": results}]}


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


NEWSQA_HEADER = (
    "story_id,question,answer_char_ranges,is_answer_absent,is_question_bad,"
    "validated_answers,story_text"
)
LAYOUTS = {
    "squad.json": json.dumps(nested({"answers": [ANSWER]}, {"answers": [], "is_impossible": True})),
    "quales.json": json.dumps(
        nested({"answers": [ANSWER]}, {"answers": [{"text": "", "answer_start": -1}]})
    ),
    "rows.jsonl": lines(*HF_ROWS),
    "rows.json": json.dumps(HF_ROWS, indent=2),
    "mrqa.jsonl": lines(
        {"header": {"dataset": "x"}},
        {
            "context": CONTEXT,
            "qas": [
                {
                    "qid": "a",
                    "question": "Who left?",
                    "answers": ["Bo"],
                    "detected_answers": [{"text": "bo", "char_spans": [[14, 15]]}],
                },
                {"qid": "b", "question": "Why?", "answers": [], "detected_answers": []},
            ],
        },
    ),
    "tydi.jsonl": lines(
        tydi("Who left?", 17, 19), tydi("Why?", -1, -1), tydi("Is it?", -1, -1, "YES")
    ),
    "studio.json": json.dumps(
        [task("Who left?", {"value": {"start": 15, "end": 17, "text": "Bo"}}), task("Why?")]
    ),
    "newsqa.json": json.dumps(
        {
            "version": "1",
            "data": [
                {
                    "storyId": "s",
                    "text": CONTEXT,
                    "questions": [
                        {"q": "Who left?", "consensus": {"s": 14, "e": 17}},
                        {"q": "Why?", "consensus": {"noAnswer": True}},
                        {"q": "Eh", "consensus": {"badQuestion": True}},
                    ],
                }
            ],
        }
    ),
    "newsqa.csv": f'{NEWSQA_HEADER}\ns,Who left?,"14:17|None|14:17,2:5",0.3,0.0,,{CONTEXT}\n'
    f's,Why?,2:5|None,0.5,?,"{{""none"": 2, ""2:5"": 1}}",{CONTEXT}\ns,Eh,None,0,1.0,,{CONTEXT}',
    "chaii.csv": f"context,question,answer_text,answer_start,language\n"
    f"{CONTEXT},Who left?,Bo,14,hindi\n{CONTEXT},Why?,,,hindi",
}


def essentials(path):
    return [(e.question, e.context, e.answers) for e in load(path)]


EXPECTED = [("Who left?", CONTEXT, BO), ("Why?", CONTEXT, ())]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gzip"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(tmp_path, name, encoding):
    text = LAYOUTS[name]
    path = tmp_path / (f"{name}.gz" if encoding == "gzip" else name)
    path.write_bytes(gzip.compress(text.encode()) if encoding == "gzip" else text.encode(encoding))
    assert essentials(path) == EXPECTED


def test_rows_with_no_span_are_named(tmp_path):
    (tmp_path / "t.jsonl").write_text(LAYOUTS["tydi.jsonl"])
    with pytest.warns(QuothWarning, match=r"left out 1 questions: 3 \(the answer is yes or no"):
        load(tmp_path / "t.jsonl")


def test_parquet_and_the_datasets_library(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "set").mkdir()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(HF_ROWS), folder / "validation.parquet")
    assert (
        essentials(folder / "validation.parquet")
        == essentials(f"hf:{folder}@validation")
        == EXPECTED
    )
    with pytest.raises(InputError, match="hf:NAME"):
        load(f"hf:{folder}@absent")


def test_no_answers_at_all_means_unlabelled(tmp_path):
    for entry in ({}, {"answers": []}):
        (tmp_path / "t.json").write_text(json.dumps(nested(entry, entry)))
        assert [example.answers for example in load(tmp_path / "t.json")] == [None, None]


pieces = st.sampled_from(
    [
        "a",
        "é",
        " ",
        "\n",
        "\r\n",
        ",",
        ";",
        "\t",
        '"',
        "'",
        "=",
        "-1",
        "[1]",
        "[]",
        "{",
        "🚀",
        "\\",
        "2.0",
    ]
)
words = st.lists(pieces, min_size=1, max_size=6).map("".join).filter(str.strip)


@st.composite
def examples(draw):
    parts = draw(st.lists(words, min_size=1, max_size=3))
    labels = tuple(Label(part, len("".join(parts[:n]))) for n, part in enumerate(parts))
    return Example(
        id=draw(st.sampled_from(["1", "007", "-5", "a b"])),
        question=draw(words),
        context="".join(parts),
        answers=draw(st.sampled_from([None, (), labels, labels[-1:]])),
        title=draw(st.sampled_from([None, "T", "=U"])),
        language=draw(st.sampled_from([None, "es"])),
        meta=draw(st.sampled_from([{}, {"synthetic": True, "plausible_answers": [ANSWER]}])),
    )


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.json", None),
        ("a.jsonl", None),
        ("a.parquet", None),
        ("a.csv", None),
        ("a.tsv", None),
        ("a.json", "label-studio"),
    ],
)
@given(st.lists(examples(), min_size=1, max_size=4))
def test_round_trips_lose_nothing(tmp_path_factory, name, format, originals):
    path = tmp_path_factory.getbasetemp() / name
    save(originals, path, format=format)
    assert load(path) == originals
    if name == "a.csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            assert not any(
                cell.lstrip().startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row
            )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON|no questions"),
        (b'{"data": []}', "no questions"),
        (b'{"data": [{"paragraphs": [{"qas": []}]}]}', "entry 1: 'context' is missing"),
        (b'{"question": "a", "context": "b"}\n{"question"', "in entry 2"),
        (b'{"a": 1}', "no 'question' or 'context' column"),
        (b"[1, 2]", "an object was expected"),
        (b"[" * 100_000, "not valid JSON"),
        (gzip.compress(b'{"data": [')[:-4], "cannot be read"),
        (gzip.compress(b"[" + b" " * 120_000_000), "unpacked, is over the limit"),
    ],
    ids=range(9),
)
def test_bad_json_names_its_cause(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("name", "questions", "unanswerable", "faults"),
    [
        ("squad2/dev-v2.0.json", 11873, 5945, 0),
        ("squad-es/dev-v2.0-es_small.json", 7134, 3256, 0),
        ("quales/dataset_covid_qa_train.json", 948, 164, 32),
        ("quales/dataset_covid_qa_dev.json", 773, 131, 21),
        ("fquad/fquad_train.json", 20731, 0, 2),
        ("fquad/fquad_valid.json", 3188, 0, 0),
        *(
            (f"xquad/xquad.{code}.json", 1190, 0, 0)
            for code in ("en", "es", "de", "hi", "zh", "th")
        ),
        ("tydiqa/english_tydiqa_train.json", 3696, 0, 0),
        ("tydiqa/swahili_tydiqa_train.json", 2755, 0, 0),
        ("tydiqa/korean_tydiqa_train.json", 1625, 0, 0),
        ("tydiqa/bengali_tydiqa_dev.json", 113, 0, 0),
        ("tydiqa/telugu_tydiqa_dev.json", 669, 0, 0),
        ("tydiqa/tiny_dev.jsonl.gz", 11, 5, 0),
        ("covid-qa/covid-qa-half.json", 841, 0, 170),
        ("chaii/xquad_hi_in_chaii_layout.csv", 1190, 0, 0),
    ],
)
def test_public_data(shared, tmp_path, name, questions, unanswerable, faults):
    dataset = Dataset(shared / name)
    loaded = list(dataset)
    assert len(loaded) + len(dataset.rejections) == questions
    assert sum(example.is_unanswerable for example in loaded) == unanswerable
    assert dataset.repairs.total() + sum(len(example.lost) for example in loaded) == faults
    assert all(e.context[a.start : a.end] == a.text for e in loaded for a in e.answers)
    sound = [example for example in loaded[:300] if not example.lost]
    for suffix in (".json", ".csv", ".parquet"):
        save(sound, tmp_path / f"copy{suffix}")
        assert load(tmp_path / f"copy{suffix}") == sound


@given(st.lists(examples(), min_size=1, max_size=3), st.integers(1, 40))
def test_json_is_read_alike_wherever_its_chunks_end(tmp_path_factory, originals, size):
    originals.append(Example("9", "Lone \udc00?", "\ud83d \0"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("quoth.data.json_stream._CHUNK", size)
        for name in ("chunks.json", "chunks.jsonl"):
            save(originals, path := tmp_path_factory.getbasetemp() / name)
            assert load(path) == originals
