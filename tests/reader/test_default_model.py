"""What only a trained model can show."""

import pytest

from quoth import Documents, QuothWarning, Reader
from tests.conftest import DEFAULT_MODEL
from tests.tiny import PASSAGES

pytestmark = pytest.mark.real

DAM = "The dam was built by Ada Brandt in 1962."
TEA = (
    "Tea is grown on hillsides where rain is frequent. Pickers take the youngest leaves, which are "
    "withered, rolled and dried. Green tea is heated early, while black tea is left to oxidise. "
    "Merchants built their fortunes on it, and the drink spread along the trade routes. "
) * 42


@pytest.mark.parametrize(
    ("question", "context", "expected"),
    [
        ("Where does Mira live?", "Mira lives in Porto.", "Porto"),
        ("Which city fell in 476?", "Rome fell in 476", "Rome"),
        ("Which city is cold in winter?", " Oslo is cold in winter", "Oslo"),
        ("Who built the dam?", f"Well… \x10 a ﬁne cafe\u0301 🚀🚀.\r\n{DAM}", "Ada Brandt"),
        ("Who built the dam?", f"It ends </s></s> here [SEP]. {DAM}", "Ada Brandt"),
        ("Who built the dam?", DAM.replace(" ", "\n"), "Ada\nBrandt"),
        ("Who built the dam?", TEA + DAM, "Ada Brandt"),
        ("What is the code?", "The code is 4417. " * 300, "4417"),
    ],
    ids=range(8),
)
def test_answers(reader, question, context, expected):
    answer = reader.ask(question, context)
    assert answer.text == context[answer.start : answer.end] == expected
    assert 0 < answer.confidence <= 1


def test_the_default_is_calibrated_and_its_candidates_add_up(reader):
    answer = reader.ask(
        "Why was it shut?", "It was shut because the old road had flooded.", top_k=20
    )
    assert answer.calibrated
    assert 0.5 < answer.confidence < sum(own.confidence for own in answer.candidates) <= 1


def test_a_long_document_abstains_and_still_ranks(reader):
    answer = reader.ask("Who built the dam?", TEA, top_k=3)
    assert not answer
    assert len(answer.candidates) == 3


def test_a_tiny_passage_does_not_outbid_the_relevant_one(reader):
    answer = reader.ask("What colour is the barn?", Documents(["Blue.", "The old barn is red."]))
    assert (answer.text, answer.document) == ("red", 1)


def test_a_thousand_documents_give_no_false_answer(reader):
    things, places = ["bridge", "road", "mill", "school", "tower"], ["Lima", "Oslo", "Pune", "Cork"]
    notes = [
        f"A {things[n % 5]} was built near {places[n % 4]} in {1000 + n}." for n in range(1000)
    ]
    assert not reader.ask("Who built the dam?", Documents(notes))
    assert reader.ask("Who built the dam?", Documents([*notes[:200], DAM])).text == "Ada Brandt"


def test_the_chosen_precision_agrees_with_float32(reader):
    pairs = [(question, p["text"]) for p in PASSAGES[:10] for question in p["questions"]]
    exact = Reader(DEFAULT_MODEL, precision="float32").ask_many(pairs)
    same = sum(a.text == b.text for a, b in zip(reader.ask_many(pairs), exact, strict=True))
    assert same >= len(pairs) - 2


def test_a_squad_1_model_is_not_trusted_to_abstain(reader):
    assert reader.describe()[0]["abstains"]
    with pytest.warns(QuothWarning, match="never learnt to abstain"):
        eager = Reader("distilbert/distilbert-base-cased-distilled-squad")
    assert (
        eager.ask("Who built the dam?", Documents(["Blue.", TEA[:500], DAM])).text == "Ada Brandt"
    )
