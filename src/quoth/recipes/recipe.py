"""A recipe file, checked whole and laid out as jobs: one for each step and cell of its grid."""

import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from quoth.errors import InputError
from quoth.files import MEGABYTE, read_text
from quoth.recipes.actions import ACTIONS
from quoth.recipes.inputs import INPUT_KEYS, Reference, context_files, find_references, locate
from quoth.training import TrainSettings

_VARIABLE = re.compile(r"\$(?:\$|\{([\w.]+)\}|(\w+(?:\.[A-Za-z_]\w*)?))")
_MOST_JOBS = 10_000
_DEEPEST = 30


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    title: str = "Experiment"
    seed: int = 0
    variables: dict[str, Any] = {}
    profiles: dict[str, dict[str, Any]] = {}
    steps: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], dict[str, Any]] = Field(min_length=1)


class Controls(BaseModel):
    """The keys that any step may have. The rest go to its action."""

    model_config = ConfigDict(extra="allow", strict=True)
    do: str
    over: list[str] = []
    skip: bool = False
    drop_weakest: int = Field(0, ge=0)
    published: dict[str, float] = {}
    file: str | None = Field(None, pattern=r"^\w[\w.-]*$")
    extra: dict[str, Any] = Field({}, alias="with")


@dataclass
class Job:
    step: str
    cell: dict[str, Any]
    """The label of each grid variable's value."""
    controls: Controls
    arguments: dict[str, Any]
    context_files: list[Path]
    sources: dict[Reference, list[Job]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        labels = ", ".join(f"{axis}={label}" for axis, label in self.cell.items())
        return f"{self.step} [{labels}]" if labels else self.step


@dataclass
class Recipe:
    title: str
    steps: dict[str, list[Job]]
    """Each after those that it needs."""


def load_recipe(path: Path, profile: str | None, changes: Mapping[str, Any]) -> Recipe:
    try:
        content = _File.model_validate(tomllib.loads(read_text(path, MEGABYTE)))
    except (ValueError, RecursionError) as error:
        raise (
            error if isinstance(error, InputError) else InputError(f"{path}: {_explain(error)}")
        ) from None
    if profile is not None and profile not in content.profiles:
        raise InputError(f"{path} has no profile {profile!r}{_suggest(profile, content.profiles)}")
    given = content.profiles.get(profile or "", {}) | dict(changes)
    known = {"seed": content.seed} | content.variables
    if unknown := sorted(given.keys() - known.keys()):
        raise InputError(f"{path} has no variable {unknown[0]!r}{_suggest(unknown[0], known)}")
    steps = {}
    for name, keys in content.steps.items():
        try:
            steps[name] = list(_jobs(name, keys, known | given, path.parent))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, step {name}: {_explain(error)}") from None
    return Recipe(content.title, _link(steps))


def _explain(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
    return str(error)


def _suggest(name: str, known: Mapping[str, Any]) -> str:
    close = get_close_matches(name, list(known), 1)
    return f". Is it {close[0]!r}?" if close else f". There are: {', '.join(known) or 'none'}"


def _fill(value: Any, variables: Mapping[str, Any], depth: int = 0) -> Any:
    """`value` with its variables replaced. One that stands alone keeps its type."""
    if depth > _DEEPEST:
        raise InputError("a variable refers to itself")

    def look_up(match: re.Match[str]) -> Any:
        found: Any = variables
        for name in (match[1] or match[2] or "").split("."):
            if not isinstance(found, Mapping) or (name and name not in found):
                raise InputError(f"{match[0]} is not a variable")
            found = _fill(found[name], variables, depth + 1) if name else "$"
        return found

    if isinstance(value, dict):
        return {key: _fill(item, variables, depth) for key, item in value.items()}
    if isinstance(value, list):
        items = [_fill(item, variables, depth) for item in value]
        return [own for item in items for own in (item if isinstance(item, list) else [item])]
    if not isinstance(value, str):
        return value
    whole = _VARIABLE.fullmatch(value)
    return look_up(whole) if whole else _VARIABLE.sub(lambda match: str(look_up(match)), value)


def _jobs(
    step: str, keys: dict[str, Any], variables: dict[str, Any], folder: Path
) -> Iterator[Job]:
    axes = TypeAdapter(list[str]).validate_python(keys.get("over", []))
    grid = [_fill([f"${{{axis}}}"], variables) for axis in axes]
    if math.prod(map(len, grid)) > _MOST_JOBS:
        raise InputError(f"its grid is over the limit of {_MOST_JOBS:,} cells")
    for values in product(*grid):
        own = variables | dict(zip(axes, values, strict=True))
        controls = Controls.model_validate(_fill(keys, own))
        if controls.do not in ACTIONS:
            raise InputError(f"there is no action {controls.do!r}{_suggest(controls.do, ACTIONS)}")
        arguments = (controls.model_extra or {}) | controls.extra
        if "seed" in ACTIONS[controls.do].keys:
            arguments = {"seed": own["seed"]} | arguments
        labels = (value.get("name", "") if isinstance(value, dict) else value for value in values)
        if not controls.skip:
            checked = _check(controls, arguments, folder)
            files = [path for item in checked.items() for path in context_files(*item)]
            yield Job(step, dict(zip(axes, labels, strict=True)), controls, checked, files)


def _check(controls: Controls, arguments: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The arguments, with their paths made absolute."""
    action, checked = ACTIONS[controls.do], {}
    if absent := [key for key in action.required if key not in arguments]:
        raise InputError(f"{controls.do} needs the key {absent[0]!r}")
    if controls.drop_weakest and controls.do not in {"train", "tune", "evaluate"}:
        raise InputError(f"{controls.do} gives no F1 by which to drop the weakest")
    for key, value in arguments.items():
        if key not in action.keys:
            raise InputError(f"{controls.do} has no key {key!r}{_suggest(key, action.keys)}")
        checked[key] = locate(key, value, folder) if key in INPUT_KEYS else value
        if key not in INPUT_KEYS and not find_references(value):
            try:
                TypeAdapter(action.keys[key]).validate_python(value, strict=True)
            except ValidationError as error:
                raise InputError(f"{key}: {_explain(error)}") from None
    if TrainSettings in action.also:
        plain = (
            key
            for key in arguments.keys() & vars(TrainSettings())
            if not find_references(arguments[key])
        )
        TrainSettings().updated({key: arguments[key] for key in plain})
    return checked


def _link(steps: dict[str, list[Job]]) -> dict[str, list[Job]]:
    """A reference means those of a step's jobs that agree with this one where their grids meet."""
    needs: dict[str, set[str]] = {name: set() for name in steps}
    for job in (job for jobs in steps.values() for job in jobs):
        for key, value in job.arguments.items():
            for reference in find_references(value):
                if reference.step not in steps:
                    known = _suggest(reference.step, steps)
                    raise InputError(f"Step {job.step}: there is no step {reference.step!r}{known}")
                needs[job.step].add(reference.step)
                job.sources[reference] = found = [
                    other
                    for other in steps[reference.step]
                    if all(job.cell.get(axis, label) == label for axis, label in other.cell.items())
                ]
                if len(found) > 1 and not isinstance(value, list):
                    raise InputError(
                        f"Step {job.step}: {key} takes one thing, and {reference.step} makes "
                        f"{len(found)}. Add its grid to `over`, or put the reference in a list"
                    )
    try:
        return {name: steps[name] for name in TopologicalSorter(needs).static_order()}
    except CycleError as error:
        raise InputError(
            f"Steps need each other in a cycle: {' -> '.join(error.args[1])}"
        ) from None
