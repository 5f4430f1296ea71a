import random

import pytest

from quoth import Documents, Reader
from tests.tiny import PASSAGES

ENGLISH = [passage["text"] for passage in PASSAGES[:10]]
BOOK = "\n\n".join(ENGLISH * 3)


def test_a_close_match_reads_little_and_exhaustive_reads_all(tiny):
    reader = Reader(tiny(), window_length=128)
    question = PASSAGES[3]["text"][:60]
    quick, whole = (reader.ask(question, "\n\n".join(ENGLISH), exhaustive=e) for e in (False, True))
    assert quick.windows_read < quick.windows_total / 3
    assert whole.windows_read == whole.windows_total == quick.windows_total


def test_what_is_read_depends_on_neither_threads_nor_neighbours(tiny):
    generator = random.Random(0)
    pairs = [
        (generator.choice(passage["questions"]), BOOK[: generator.randrange(6000)])
        for passage in PASSAGES
    ]
    together = Reader(tiny(), precision="float32", threads=2).ask_many(pairs)
    alone = Reader(tiny(), precision="float32", threads=1)
    for pair, answer in zip(pairs, together, strict=True):
        own = alone.ask(*pair)
        assert (own.start, own.windows_read) == (answer.start, answer.windows_read)


@pytest.mark.real
@pytest.mark.parametrize(
    ("question", "fact", "expected"),
    [
        ("Which drug did the doctor give?", "A physician prescribed amoxicillin.", "amoxicillin"),
        ("Who purchased that automobile?", "Ines Kovac bought a car in May.", "Ines Kovac"),
    ],
)
def test_a_question_that_shares_no_word_with_its_answer(reader, question, fact, expected):
    others = [f"{number}. {text}" for number, text in enumerate(ENGLISH * 10)]
    answer = reader.ask(question, Documents([*others[:50], fact, *others[50:]]))
    assert (answer.text, answer.document) == (expected, 50)


def test_copies_are_read_once(tiny):
    answer = Reader(tiny()).ask("Who?", Documents(["Mira lives in Porto."] * 500), exhaustive=True)
    assert (answer.windows_total, answer.candidates[0].document) == (1, 0)


@pytest.mark.real
def test_a_confident_answer_ends_the_reading(reader):
    answer = reader.ask("Who built the dam?", f"{BOOK}\n\nThe dam was built by Ada Brandt.")
    assert (answer.text, answer.windows_read) == ("Ada Brandt", 2)


@pytest.mark.real
def test_a_question_in_another_script_reads_everything(reader):
    answer = reader.ask("谁建造了大坝?", BOOK)
    assert answer.windows_read == answer.windows_total > 4
