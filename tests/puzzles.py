"""Questions that a tiny model learns in seconds."""

import random

from quoth.data import Example, Label

QUICK = {"learning_rate": 5e-3, "steps": 60, "window_length": 64, "overlap": 16}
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


def prose_puzzles(count, seed=0, noise=0.0):
    """Puzzles in sentences. With `noise`, that share of "festival"s are labelled no answer."""
    generator, examples = random.Random(seed), []
    for example in puzzles(count, seed=seed, length=18):
        words = example.context.split()
        context = " ".join(f"A {' '.join(words[n : n + 5])}." for n in range(0, len(words), 5))
        answers = [Label(a.text, context.index(a.text)) for a in example.answers]
        is_flipped = "festival" in context and generator.random() < noise
        examples.append(example._replace(context=context, answers=tuple(answers[is_flipped:])))
    return examples
