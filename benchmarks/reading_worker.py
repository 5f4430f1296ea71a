"""One system answering one list of questions. The peer runs this in its own environment."""

import json
import sys
import time

from harness import timed

system, model, path, batch_size = sys.argv[1:]
with open(path, encoding="utf-8") as file:
    pairs = [(row["question"], row["context"]) for row in map(json.loads, file)]

if system.endswith("pipeline"):
    if system == "peer-pipeline":
        from transformers import pipeline
    else:
        from quoth import pipeline
    qa = pipeline("question-answering", model=model, device="cpu", batch_size=int(batch_size))

    def answer(pairs):
        questions, contexts = map(list, zip(*pairs, strict=True))
        return qa(question=questions, context=contexts, handle_impossible_answer=True)
else:
    from quoth import Reader

    reader = Reader(device="cpu")

    def answer(pairs):
        answers = (
            reader.ask_many(pairs) if system == "ask_many" else [reader.ask(*p) for p in pairs]
        )
        return [answer.text for answer in answers]


if len(pairs) > 1:
    answer([("Is it warm?", "It is warm.")] * 2)
seconds, answers = timed(answer, pairs)
print(json.dumps({"rate": len(pairs) / seconds, "answers": answers, "finished": time.time()}))
