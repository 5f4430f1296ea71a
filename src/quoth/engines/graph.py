"""The encoder as an OpenVINO graph, built straight from its weights."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from quoth.engines.encoder import Affine, Encoder, Layer, Pointer
from quoth.engines.engine import Floats
from quoth.engines.runtime import Graph, Node, ops, ov

Linears = Callable[[Node, Sequence[Affine]], list[Node]]
"""Applies linear maps that share one input. Precisions differ only in this."""


def constant(values: ArrayLike, dtype: DTypeLike = np.float32) -> Node:
    return ops.constant(np.ascontiguousarray(values, dtype), shared_memory=True)


def add_bias(states: Node, bias: ArrayLike) -> Node:
    return ops.add(states, constant(np.reshape(bias, (1, 1, -1))))


def float_linears(states: Node, maps: Sequence[Affine]) -> list[Node]:
    return [
        add_bias(ops.matmul(states, constant(weight), False, True), bias) for weight, bias in maps
    ]


def pad(states: Floats, multiple: int) -> list[Floats]:
    """`[1, tokens, width]` padded to a round length, and the mask that hides the padding."""
    count = states.shape[1]
    padded = np.zeros((1, count + -count % multiple, states.shape[2]), np.float32)
    mask = np.full((1, 1, 1, padded.shape[1]), -1e9, np.float32)
    padded[:, :count], mask[..., :count] = states, 0
    return [padded, mask]


def build_graph(encoder: Encoder, linears: Linears = float_linears) -> Graph:
    """From embeddings `[1, tokens, width]` to logits, or to hidden states if there is no head.

    One sequence at a time fills a core, and no answer can depend on its batch. The graph's inputs
    are what `pad` returns, and for Splinter's head, the position of the [QUESTION].
    """
    states = embedded = ops.parameter([1, -1, encoder.width], np.float32)
    mask = ops.parameter([1, 1, 1, -1], np.float32)
    if encoder.input_norm:
        states = _normalize(states, encoder.input_norm, encoder.epsilon)
    if encoder.projection:
        [states] = float_linears(states, [encoder.projection])
    for layer in encoder.layers:
        states = _layer(states, mask, layer, encoder, linears)
    parameters = [embedded, mask]
    if isinstance(encoder.head, Affine):
        [states] = float_linears(states, [encoder.head])
    elif encoder.head:
        parameters.append(position := ops.parameter([1], np.int64))
        question = ops.gather(states, position, constant([1], np.int64))
        states = ops.concat([_point(states, question, own) for own in encoder.head], 2)
    return ov.Model([states], parameters)


def _point(states: Node, question: Node, pointer: Pointer) -> Node:
    def transform(states: Node, dense: Affine, norm: Affine) -> Node:
        return _normalize(_activate(float_linears(states, [dense])[0], "gelu"), norm, 1e-5)

    query = transform(question, pointer.query, pointer.query_norm)
    query = ops.matmul(query, constant(pointer.classifier), False, True)
    return ops.matmul(transform(states, pointer.key, pointer.key_norm), query, False, True)


def _layer(states: Node, mask: Node, layer: Layer, encoder: Encoder, linears: Linears) -> Node:
    def attend(states: Node) -> Node:
        projections = linears(states, [layer.query, layer.key, layer.value])
        return _attend(projections, mask, len(layer.query.bias), encoder.head_size)

    def expand(states: Node) -> Node:
        return _activate(linears(states, [layer.expand])[0], encoder.activation)

    for inner, output, norm in (
        (attend, layer.merge, layer.attention_norm),
        (expand, layer.contract, layer.output_norm),
    ):
        if output.weight.size:
            states = ops.add(linears(inner(states), [output])[0], states)
        else:  # pruned away whole
            states = add_bias(states, output.bias)
        states = _normalize(states, norm, encoder.epsilon)
    return states


def _attend(projections: list[Node], mask: Node, width: int, head_size: int) -> Node:
    # Spelt out, this fuses into one kernel with its transposes; the attention operator does not.
    def swap_tokens_and_heads(states: Node) -> Node:
        return ops.transpose(states, constant([0, 2, 1, 3], np.int64))

    split = constant([0, 0, width // head_size, head_size], np.int64)
    query, key, value = (swap_tokens_and_heads(ops.reshape(p, split, True)) for p in projections)
    scores = ops.multiply(ops.matmul(query, key, False, True), constant(head_size**-0.5))
    mixed = ops.matmul(ops.softmax(ops.add(scores, mask), 3), value, False, False)
    return ops.reshape(swap_tokens_and_heads(mixed), constant([0, 0, width], np.int64), True)


def _activate(states: Node, activation: str) -> Node:
    if activation == "relu":
        return ops.relu(states)
    return ops.gelu(states, "erf" if activation == "gelu" else "tanh")


def _normalize(states: Node, norm: Affine, epsilon: float) -> Node:
    standard = ops.mvn(states, constant([-1], np.int64), True, epsilon, "inside_sqrt")
    return add_bias(ops.multiply(standard, constant(norm.weight[None, None])), norm.bias)
