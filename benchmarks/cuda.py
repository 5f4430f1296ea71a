"""The CUDA paths' speed, on a base-sized model with random weights, so nothing is downloaded."""

import random
import sys
import tempfile
from pathlib import Path

import torch
from harness import print_row, timed

sys.path.insert(0, str(Path(__file__).parents[1]))

from quoth import Reader
from quoth.data import Example, Label
from quoth.training import train
from tests.tiny import PASSAGES, save_model

BASE = {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}
generator = random.Random(0)
words = " ".join(passage["text"] for passage in PASSAGES[:10]).split()
contexts = [" ".join(generator.choices(words, k=generator.randint(30, 110))) for _ in range(8000)]
examples = [
    Example(str(n), "Who?", c, (Label(c[:3], 0),), language="en") for n, c in enumerate(contexts)
]

print(torch.cuda.get_device_name(), f"torch {torch.__version__}\n")
with tempfile.TemporaryDirectory() as scratch:
    model = save_model(
        "roberta", Path(scratch, "model"), num_hidden_layers=12, initializer_range=0.02, **BASE
    )
    for precision in ("float32", "bfloat16"):
        reader = Reader(model, device="cuda", precision=precision)
        seconds, _ = timed(reader.ask_many, [(e.question, e.context) for e in examples[:3000]])
        print_row(f"`ask_many`, {precision}, questions/s", 3000 / seconds)
    for precision in ("float32", "bfloat16", "float16"):
        options = {"steps": 250, "batch_size": 32, "validations": 1, "precision": precision}
        seconds, _ = timed(
            train,
            examples,
            Path(scratch, precision),
            model=model,
            validation=examples[:9],
            **options,
        )
        print_row(f"`train`, {precision}, windows/s with loading and saving", 250 * 32 / seconds)
