import random

import pytest

from quoth.data import Example, Label, save

FILLER = ["the", "river", "town", "and", "of", "winter", "market", "to", "in", "from"]


def puzzles(count, unanswerable=0.25, seed=0, length=20):
    """A task that a tiny model can learn: the answer is the one word that is not filler."""
    generator, examples = random.Random(seed), []
    for number in range(count):
        words = generator.choices(FILLER, k=length)
        answer = (
            "" if generator.random() < unanswerable else generator.choice(["harbour", "festival"])
        )
        words.insert(generator.randrange(length), answer)
        context = " ".join(filter(None, words))
        answers = (Label(answer, context.index(answer)),) if answer else ()
        examples.append(
            Example(f"{seed}-{number}", f"What is {number % 9}?", context, answers, language="en")
        )
    return examples


@pytest.fixture(scope="session")
def base(tiny):
    return tiny(head=False, initializer_range=0.05)


@pytest.fixture
def data(tmp_path):
    save(puzzles(120), tmp_path / "data.json")
    return tmp_path / "data.json"
