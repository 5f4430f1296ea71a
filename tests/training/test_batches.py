from collections import Counter

import numpy as np
import pytest

from quoth.data import Example, Label, load
from quoth.engines.hub import find_model
from quoth.engines.tokenizer import Tokenizer
from quoth.spans.windows import Windower, WindowSettings
from quoth.training import TrainSettings
from quoth.training.batches import Batches
from quoth.training.features import Features, answer_tokens
from tests.puzzles import puzzles


def batches(folder, examples, size=1, **settings):
    windower = Windower(Tokenizer(folder), WindowSettings(length=48, overlap=16))
    return Batches(
        Features(examples, windower.tokenizer), windower, TrainSettings(**settings), size
    )


def labelled_ids(sample):
    return [list(sample.inputs.ids[start : end + 1]) for start, end in sample.labels]


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize(
    ("context", "text", "start"),
    [
        ("Rome fell", "Rome", 0),
        ("Rome fell", "fell", 5),
        ("北京 上海", "上海", 3),
        (" Oslo is", "Oslo", 1),
        ("Ann met Bo. Bo left.", "Bo", 12),
    ],
)
def test_a_label_decodes_to_its_answer(tiny, architecture, context, text, start):
    [sample] = batches(tiny(architecture), [Example("1", "Who?", context, (Label(text, start),))])[
        0
    ]
    [label] = np.array(sample.labels) - sample.inputs.context.start
    assert Tokenizer(tiny(architecture)).encode(context).characters(*label) == (
        start,
        start + len(text),
    )


@pytest.mark.real
@pytest.mark.parametrize(
    "model",
    [
        "google-bert/bert-base-multilingual-cased",
        "deepset/roberta-base-squad2",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_xquad_labels_are_the_fewest_tokens_that_cover_the_answer(shared, model):
    tokenizer = Tokenizer(find_model(model, with_weights=False))
    for language in ("en", "es", "hi", "zh", "th"):
        for example in load(shared / "xquad" / f"xquad.{language}.json"):
            tokens, [gold] = tokenizer.encode(example.context), example.answers
            [(first, last)] = answer_tokens(example, tokens)
            start, end = tokens.characters(first, last, whole_words=False)
            assert gold.text.strip(" \ufeff\u200b") in example.context[start:end]
            assert tokens.ends[first] > gold.start
            assert tokens.starts[last] < gold.end


def test_each_of_several_answers_is_trained_on(base):
    answers = (Label("river", 4), Label("river", 4), Label("town", 14))
    [sample] = batches(base, [Example("1", "What?", "the river and town", answers)])[0]
    assert labelled_ids(sample) == [list(Tokenizer(base).encode(w).ids) for w in ("river", "town")]


def test_answerless_windows_are_sampled_afresh_each_epoch(base):
    plan = batches(base, puzzles(60, unanswerable=0, length=150), answerless=0.1)
    epochs = [
        [plan[epoch * plan.per_epoch + n][0] for n in range(plan.per_epoch)] for epoch in (0, 1)
    ]
    empty = [
        {s.inputs.ids.tobytes() for s in samples if s.labels == [(0, 0)]} for samples in epochs
    ]
    assert 20 < len(empty[0]) == len(empty[1]) < 60
    assert empty[0] != empty[1]


def test_every_unanswerable_question_is_used(base):
    examples = puzzles(40, unanswerable=0.5)
    plan = batches(base, examples, answerless=0)
    kinds = Counter(plan[step][0].labels == [(0, 0)] for step in range(plan.per_epoch))
    assert kinds == Counter(example.is_unanswerable for example in examples)


def test_crops_and_cutout_spare_the_answer_and_the_question(base):
    examples, tokenizer = puzzles(1, unanswerable=0, length=150), Tokenizer(base)
    plan = batches(base, examples, crop=1, cutout=0.5, answerless=0)
    samples = [plan[step][0] for step in range(40)]
    gold = list(tokenizer.encode(examples[0].answers[0].text).ids)
    assert all(labelled_ids(sample) == [gold] for sample in samples)
    assert len({sample.labels[0] for sample in samples}) > 10
    masked = [np.flatnonzero(sample.inputs.ids == tokenizer.mask_id) for sample in samples]
    assert min(np.concatenate(masked)) >= samples[0].inputs.context.start
    assert np.array_equal(plan[7][0].inputs.ids, samples[7].inputs.ids)
