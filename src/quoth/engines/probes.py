"""Bundled questions, with which Quoth checks a model before it trusts it."""

import tomllib
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from quoth.engines.engine import Engine, Floats, Inputs
from quoth.engines.tokenizer import Tokenizer

MAX_DISTANCE = 0.03
"""How far a faster precision may stray from float32 on the probes."""
_PASSAGES = 10


class Probes(NamedTuple):
    calibration: list[Inputs]
    check: list[Inputs]
    """On other passages than `calibration`."""
    unrelated: list[Inputs]
    """Each question with another question's passage."""


def load_probes(tokenizer: Tokenizer, max_length: int) -> Probes:
    """Probes from the passages that this tokenizer reads most fluently: its own languages'."""
    passages = tomllib.loads((files(__package__) / "probes.toml").read_text("utf-8"))["passage"]

    def tokens_per_byte(text: str) -> float:
        ids = tokenizer.encode(text).ids
        return (len(ids) + 5 * int(np.sum(ids == tokenizer.unknown_id))) / len(text.encode())

    def pair(question: str, text: str) -> Inputs:
        question_ids = tokenizer.encode(question).ids[: max_length // 4]
        room = min(max_length, 256) - len(question_ids) - tokenizer.special_count
        return tokenizer.pair(question_ids, tokenizer.encode(text).ids[:room])

    chosen = sorted(passages, key=lambda passage: tokens_per_byte(passage["text"]))[:_PASSAGES]
    fitted, held_out = chosen[1::3], [p for index, p in enumerate(chosen) if index % 3 != 1]
    return Probes(
        calibration=[pair(question, p["text"]) for p in fitted for question in p["questions"]],
        check=[pair(question, p["text"]) for p in held_out for question in p["questions"]],
        unrelated=[pair(p["questions"][0], chosen[i - 1]["text"]) for i, p in enumerate(chosen)],
    )


def learnt_to_abstain(engine: Engine, probes: Probes) -> bool:
    """A model trained only on answerable questions almost never prefers the null position."""
    declined = [
        logits[inputs.null].sum() > logits[inputs.context].max(axis=0).sum()
        for inputs, logits in zip(probes.unrelated, engine.run(probes.unrelated), strict=True)
    ]
    return bool(np.mean(declined) >= 0.4)


def distance(first: list[Floats], second: list[Floats], *, are_logits: bool) -> float:
    return (divergence if are_logits else _cosine_distance)(first, second)


def _cosine_distance(first: list[Floats], second: list[Floats]) -> float:
    """How far apart two runs' hidden states point, on average."""
    one, other = np.concatenate(first), np.concatenate(second)
    lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    return float(1 - np.mean((one * other).sum(axis=1) / lengths))


def divergence(first: list[Floats], second: list[Floats]) -> float:
    """The mean share of start and end probability that two runs place differently."""

    def probabilities(logits: Floats) -> Floats:
        weights = np.exp(logits - logits.max(axis=0))
        return np.asarray(weights / weights.sum(axis=0))

    pairs = zip(map(probabilities, first), map(probabilities, second), strict=True)
    return float(np.mean([np.abs(one - other).sum() / 4 for one, other in pairs]))
