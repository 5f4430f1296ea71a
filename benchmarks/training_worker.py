"""One trainer on one file of questions. Prints its windows per second; saves its model."""

import json
import sys
from pathlib import Path

import transformers
from harness import timed

from quoth.data import load
from quoth.engines.tokenizer import Tokenizer
from quoth.spans.windows import Windower, WindowSettings
from quoth.training.batches import labels_in
from quoth.training.features import answer_tokens

system, model_name, path, output = sys.argv[1:]
examples = load(path)
LEARNING_RATE, BATCH, WARMUP = 5e-5, 8, 0.1  # all three share these, so that F1 compares


def with_quoth():
    from quoth.training import train

    # The same windows as Trainer's. The time includes tokenizing, two validations and the saves.
    options = {"answerless": 1, "synthetic": 0, "validations": 1, "epochs": 1, "warmup": WARMUP}
    options |= {"learning_rate": LEARNING_RATE, "batch_size": BATCH, "validation": examples[:2]}
    seconds, result = timed(train, examples, output, model=model_name, **options)
    return result["runs"][0]["steps_taken"] * BATCH / seconds


def with_trainer(is_tuned):
    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_name)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(model_name)
    tokenizer.save_pretrained(output)
    model.config.save_pretrained(output)
    windower, rows = Windower(Tokenizer(Path(output)), WindowSettings()), []
    for example in examples:
        tokens = windower.tokenizer.encode(example.context)
        question = windower.encode_question(example.question)
        for first in windower.starts(question.ids, len(tokens)):
            window = windower.cut(question, tokens, first, first + windower.room(question.ids))
            start, end = labels_in(window.inputs, window.first, answer_tokens(example, tokens))[0]
            ids = window.inputs.ids.tolist()
            rows.append({"input_ids": ids, "start_positions": start, "end_positions": end})
    flags = {"bf16": True, "train_sampling_strategy": "group_by_length"} if is_tuned else {}
    padding = (
        {"pad_to_multiple_of": 8} if is_tuned else {"padding": "max_length", "max_length": 384}
    )
    arguments = transformers.TrainingArguments(
        output,
        num_train_epochs=1,
        per_device_train_batch_size=BATCH,
        learning_rate=LEARNING_RATE,
        warmup_steps=WARMUP,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
        **flags,
    )
    collator = transformers.DataCollatorWithPadding(tokenizer, **padding)
    trainer = transformers.Trainer(model, arguments, data_collator=collator, train_dataset=rows)
    seconds, _ = timed(trainer.train)
    model.save_pretrained(output)
    return len(rows) / seconds


print(json.dumps(with_quoth() if system == "quoth" else with_trainer(system == "tuned")))
