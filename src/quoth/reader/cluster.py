"""Answering on a Ray cluster, through Ray Data."""

import logging
import os
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from quoth.errors import InputError, ModelError, require_extra
from quoth.reader.answer import Answer
from quoth.reader.reader import Reader

_QUESTIONS_AT_ONCE = 50_000
_BATCH = 64
_CORES_PER_WORKER = 2


def stream_on_ray(
    reader: Reader,
    pairs: Iterable[tuple[str, str]],
    address: str,
    *,
    fingerprints: set[str],
    exhaustive: bool,
) -> Iterator[Answer]:
    """As `reader.stream`. Ray restarts a worker that dies, and gives its batch to it again."""
    require_extra("ray", "Answering on a cluster", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray.data

    is_ours = not ray.is_initialized()
    try:
        if is_ours:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot reach Ray at {address!r}: {error}. Or try --ray local") from error
    try:
        remaining, resources = iter(pairs), _resources(ray, reader)
        arguments = reader.arguments | {"threads": resources["num_cpus"]}, fingerprints, exhaustive
        while slab := list(islice(remaining, _QUESTIONS_AT_ONCE)):
            yield from _answer_slab(ray, slab, arguments, resources)
    finally:
        if is_ours:
            ray.shutdown()


def _resources(ray: Any, reader: Reader) -> dict[str, int]:
    largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
    cores = max(1, int(min(reader.arguments["threads"] or _CORES_PER_WORKER, largest)))
    wants_gpu = (reader.arguments["device"] or "cuda").startswith("cuda")
    return {"num_cpus": cores, "num_gpus": int(wants_gpu and "GPU" in ray.cluster_resources())}


def _answer_slab(
    ray: Any, slab: list[tuple[str, str]], arguments: tuple[Any, ...], resources: dict[str, int]
) -> Iterator[Answer]:
    # Pickled, a context that many questions share travels once, and any string survives.
    items = [{"item": pickle.dumps(slab[n : n + _BATCH])} for n in range(0, len(slab), _BATCH)]
    dataset = ray.data.from_items(items, override_num_blocks=len(items))
    dataset.context.execution_options.preserve_order = True
    dataset.context.enable_progress_bars = False
    pool = ray.data.ActorPoolStrategy(min_size=1, max_size=len(items))
    answered = dataset.map(_Worker, compute=pool, fn_constructor_args=arguments, **resources)
    for row in answered.iter_rows():
        if isinstance(result := pickle.loads(row["item"]), Exception):
            raise result
        yield from result


class _Worker:
    def __init__(self, arguments: dict[str, Any], fingerprints: set[str], exhaustive: bool) -> None:
        self._arguments = arguments
        self._fingerprints = fingerprints
        self._exhaustive = exhaustive
        self._reader: Reader | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            return {"item": pickle.dumps(self._answer(pickle.loads(row["item"])))}
        except (InputError, ModelError) as error:  # to be raised as it is, and not retried
            return {"item": pickle.dumps(error)}

    def _answer(self, pairs: list[tuple[str, str]]) -> list[Answer]:
        self._reader = self._reader or Reader(**self._arguments)
        for model in self._reader.describe(pairs):
            if model["fingerprint"] not in self._fingerprints:
                raise ModelError(f"A worker has another version of {model['model']}. Copy it again")
        return self._reader.ask_many(pairs, exhaustive=self._exhaustive)
