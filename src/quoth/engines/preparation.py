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
from quoth.engines.graph import Linears, build_graph, float_linears
from quoth.engines.probes import MAX_DISTANCE, Probes, distance, learnt_to_abstain, load_probes
from quoth.engines.quantization import int8_linears, observe, weight_limit
from quoth.engines.runtime import exact_target, has_bfloat16, open_graph, ov
from quoth.engines.speedups import Speedups
from quoth.engines.tokenizer import Tokenizer
from quoth.errors import ModelError
from quoth.files import digest, write_json
from quoth.progress import progress

# Raise this when the graph, the probes or the folder's layout change.
_FORMAT_VERSION = 5
_MANIFEST = "prepared.json"


def load_cpu_engine(
    checkpoint: Checkpoint, tokenizer: Tokenizer, options: EngineOptions
) -> CpuEngine:
    if options.precision == "bfloat16" and not has_bfloat16():
        raise ModelError("This CPU has no bfloat16 instructions. Leave the precision on 'auto'")
    preparation = _Preparation(checkpoint, tokenizer, options)
    folder = cached("prepared", preparation.key(), preparation.save)
    manifest = json.loads((folder / _MANIFEST).read_bytes())
    files = (_stage_files(folder, stage) for stage in range(len(preparation.cuts) + 1))
    return CpuEngine(
        [open_graph(compiled if compiled.exists() else graph) for graph, compiled in files],
        _mapped_embeddings(folder),
        precision=manifest["precision"],
        abstains=manifest["abstains"],
        threads=preparation.threads,
        skimmer=preparation.speedups.skimmer,
        question_id=preparation.question_id,
        folder=folder,
    )


def usable_threads(asked: int | None) -> int:
    from joblib import cpu_count  # knows about affinity and containers' quotas

    return int(min(asked or cpu_count(), cpu_count()))


def _stage_files(folder: Path, stage: int) -> tuple[Path, Path]:
    """A stage's graph, and that graph as compiled for this very CPU."""
    return folder / f"graph-{stage}.xml", folder / f"graph-{stage}-{exact_target()}.blob"


class _Preparation:
    def __init__(
        self, checkpoint: Checkpoint, tokenizer: Tokenizer, options: EngineOptions
    ) -> None:
        self._checkpoint = checkpoint
        self._tokenizer = tokenizer
        self._options = options
        self.threads = usable_threads(options.threads)
        self.speedups = Speedups.load(checkpoint.folder) if options.layer is None else Speedups()
        is_pointing = options.layer is None and checkpoint.config["model_type"] == "splinter"
        self.question_id = checkpoint.config.get("question_token_id", 104) if is_pointing else None
        self.cuts = self.speedups.skimmer.cuts if self.speedups.skimmer else ()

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
        engine, measured = self._choose(encoder, embeddings, probes)
        facts = {
            "format_version": _FORMAT_VERSION,
            "model": self._checkpoint.name,
            "precision": engine.precision,
            "divergence_from_float32": measured,
            "abstains": encoder.head is not None and learnt_to_abstain(engine, probes),
        }
        for stage, graph in enumerate(engine.stages):
            graph_file, compiled_file = _stage_files(folder, stage)
            try:
                ov.save_model(graph, graph_file, compress_to_fp16=False)
            except RuntimeError as error:
                raise OSError(0, "the graph could not be written") from error
            if engine.precision == "int8":  # compiling would take half the time to a first answer
                compiled_file.write_bytes(engine.export(stage))
        write_json(folder / _MANIFEST, facts)

    def _choose(
        self, encoder: Encoder, embeddings: Embeddings, probes: Probes
    ) -> tuple[CpuEngine, dict[str, float]]:
        """The precision asked for, or else the fastest whose answers stay close to float32's."""

        def engine_for(precision: str) -> CpuEngine:
            linears: Linears = float_linears
            if precision == "int8":
                samples = map(embeddings.embed, probes.calibration)
                linears = int8_linears(
                    self.speedups.channels or observe(encoder, samples, self.threads)
                )
            graphs = [build_graph(stage, linears) for stage in encoder.split(self.cuts)]
            return CpuEngine(
                graphs,
                embeddings,
                precision=precision,
                threads=self.threads,
                question_id=self.question_id,
            )

        def logits(engine: CpuEngine) -> list[Any]:
            label = f"Preparing the model: trying {engine.precision}"
            outputs = engine.run(probes.check)
            return list(progress(outputs, label, unit="questions", total=len(probes.check)))

        if (asked := self._options.precision) != "auto":
            return engine_for(asked), {}
        if self.speedups.channels and weight_limit() == 127:  # as `optimize` has checked it
            return engine_for("int8"), {}
        reference = logits(engine_for("float32"))
        measured = {}
        for precision in ["int8", "bfloat16"] if has_bfloat16() else ["int8"]:
            engine = engine_for(precision)
            measured[precision] = distance(reference, logits(engine), are_logits=bool(encoder.head))
            if measured[precision] <= MAX_DISTANCE:
                return engine, measured
        return engine_for("float32"), measured


def _mapped_embeddings(folder: Path) -> Embeddings:
    paths = (folder / f"{name}.npy" for name in Embeddings._fields)
    return Embeddings(*(np.asarray(np.load(path, mmap_mode="r")) for path in paths))
