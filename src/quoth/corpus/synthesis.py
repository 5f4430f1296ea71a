"""Unanswerable questions, made from answerable ones."""

import random
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import regex

from quoth.corpus.provenance import read_with_origin
from quoth.data import Data, Example
from quoth.data.example import text_key
from quoth.errors import InputError, warn
from quoth.progress import progress
from quoth.text.bm25 import Bm25

KINDS = ("random", "similar", "entity", "number")

_NAME = regex.compile(r"(?<=[\w,] )\p{Lu}[\w-]+(?: \p{Lu}[\w-]+)*")  # not a sentence's first word
_NUMBER = regex.compile(r"(?<![\d.,])\d+(?![\d.,]*\d)")
_TRIES = 20
# Similar passages are sought among this many neighbours, so the work grows linearly.
_NEIGHBOURS = 2000


def negatives(
    data: Data, *, share: float = 0.25, kinds: Sequence[str] = KINDS, seed: int = 0
) -> list[Example]:
    """Make enough new unanswerable questions to be `share` of the data once they are added to it.

    "random" and "similar" put a question to a passage that lacks its answer. "entity" and "number"
    change the question to ask about something that its passage does not mention.
    """
    if not kinds or not set(kinds) <= set(KINDS) or not 0 < share < 1:
        raise InputError(f"Choose kinds from {', '.join(KINDS)}, and a share between 0 and 1")
    examples = read_with_origin(data)
    if not any(example.answers for example in examples):
        raise InputError("Unanswerable questions are made from answered ones, and there are none")
    wanted = max(1, round(len(examples) * share / (1 - share)))
    made = make_negatives(examples, wanted, kinds, seed)
    if len(made) < wanted:
        warn(f"The data allows only {len(made):,} of {wanted:,} unanswerable questions")
    return made


def make_negatives(
    examples: Sequence[Example], count: int, kinds: Sequence[str], seed: int
) -> list[Example]:
    """Up to `count`, taking the kinds in turn for as long as each lasts."""
    languages: dict[str | None, list[Example]] = {}
    for example in examples:
        languages.setdefault(example.language, []).append(example)
    generator = random.Random(seed)
    makers = {language: _Maker(members, generator) for language, members in languages.items()}
    answered = [example for example in examples if example.answers]

    def supply(kind: str) -> Iterator[Example]:
        candidates = generator.sample(answered, len(answered))
        return filter(None, (makers[e.language].make(e, kind) for e in candidates))

    made = islice(_in_turn(map(supply, dict.fromkeys(kinds))), count)
    examples = list(progress(made, "Making negatives", unit="questions", total=count))
    return sorted(examples, key=lambda example: (example.document, example.context))


def _in_turn(supplies: Iterable[Iterator[Example]]) -> Iterator[Example]:
    queue = list(supplies)
    while queue:
        if example := next(supply := queue.pop(0), None):
            queue.append(supply)
            yield example


def _plain(text: str) -> str:
    return text_key(unicodedata.normalize("NFKC", text))


class _Maker:
    """Makes negatives within one language, or the language alone would give them away."""

    def __init__(self, examples: list[Example], generator: random.Random) -> None:
        self._examples = examples
        self._generator = generator
        self._hosts = list({example.context: example for example in examples}.values())
        self._position = {host.context: index for index, host in enumerate(self._hosts)}
        self._asked = {(text_key(example.question), example.context) for example in examples}
        self._indexes: dict[int, Bm25] = {}

    def make(self, origin: Example, kind: str) -> Example | None:
        propose = self._move if kind in {"random", "similar"} else self._swap
        for question, host in islice(propose(origin, kind), _TRIES):
            if (key := (text_key(question), host.context)) not in self._asked:
                self._asked.add(key)
                sources = {
                    name: origin.meta[name]
                    for name in ("source", "source_id")
                    if name in origin.meta
                }
                meta = sources | {"synthetic": True, "kind": kind}
                id_ = f"{origin.id}-{kind}"
                return Example(id_, question, host.context, (), host.title, origin.language, meta)
        return None

    def _move(self, origin: Example, kind: str) -> Iterator[tuple[str, Example]]:
        if kind == "similar":
            hosts = self._similar(origin)
        else:
            hosts = self._generator.sample(self._hosts, min(_TRIES, len(self._hosts)))
        answers = [_plain(text).strip(".,;:!?।。 ") for text in origin.gold_texts]
        for host in hosts:
            context = _plain(host.context)
            if not any(answer in context for answer in answers):
                yield origin.question, host

    def _similar(self, origin: Example) -> list[Example]:
        first = self._position[origin.context] // _NEIGHBOURS * _NEIGHBOURS
        neighbours = self._hosts[first : first + _NEIGHBOURS]
        if first not in self._indexes:
            self._indexes[first] = Bm25(host.context for host in neighbours)
        scores = self._indexes[first].scores(origin.question)
        return [neighbours[i] for i in np.argsort(-scores, kind="stable")[:_TRIES] if scores[i]]

    def _swap(self, origin: Example, kind: str) -> Iterator[tuple[str, Example]]:
        question, context = origin.question, _plain(origin.context)
        pattern = _NAME if kind == "entity" else _NUMBER
        # Only what the passage mentions can matter to the answer.
        mentions = [match for match in pattern.finditer(question) if _plain(match[0]) in context]
        for _ in range(_TRIES if mentions else 0):
            old = self._generator.choice(mentions)
            new = self._generator.choice(self._names) if kind == "entity" else self._near(old[0])
            if not any(word in context for word in _plain(new).split()):
                yield question[: old.start()] + new + question[old.end() :], origin

    @cached_property
    def _names(self) -> list[str]:
        return [name for example in self._examples for name in _NAME.findall(example.question)]

    def _near(self, number: str) -> str:
        """Another number, in the same digits."""
        zero = ord(number[0]) - int(number[0])
        value = abs(
            int(number[:18]) + self._generator.choice([-1, 1]) * self._generator.randint(2, 25)
        )
        return "".join(chr(zero + int(digit)) for digit in str(value))
