"""Preparing a checkpoint for this CPU: choose a precision by measurement, and cache the graph."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from quoth.caching import cached
from quoth.engines.checkpoint import Checkpoint
from quoth.engines.cpu import CpuEngine
from quoth.engines.encoder import Embeddings, Encoder, Weights
from quoth.engines.engine import EngineOptions
from quoth.engines.graph import build_graph
from quoth.engines.probes import Probes, cosine_distance, divergence, learnt_to_abstain, load_probes
from quoth.engines.quantization import build_int8_graph, observe, weight_limit
from quoth.engines.runtime import Graph, exact_target, has_bfloat16, ov
from quoth.engines.tokenizer import Tokenizer
from quoth.errors import ModelError
from quoth.files import digest, write_json
from quoth.progress import progress

# Raise this when the graph, the probes or the folder's layout change.
_FORMAT_VERSION = 3
_MAX_DIVERGENCE = 0.03
_MANIFEST = "prepared.json"


def load_cpu_engine(
    checkpoint: Checkpoint, tokenizer: Tokenizer, options: EngineOptions
) -> CpuEngine:
    from joblib import cpu_count  # knows about affinity and containers' quotas

    if options.precision == "bfloat16" and not has_bfloat16():
        raise ModelError("This CPU has no bfloat16 instructions. Leave the precision on 'auto'")
    threads = min(options.threads or cpu_count(), cpu_count())
    preparation = _Preparation(checkpoint, tokenizer, options, threads)
    folder = cached("prepared", preparation.key(), preparation.save)
    manifest = json.loads((folder / _MANIFEST).read_bytes())
    compiled = folder / f"{exact_target()}.blob"
    return CpuEngine(
        compiled if compiled.exists() else folder / "graph.xml",
        _mapped_embeddings(folder),
        precision=manifest["precision"],
        abstains=manifest["abstains"],
        threads=threads,
    )


class _Preparation:
    def __init__(
        self, checkpoint: Checkpoint, tokenizer: Tokenizer, options: EngineOptions, threads: int
    ) -> None:
        self._checkpoint = checkpoint
        self._tokenizer = tokenizer
        self._options = options
        self._threads = threads

    def key(self) -> str:
        """CPUs that compute alike share a key, so that an image built on one serves the others."""
        precision, layer = self._options.precision, self._options.layer
        cpu = None if precision == "float32" else (has_bfloat16(), weight_limit())
        return digest(_FORMAT_VERSION, self._checkpoint.fingerprint, precision, layer, cpu)

    def save(self, folder: Path) -> None:
        weights = Weights(self._checkpoint)
        encoder = weights.encoder(self._options.layer)
        for name, table in weights.embeddings()._asdict().items():
            np.save(folder / f"{name}.npy", table)
        embeddings = _mapped_embeddings(folder)
        if self._tokenizer.vocabulary_size > len(embeddings.words):
            raise ModelError(f"{self._checkpoint.name} has a tokenizer from another model")
        probes = load_probes(self._tokenizer, self._checkpoint.max_length)
        precision, graph, measured = self._choose(encoder, embeddings, probes)
        engine = CpuEngine(graph, embeddings, precision=precision, threads=self._threads)
        facts = {
            "format_version": _FORMAT_VERSION,
            "model": self._checkpoint.name,
            "precision": precision,
            "divergence_from_float32": measured,
            "abstains": encoder.head is not None and learnt_to_abstain(engine, probes),
        }
        try:
            ov.save_model(graph, folder / "graph.xml", compress_to_fp16=False)
        except RuntimeError as error:
            raise OSError(0, "the graph could not be written") from error
        if precision == "int8":  # compiling it would take half of the time to a first answer
            engine.save_compiled(folder / f"{exact_target()}.blob")
        write_json(folder / _MANIFEST, facts)

    def _choose(
        self, encoder: Encoder, embeddings: Embeddings, probes: Probes
    ) -> tuple[str, Graph, dict[str, float]]:
        """The precision asked for, or else the fastest whose answers stay close to float32's."""

        def graph_for(precision: str) -> Graph:
            if precision != "int8":
                return build_graph(encoder)
            samples = map(embeddings.embed, probes.calibration)
            return build_int8_graph(encoder, observe(encoder, samples, self._threads))

        def logits(graph: Graph, precision: str) -> list[Any]:
            engine = CpuEngine(graph, embeddings, precision=precision, threads=self._threads)
            outputs, label = engine.run(probes.check), f"Preparing the model: trying {precision}"
            return list(progress(outputs, label, unit="questions", total=len(probes.check)))

        if (asked := self._options.precision) != "auto":
            return asked, graph_for(asked), {}
        reference = logits(graph_for("float32"), "float32")
        distance = divergence if encoder.head else cosine_distance
        measured = {}
        for precision in ["int8", "bfloat16"] if has_bfloat16() else ["int8"]:
            graph = graph_for(precision)
            measured[precision] = distance(reference, logits(graph, precision))
            if measured[precision] <= _MAX_DIVERGENCE:
                return precision, graph, measured
        return "float32", graph_for("float32"), measured


def _mapped_embeddings(folder: Path) -> Embeddings:
    paths = (folder / f"{name}.npy" for name in Embeddings._fields)
    return Embeddings(*(np.asarray(np.load(path, mmap_mode="r")) for path in paths))
