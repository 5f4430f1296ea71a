"""A reader's answers from its stored logits, so that benchmarks share one run of the model."""

from quoth import Reader
from quoth.reader.evidence import gather


def answers_of(reader, examples, exhaustive=False):
    model = (reader if isinstance(reader, Reader) else Reader(reader)).model_for([])
    return [model.conclude(*found) for found in gather(model, examples, exhaustive=exhaustive)]
