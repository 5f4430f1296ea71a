"""The BERT family as one encoder. Only this module knows Hugging Face's names for its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from quoth.engines.checkpoint import Checkpoint
from quoth.engines.engine import Floats, Inputs
from quoth.errors import ModelError

_FAMILIES = {"bert", "roberta", "xlm-roberta", "camembert", "distilbert", "electra", "splinter"}
_ACTIVATIONS = {
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "relu": "relu",
}
_PARTS = {  # ours: (BERT's, DistilBERT's)
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "merge": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "expand": ("intermediate.dense", "ffn.lin1"),
    "contract": ("output.dense", "ffn.lin2"),
    "output_norm": ("output.LayerNorm", "output_layer_norm"),
}


class Affine(NamedTuple):
    """A linear map, with `weight` as `[outputs, inputs]`, or a layer norm's gain and bias."""

    weight: Floats
    bias: Floats


@dataclass(frozen=True)
class Layer:
    query: Affine
    key: Affine
    value: Affine
    merge: Affine
    attention_norm: Affine
    expand: Affine
    contract: Affine
    output_norm: Affine


class Pointer(NamedTuple):
    """Half of Splinter's head. A token's logit is its key's product with the [QUESTION]'s query."""

    key: Affine
    key_norm: Affine
    query: Affine
    query_norm: Affine
    classifier: Floats


class Embeddings(NamedTuple):
    """Lookup tables. They stay out of the graph, so only the rows in use are ever in memory."""

    words: Floats
    positions: Floats
    types: Floats

    def embed(self, inputs: Inputs) -> Floats:
        """`[1, tokens, width]`, before the first layer norm."""
        types = np.minimum(inputs.types, len(self.types) - 1)
        total: Floats = self.words[inputs.ids] + self.types[types] + self.positions[: len(types)]
        return total[None]


@dataclass(frozen=True)
class Encoder:
    width: int
    """Of its input."""
    input_norm: Affine | None
    projection: Affine | None
    """ELECTRA's, from narrow embeddings to the width of the layers."""
    layers: list[Layer]
    head: Affine | list[Pointer] | None
    head_size: int
    activation: str
    epsilon: float

    def split(self, cuts: Sequence[int]) -> list[Encoder]:
        """Stages that, run one after another, are this encoder. `cuts` count layers."""
        stages = [replace(self, layers=self.layers[a:b]) for a, b in pairwise([0, *cuts, None])]
        width = len(self.layers[0].output_norm.bias) if cuts else self.width
        stages[1:] = [replace(s, width=width, input_norm=None, projection=None) for s in stages[1:]]
        return [*(replace(stage, head=None) for stage in stages[:-1]), stages[-1]]


def is_supported(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in _FAMILIES
        and _activation(config) in _ACTIVATIONS
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def layer_count(config: Mapping[str, Any]) -> int:
    return int(config.get("num_hidden_layers", config.get("n_layers", 12)))


def head_size(config: Mapping[str, Any]) -> int:
    heads = config.get("num_attention_heads", config.get("n_heads", 12))
    return int(config.get("hidden_size", config.get("dim", 768)) // heads)


def part_name(config: Mapping[str, Any], layer: int, part: str) -> str:
    """Hugging Face's name for a field of `Layer`, below the base model."""
    is_distilled = config["model_type"] == "distilbert"
    stack = "transformer" if is_distilled else "encoder"
    return f"{stack}.layer.{layer}.{_PARTS[part][is_distilled]}"


def _activation(config: Mapping[str, Any]) -> str:
    return str(config.get("hidden_act", config.get("activation", "gelu")))


class Weights:
    """A checkpoint's tensors, under names without the family's prefix or TensorFlow's spelling."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._tensors = checkpoint.tensors()
        self._names = {_plain_name(name): name for name in self._tensors}

    def embeddings(self) -> Embeddings:
        positions = self._tensor("embeddings.position_embeddings.weight")
        types = "embeddings.token_type_embeddings.weight"
        return Embeddings(
            self._tensor("embeddings.word_embeddings.weight"),
            positions[self._checkpoint.first_position :],
            self._tensor(types) if types in self._names else np.zeros_like(positions[:1]),
        )

    def encoder(self, depth: int | None) -> Encoder:
        """The whole reader, or with a `depth`, that many layers and no head."""
        config = self._checkpoint.config
        head = self._head() if depth is None else None
        has_projection = "embeddings_project.weight" in self._names
        input_norm = self._affine("embeddings.LayerNorm")
        return Encoder(
            width=len(input_norm.bias),
            input_norm=input_norm,
            projection=self._affine("embeddings_project") if has_projection else None,
            layers=[self._layer(index) for index in range(layer_count(config))[:depth]],
            head=head,
            head_size=head_size(config),
            activation=_ACTIVATIONS[_activation(config)],
            epsilon=config.get("layer_norm_eps", 1e-12),
        )

    def _head(self) -> Affine | list[Pointer]:
        if "qa_outputs.weight" in self._names:
            return self._affine("qa_outputs")
        if "splinter_qass.start_classifier.weight" not in self._names:
            raise self._checkpoint.lacks_head()
        return list(map(self._pointer, ("start", "end")))

    def _pointer(self, side: str) -> Pointer:
        key, key_norm, query, query_norm = (
            self._affine(f"splinter_qass.{role}{side}_transform.{part}")
            for role in ("", "query_")
            for part in ("dense", "LayerNorm")
        )
        classifier = self._tensor(f"splinter_qass.{side}_classifier.weight")
        return Pointer(key, key_norm, query, query_norm, classifier)

    def _layer(self, index: int) -> Layer:
        config = self._checkpoint.config
        parts = {part: self._affine(part_name(config, index, part)) for part in _PARTS}
        # Pruning zeroes the output weights of a head or a unit, and then it need not be computed.
        for output, sources, group in (
            ("merge", ("query", "key", "value"), head_size(config)),
            ("contract", ("expand",), 1),
        ):
            weight, bias = parts[output]
            is_used = weight.any(axis=0).reshape(-1, group).any(axis=1).repeat(group)
            if not is_used.all():
                parts[output] = Affine(weight[:, is_used], bias)
                parts |= {name: Affine(*(x[is_used] for x in parts[name])) for name in sources}
        return Layer(**parts)

    def _affine(self, name: str) -> Affine:
        return Affine(self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias"))

    def _tensor(self, name: str) -> Floats:
        if name not in self._names:
            raise ModelError(f"{self._checkpoint.name} lacks {name}. Download or save it again")
        return self._tensors[self._names[name]]


def _plain_name(name: str) -> str:
    family, _, rest = name.partition(".")
    name = rest if family in _FAMILIES else name
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")
