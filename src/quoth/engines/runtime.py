"""OpenVINO, imported without its telemetry."""

import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from quoth.files import digest

_CONVERTER = "openvino.tools.ovc"


def _import_openvino() -> Any:
    """Import it without its model converter, which reports usage and writes to the home folder."""
    if "openvino" in sys.modules:
        return sys.modules["openvino"]
    if cap := os.environ.get("ONEDNN_MAX_CPU_ISA"):
        os.environ.setdefault("OV_CPU_MAX_ISA", cap)  # graphs fail to compile if the two disagree
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        module: Any = import_module("openvino")
    finally:
        del sys.modules[_CONVERTER]

    def load_converter(name: str) -> Any:
        # The user's own program may still want it.
        if name == "convert_model":
            return import_module(_CONVERTER).convert_model
        raise AttributeError(f"module 'openvino' has no attribute {name!r}")

    module.__getattr__ = load_converter
    return module


ov = _import_openvino()
ops = ov.opset13
Node = Any
Graph = Any


@cache
def core() -> Any:
    return ov.Core()


def has_bfloat16() -> bool:
    return "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def open_graph(path: Path) -> Graph:
    """A saved graph (.xml), or one compiled for `exact_target()`. The file may then be deleted."""
    return core().read_model(path) if path.suffix == ".xml" else np.memmap(path, mode="r")


def compile_graph(graph: Graph, *, bfloat16: bool, threads: int, streams: int) -> Any:
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": streams,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,  # or every process would crowd onto the same cores
    }
    if isinstance(graph, np.memmap):
        return core().import_model(graph.tobytes(), "CPU", settings)
    return core().compile_model(graph, "CPU", settings)


def exact_target() -> str:
    """Names this OpenVINO release on this model of CPU: a compiled graph is valid nowhere else."""
    facts = [
        core().get_property("CPU", p) for p in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    instructions = np.show_config("dicts").get("SIMD Extensions"), os.environ.get("OV_CPU_MAX_ISA")
    return digest(ov.__version__, facts, instructions)
