"""int8 that survives the activation outliers of RoBERTa and XLM-R.

A few channels and a few tokens are 50 to 100 times larger than the rest, so one scale per tensor
leaves most values a handful of levels. Here each token gets its own scale at run time, and each
channel's range is shared with the weights beforehand, as in SmoothQuant.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from quoth.engines.encoder import Affine, Encoder
from quoth.engines.engine import Floats
from quoth.engines.graph import Linears, add_bias, build_graph, constant, float_linears, pad
from quoth.engines.runtime import Node, compile_graph, has_bfloat16, ops, ov
from quoth.engines.speedups import Channels

_ACTIVATION_SHARE = 0.6
_TINY = 1e-6


def observe(encoder: Encoder, samples: Iterable[Floats], threads: int) -> list[Channels]:
    """Measure each group's input, in the order in which `build_graph` makes them."""
    taps: list[Node] = []

    def tapped_linears(states: Node, maps: Sequence[Affine]) -> list[Node]:
        tokens = constant([0, 1], np.int64)
        taps.extend([ops.reduce_max(ops.abs(states), tokens), ops.reduce_mean(states, tokens)])
        return float_linears(states, maps)

    inputs = build_graph(encoder, tapped_linears).get_parameters()[:2]
    run = compile_graph(ov.Model(taps, inputs), bfloat16=has_bfloat16(), threads=threads, streams=1)
    by_tap = list(zip(*(run(pad(sample, 1)).to_tuple() for sample in samples), strict=True))
    return [
        Channels(np.max(peaks, axis=0), np.mean(means, axis=0))
        for peaks, means in zip(by_tap[::2], by_tap[1::2], strict=True)
    ]


def int8_linears(observed: Iterable[Channels]) -> Linears:
    """Good for one encoder, whole or in stages."""
    remaining = iter(observed)
    limit = weight_limit()
    return lambda states, maps: _int8_linears(states, maps, next(remaining), limit)


@cache
def weight_limit() -> int:
    """127, or 63 on a CPU that sums pairs of int8 products in 16 bits, where they overflow."""
    width = 64
    ones = np.ones(width, np.float32)
    source = ops.parameter([1, -1, width], np.float32)
    summing = Affine(np.outer(ones, ones), 0 * ones)
    graph = ov.Model(_int8_linears(source, [summing], Channels(ones, ones), 127), [source])
    total = compile_graph(graph, bfloat16=False, threads=1, streams=1)([summing.weight[None]])[0]
    return 127 if np.allclose(total, width, rtol=0.02) else 63


def _int8_linears(states: Node, maps: Sequence[Affine], seen: Channels, limit: int) -> list[Node]:
    weight_peak = np.max([np.abs(weight).max(axis=0) for weight, _ in maps], axis=0) + _TINY
    # A channel that was quiet on the samples may be loud on other text: do not amplify it.
    peak = np.maximum(seen.peak, np.median(seen.peak)) + _TINY
    smoothing = peak**_ACTIVATION_SHARE / weight_peak ** (1 - _ACTIVATION_SHARE)

    smooth = ops.multiply(states, constant(1 / smoothing[None, None]))
    token_peak = ops.reduce_max(ops.abs(smooth), constant([-1], np.int64), True)
    token_scale = ops.maximum(token_peak, constant(_TINY))
    bounds = [constant(bound) for bound in (-128 / 127, 1, -128 / 127, 1)]
    unit = ops.divide(smooth, token_scale)
    # Without VNNI, OpenVINO's int8 convolutions are twice as fast as its matrix products.
    as_image = limit < 127
    quantized = ops.fake_quantize(_to_image(unit) if as_image else unit, *bounds, 256)

    outputs = []
    for weight, bias in maps:
        scaled = weight * smoothing
        step = np.abs(scaled).max(axis=1, keepdims=True) / limit + _TINY**2
        levels = np.round(scaled / step)
        rounding_drift = (scaled - levels * step) @ (seen.mean / smoothing)
        if as_image:
            levels, step = levels[..., None, None], step[..., None, None]
        stored = ops.multiply(ops.convert(constant(levels, np.int8), np.float32), constant(step))
        product = (
            _convolve(quantized, stored) if as_image else ops.matmul(quantized, stored, False, True)
        )
        outputs.append(add_bias(ops.multiply(product, token_scale), bias + rounding_drift))
    return outputs


def _to_image(states: Node) -> Node:
    """`[1, tokens, channels]` as `[1, channels, 1, tokens]`."""
    row = ops.unsqueeze(states, constant([1], np.int64))
    return ops.transpose(row, constant([0, 3, 1, 2], np.int64))


def _convolve(image: Node, kernel: Node) -> Node:
    output = ops.convolution(image, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    row = ops.transpose(output, constant([0, 2, 3, 1], np.int64))
    return ops.squeeze(row, constant([1], np.int64))
