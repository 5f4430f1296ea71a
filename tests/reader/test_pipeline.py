import pytest
import torch
import transformers

from quoth import InputError, pipeline
from tests.conftest import DEFAULT_MODEL
from tests.reader.test_default_model import DAM, TEA

QUESTION = "Who built the dam?"
EXAMPLE = {"question": QUESTION, "context": DAM}


@pytest.fixture(scope="module")
def qa(tiny):
    return pipeline("question-answering", model=tiny(), device=-1, batch_size=4)


def test_call_forms(qa):
    one = qa(question=QUESTION, context=DAM)
    assert {key: type(value) for key, value in one.items()} == {
        "score": float, "start": int, "end": int, "answer": str
    }  # fmt: skip
    assert qa(QUESTION, DAM) == qa(EXAMPLE) == qa([EXAMPLE]) == qa(X=EXAMPLE) == one
    assert qa(data=[EXAMPLE], batch_size=8) == qa(**EXAMPLE, topk=1) == one
    two = [pytest.approx(one)] * 2
    assert qa([EXAMPLE] * 2) == qa(EXAMPLE, EXAMPLE) == two
    assert qa(question=[QUESTION] * 2, context=DAM) == two
    assert qa(question=[QUESTION] * 2, context=[DAM] * 2) == two


def test_with_no_model_foreign_text_goes_to_the_multilingual_default(qa, tiny, monkeypatch):
    monkeypatch.setenv("QUOTH_ENGLISH_MODEL", str(tiny()))
    monkeypatch.setenv("QUOTH_MULTILINGUAL_MODEL", str(tiny("xlm-roberta")))
    spanish = {"question": "¿Quién construyó la presa?", "context": "La construyó Ada en 1962."}
    expected = [qa(EXAMPLE), pipeline(model=tiny("xlm-roberta"))(spanish)]
    assert pipeline("question-answering")([EXAMPLE, spanish]) == expected


def test_a_generator_is_read_lazily(qa):
    endless = (EXAMPLE for _ in iter(int, 1))
    assert next(qa(endless)) == pytest.approx(qa(EXAMPLE))


def test_top_k(qa):
    four, forty = qa(EXAMPLE, top_k=4), qa(EXAMPLE, top_k=40)
    assert four == forty[:4]
    assert len({result["answer"] for result in forty}) == 40


def test_options_at_creation_are_defaults(tiny):
    qa = pipeline(model=tiny(), top_k=2)
    assert (len(qa(EXAMPLE)), len(qa(EXAMPLE, top_k=3))) == (2, 3)


def test_the_score_is_the_product_of_two_softmaxes(qa, tiny):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny())
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(tiny())
    arguments = tokenizer(QUESTION, DAM, return_tensors="pt", return_token_type_ids=True)
    allowed = [i for i, part in enumerate(arguments.sequence_ids()) if part == 1 or i == 0]
    with torch.no_grad():
        starts, ends = (row[0, allowed].softmax(0) for row in model(**arguments).to_tuple())
    results = qa(EXAMPLE, top_k=1000, handle_impossible_answer=True, align_to_words=False)
    [null] = [result for result in results if not result["answer"]]
    assert null == pytest.approx(
        {"score": float(starts[0] * ends[0]), "start": 0, "end": 0, "answer": ""}, abs=1e-6
    )


@pytest.mark.parametrize("architecture", ["bert", "deberta-v2"])
def test_a_loaded_model_and_tokenizer(tiny, architecture):
    folder = tiny(architecture)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    loaded = pipeline("question-answering", model=model, tokenizer=tokenizer)
    assert loaded(EXAMPLE) == pytest.approx(pipeline(model=folder)(EXAMPLE))


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ({"question": QUESTION}, KeyError),
        (EXAMPLE | {"context": ""}, ValueError),
        (EXAMPLE | {"top_k": 0}, ValueError),
        (EXAMPLE | {"max_seq_len": 64, "doc_stride": 64}, ValueError),
        (EXAMPLE | {"max_answer_length": 5}, ValueError),
        ({"question": ["a", "b"], "context": ["c"]}, ValueError),
    ],
)
def test_errors_are_quoths_and_the_old_kinds(qa, arguments, kind):
    with pytest.raises(kind) as caught:
        qa(**arguments)
    assert isinstance(caught.value, InputError)


@pytest.mark.real
def test_on_the_default_model():
    qa = pipeline("question-answering", model=DEFAULT_MODEL)
    # As transformers 4.57.6 answers.
    assert qa(EXAMPLE) == pytest.approx(
        {"score": 0.97504, "start": 21, "end": 31, "answer": "Ada Brandt"}, abs=1e-4
    )
    assert qa("What is the code?", "The code is 4417. " * 300)["score"] <= 1
    assert qa(QUESTION, TEA, handle_impossible_answer=True)["answer"] == ""
    assert qa(QUESTION, TEA + DAM, handle_impossible_answer=True)["answer"] == "Ada Brandt"
