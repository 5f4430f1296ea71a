"""One system answering one list of questions. Those named peer-... run in .venv-peer."""

import json
import sys
import time

from harness import timed

system, model, path, batch_size = sys.argv[1:]
with open(path, encoding="utf-8") as file:
    pairs = [(row["question"], row["context"]) for row in map(json.loads, file)]
precision = {"dtype": "bfloat16"} if "bf16" in system else {}


def with_pipeline():
    if system.startswith("peer-"):
        from transformers import pipeline
    else:
        from quoth import pipeline
    options = {"model": model, "device": "cpu", "batch_size": int(batch_size)} | precision
    qa = pipeline("question-answering", **options)

    def answer(pairs):
        questions, contexts = map(list, zip(*pairs, strict=True))
        return qa(question=questions, context=contexts, handle_impossible_answer=True)

    return answer


def with_haystack():
    from haystack import Document
    from haystack_integrations.components.readers.transformers import TransformersExtractiveReader

    reader = TransformersExtractiveReader(model, top_k=1, max_batch_size=1, model_kwargs=precision)
    reader.warm_up()
    reader.model.qa_outputs.register_forward_hook(lambda *call: call[2].float())

    def answer(pairs):
        firsts = (reader.run(q, [Document(content=text)])["answers"][0] for q, text in pairs)
        return [{"answer": first.data or "", "score": first.score} for first in firsts]

    return answer


def with_stock_openvino():
    """NNCF's int8 at its best throughput. It decodes no answers, which flatters it a little."""
    import nncf
    import openvino
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(model)

    def encode(pair):
        return dict(tokenizer(*pair, truncation="only_second", max_length=384, return_tensors="pt"))

    network = transformers.AutoModelForQuestionAnswering.from_pretrained(model, torchscript=True)
    graph = openvino.convert_model(network, example_input=encode(pairs[0]))
    samples = nncf.Dataset(pairs[:33], encode)
    graph = nncf.quantize(graph, samples, model_type=nncf.ModelType.TRANSFORMER)
    compiled = openvino.compile_model(graph, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    queue = openvino.AsyncInferQueue(compiled)

    def answer(pairs):
        for pair in pairs:
            queue.start_async({name: tensor.numpy() for name, tensor in encode(pair).items()})
        queue.wait_all()

    return answer


def with_reader():
    from quoth import Reader

    reader = Reader(device="cpu")

    def answer(pairs):
        answers = (
            reader.ask_many(pairs) if system == "ask_many" else [reader.ask(*p) for p in pairs]
        )
        return [answer.text for answer in answers]

    return answer


loaders = {"pipeline": with_pipeline, "haystack": with_haystack, "openvino": with_stock_openvino}
answer = loaders.get(system.rpartition("-")[2], with_reader)()
if len(pairs) > 1:
    answer([("Is it warm?", "It is warm.")] * 2)
seconds, answers = timed(answer, pairs)
print(json.dumps({"rate": len(pairs) / seconds, "answers": answers, "finished": time.time()}))
