"""The paper's matcher at NewsQA's size, and loading and checking at two sizes."""

import argparse
import json
import random
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from harness import print_machine, print_row, timed

from quoth.corpus import check
from quoth.corpus.alignment.word_overlap import LONGEST_RUN, match_words
from quoth.data import load

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("squad", type=Path, help="a SQuAD file, whose text and answers are reused")
source = parser.parse_args().squad
examples = [example for example in load(source) if example.answers]


def news_stories(count, questions_each=10):
    """Stories of 700 words. Answers have real lengths, and a word in five is mistranslated."""
    generator = random.Random(0)
    words = " ".join(dict.fromkeys(example.context for example in examples)).split()
    lengths = [len(example.answers[0].text.split()) for example in examples]
    for _ in range(count // questions_each):
        story = words[(start := generator.randrange(len(words) - 700)) : start + 700]
        context = " ".join(story)
        for _ in range(questions_each):
            answer = story[(first := generator.randrange(690)) : first + generator.choice(lengths)]
            noisy = [generator.choice(words) if generator.random() < 0.2 else w for w in answer]
            yield " ".join(noisy), context, first / 700


def match_directly(answer, context, _):
    wanted, words = answer.split(), context.split()
    counts = Counter(wanted)
    return max(
        (Counter(words[start:end]) & counts).total()
        - abs(end - start - len(wanted))
        + 2 * (words[start] == wanted[0])
        + 2 * (words[end - 1] == wanted[-1])
        for start in range(len(words))
        for end in range(start + 1, min(start + LONGEST_RUN, len(words)) + 1)
    )


def seconds_for(function, cases):
    return timed(lambda: sum(function(*case) is None for case in cases))[0]


def write_copies(path, questions):
    articles, count = cycle(json.loads(source.read_bytes())["data"]), 0
    with path.open("w", encoding="utf-8") as file:
        file.write('{"data": [')
        while count < questions:
            mark, paragraphs = f" {count}", []
            for paragraph in next(articles)["paragraphs"]:
                qas = [entry | {"id": f"{entry['id']}{mark}"} for entry in paragraph["qas"]]
                paragraphs.append({"context": paragraph["context"] + mark, "qas": qas})
            file.write("," * bool(count) + json.dumps({"title": mark, "paragraphs": paragraphs}))
            count += sum(len(paragraph["qas"]) for paragraph in paragraphs)
        file.write("]}")


print_machine()
cases = list(news_stories(120_000))
splitting = seconds_for(lambda _, context, __: context.split(), cases)
matching = seconds_for(match_words, cases)
direct = seconds_for(match_directly, islice(cases, 3)) / 3 * len(cases)
print(
    f"Matching {len(cases):,} answers: {matching:.1f} s, {matching / splitting:.1f}x the "
    f"{splitting:.1f} s of splitting. The direct form: {direct / 3600:.0f} hours, projected.\n"
)
print_row("Questions", "`json.loads`, s", "Load and check, s", "Ratio")
print_row(*["---"] * 4)
for size in (150_000, 1_500_000):
    with tempfile.TemporaryDirectory() as scratch:
        write_copies(path := Path(scratch, "data.json"), size)
        parsing, _ = timed(lambda path: len(json.loads(path.read_bytes())), path)
        checking, _ = timed(check, [path])
    print_row(f"{size:,}", parsing, checking, f"{checking / parsing:.1f}x")
