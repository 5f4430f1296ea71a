"""`run`: a recipe's jobs, one after another. Each has a folder named by a hash of its inputs."""

import platform
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from quoth.errors import QuothError
from quoth.files import StrPath, digest, digest_tree, exclusive, read_json, write_json
from quoth.reader.folders import check_vacant
from quoth.recipes.actions import ACTIONS
from quoth.recipes.inputs import Reference, as_argument
from quoth.recipes.recipe import Job, Recipe, load_recipe
from quoth.recipes.reporting import EXPERIMENT, FORMAT_VERSION, report
from quoth.version import __version__

Record = dict[str, Any]
_RESULT = "result.json"


class _GoneError(Exception):
    """A job's input was skipped or dropped."""


class _Experiment:
    def __init__(self, recipe: Recipe, output: Path) -> None:
        self.records: dict[int, Record] = {}
        self._recipe = recipe
        self._output = output
        self._hash = cache(digest_tree)

    def walk(self) -> Iterator[tuple[Job, Record]]:
        """Each job with its record. The caller may finish it before the next is looked at."""
        for jobs in self._recipe.steps.values():
            for job in jobs:
                self.records[id(job)] = self._look_at(job)
                yield job, self.records[id(job)]
            scored = [r for job in jobs if (r := self.records[id(job)])["status"] == "finished"]
            if scored and (count := jobs[0].controls.drop_weakest):
                scored.sort(key=lambda record: -record["result"]["f1"])
                for record in scored[max(1, len(scored) - count) :]:
                    record["status"] = "dropped"

    def carry_out(self, job: Job, record: Record) -> None:
        action, output = ACTIONS[job.controls.do], self._output / record["output"]
        if output.is_dir() and not action.resumes:  # made whole, but never recorded
            shutil.rmtree(output)
        output.parent.mkdir(parents=True, exist_ok=True)
        resolved = self._resolve(job, job.arguments, as_hash=False)
        arguments = {key: as_argument(key, value) for key, value in resolved.items()}
        started = time.monotonic()
        result = action.run(output=output, **arguments)
        versions = {name: version(name) for name in ("quoth", "torch", "transformers", "openvino")}
        facts = {"seconds": time.monotonic() - started, "result": result}
        facts["versions"] = versions | {"python": platform.python_version()}
        write_json(output.parent / _RESULT, facts)
        record |= facts | {"status": "finished"}

    def _look_at(self, job: Job) -> Record:
        controls = job.controls
        record = {"step": job.step, "cell": job.cell, "name": job.name, "action": controls.do}
        record |= {"published": controls.published}
        try:
            inputs = self._resolve(job, job.arguments, as_hash=True)
        except _GoneError:
            return record | {"status": "skipped"}
        if job.context_files:
            inputs["context_files"] = digest(list(map(self._hash, job.context_files)))
        product = controls.file or ACTIONS[controls.do].product
        key = digest(__version__, controls.do, inputs, product)[:16]
        # By hash alone, so that a renamed step, or the same work under two names, is not redone.
        folder = Path("steps", f"{controls.do}-{key}")
        record |= {"status": "to do", "inputs": inputs, "output": str(folder / product)}
        if (self._output / folder / _RESULT).exists():
            record |= read_json(self._output / folder / _RESULT) | {"status": "finished"}
        return record

    def _resolve(self, job: Job, value: Any, *, as_hash: bool) -> Any:
        if isinstance(value, dict):
            return {key: self._resolve(job, item, as_hash=as_hash) for key, item in value.items()}
        if isinstance(value, Path):
            return f"{value.name}#{self._hash(value)}" if as_hash else value
        if not isinstance(value, list) and not Reference.parse(value):
            return value
        found: list[Any] = []
        for item in value if isinstance(value, list) else [value]:
            if reference := Reference.parse(item):
                found += self._follow(job, reference, as_hash)
            else:
                found.append(self._resolve(job, item, as_hash=as_hash))
        if value and not found:
            raise _GoneError
        return found if isinstance(value, list) else found[0]

    def _follow(self, job: Job, reference: Reference, as_hash: bool) -> Iterator[Any]:
        for record in (self.records[id(source)] for source in job.sources[reference]):
            if record["status"] in {"skipped", "dropped"}:
                continue
            path = Path(record["output"], reference.file or "")
            if as_hash:
                yield f"{path.as_posix()}:{reference.result or ''}"
            elif not reference.result:
                yield self._output / path
            elif reference.result in record["result"]:
                yield record["result"][reference.result]
            else:
                raise QuothError(f"{reference.step} has no result named {reference.result!r}")


def plan(
    recipe: StrPath,
    output: StrPath,
    *,
    profile: str | None = None,
    variables: Mapping[str, Any] | None = None,
) -> list[Record]:
    """Check a recipe, and return its jobs in order, each "finished", "to do" or "skipped"."""
    experiment = _Experiment(load_recipe(Path(recipe), profile, variables or {}), Path(output))
    return [record for _, record in experiment.walk()]


def run(
    recipe: StrPath,
    output: StrPath,
    *,
    profile: str | None = None,
    variables: Mapping[str, Any] | None = None,
) -> list[Record]:
    """Do the jobs of a recipe that `output` lacks, write its report, and return them all."""
    loaded, output = load_recipe(Path(recipe), profile, variables or {}), Path(output).resolve()
    experiment = _Experiment(loaded, output)

    def save() -> None:
        heading = {"format_version": FORMAT_VERSION, "title": loaded.title, "profile": profile}
        write_json(output / EXPERIMENT, heading | {"jobs": list(experiment.records.values())})

    with exclusive(output):
        if not (output / EXPERIMENT).exists():
            check_vacant(output)
            save()
        try:
            for job, record in experiment.walk():
                print(f"{job.name}: {record['status']}", file=sys.stderr)
                if record["status"] == "to do":
                    try:
                        experiment.carry_out(job, record)
                    except (QuothError, OSError) as error:
                        record |= {"status": "failed", "error": str(error)}
                        raise QuothError(f"Step {job.name}: {error}") from error
                _link(output, job, record)
                save()
        finally:
            save()
            report(output)
    return list(experiment.records.values())


def _link(output: Path, job: Job, record: Record) -> None:
    """A name for each job's output that stays the same when its hash changes."""
    if "output" in record:
        labels = [str(label).replace("/", "_") for label in job.cell.values()]
        link = output / "latest" / ("-".join([job.step, *labels]) + Path(record["output"]).suffix)
        with suppress(OSError):  # not every file system has links
            link.parent.mkdir(exist_ok=True)
            if link.is_symlink():
                link.unlink()
            link.symlink_to(Path("..", record["output"]))
