"""From the user's files to a stage's training and validation examples."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

from quoth.corpus.provenance import labelled_examples, pair_keys
from quoth.corpus.splitting import partition_somehow
from quoth.corpus.synthesis import make_negatives
from quoth.data import Data, Example, as_dataset
from quoth.data.example import fingerprint
from quoth.errors import InputError, name_some, warn
from quoth.files import digest
from quoth.training.settings import TrainSettings

# Enough to tell checkpoints apart; more would only take time from training.
_MOST_VALIDATION = 2000
_SHORT_RUN_VALIDATION = 200
_FEWEST_VALIDATION = 50
_SECONDS_PER_VALIDATION_QUESTION = 8
_SYNTHETIC_KINDS = ("similar", "random", "entity", "number")


@dataclass(frozen=True)
class Material:
    sources: list[str]
    training: list[Example]
    validation: list[Example]
    is_held_out: bool = False
    """The validation is Quoth's choice, not the user's."""

    @cached_property
    def fingerprint(self) -> str:
        return digest(fingerprint(self.training), fingerprint(self.validation))

    def fit_to_steps(self, settings: TrainSettings) -> Material:
        """A short run on a large data set should not spend its time validating."""
        if not self.is_held_out or not settings.steps:
            return self
        most = max(_SHORT_RUN_VALIDATION, settings.steps)
        return replace(self, validation=_sample(self.validation, most, settings.seed))

    def describe(self) -> dict[str, Any]:
        def counts(examples: list[Example]) -> dict[str, int]:
            return {
                "questions": len(examples),
                "unanswerable": sum(example.is_unanswerable for example in examples),
                "synthetic": sum(bool(example.meta.get("synthetic")) for example in examples),
            }

        parts = {"training": counts(self.training), "validation": counts(self.validation)}
        return {"sources": self.sources, "fingerprint": self.fingerprint} | parts


def read_labelled(sources: Sequence[Data]) -> Material:
    """All the labelled examples, as training material that is not yet split."""
    datasets = list(map(as_dataset, sources))
    names = [PurePath(dataset.name).name for dataset in datasets]
    return Material(names, [e for dataset in datasets for e in labelled_examples(dataset)], [])


def make_ready(material: Material, validation: Data | None, settings: TrainSettings) -> Material:
    """Hold out validation documents if none are given, and add unanswerables if there are none."""
    training = material.training
    if validation is None:
        held_out, training = _hold_out(training, settings)
    else:
        held_out = read_labelled([validation]).training
    if lost := [example.id for example in training if example.lost and not example.answers]:
        warn(f"Left out {len(lost):,} questions with answers not in their text: {name_some(lost)}")
    training = [example for example in training if example.answers or not example.lost]
    if not any(example.answers for example in training):
        raise InputError("No training question has an answer in its text. See `quoth data check`")
    if settings.time_limit:
        most = max(_FEWEST_VALIDATION, int(settings.time_limit / _SECONDS_PER_VALIDATION_QUESTION))
        held_out = _sample(held_out, most, settings.seed)
    return replace(
        material,
        training=_with_unanswerables(training, settings),
        validation=_with_unanswerables(held_out, settings),
        is_held_out=validation is None,
    )


def _sample(examples: list[Example], most: int, seed: int) -> list[Example]:
    kept = random.Random(seed).sample(range(len(examples)), min(most, len(examples)))
    return [examples[index] for index in sorted(kept)]


def _hold_out(examples: list[Example], settings: TrainSettings) -> list[list[Example]]:
    shares = [min(settings.validation_share, _MOST_VALIDATION / len(examples))]
    return partition_somehow(examples, shares, seed=settings.seed)


def _with_unanswerables(examples: list[Example], settings: TrainSettings) -> list[Example]:
    if not settings.synthetic or any(example.is_unanswerable for example in examples):
        return examples
    count = max(1, round(len(examples) * settings.synthetic / (1 - settings.synthetic)))
    return examples + make_negatives(examples, count, _SYNTHETIC_KINDS, settings.seed)


def shared_contexts(training: Sequence[Example], validation: Sequence[Example]) -> list[str]:
    """The ids of validation questions whose context is also trained on."""
    seen = {context for context, _ in pair_keys(training)}
    keyed = zip(validation, pair_keys(validation), strict=True)
    if ids := [example.id for example, (context, _) in keyed if context in seen]:
        warn(
            f"{len(ids):,} validation questions have a context that is also trained on, so the "
            f"scores will flatter: {name_some(ids)}"
        )
    return ids
