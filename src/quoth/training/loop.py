"""The one training loop. It knows nothing of questions: a `Task` supplies batches and scores."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from quoth.errors import warn
from quoth.files import atomic
from quoth.progress import progress
from quoth.training.hardware import Hardware
from quoth.training.optimizer import Optimizer
from quoth.training.settings import TrainSettings

Scores = dict[str, float]
Log = Callable[[dict[str, Any]], None]

_SECONDS_BETWEEN_SAVES = 180
_STEPS_BETWEEN_LOGS = 10
_TIME_MARGIN = 0.92


class Task(Protocol):
    model: Any
    steps: int
    """How many steps to take when time is no object."""
    learning_rate: float
    length: int
    """The most tokens in a sample."""

    def batch(self, step: int) -> Sequence[Any]:
        """The same samples whenever it is asked, and in every process."""
        ...

    def tokens(self, step: int) -> int: ...

    def loss(self, model: Any, samples: Sequence[Any]) -> torch.Tensor: ...

    def validate(self) -> Scores:
        """Includes the score that `select_by` names."""
        ...


@dataclass
class Progress:
    """All that a resumed run needs besides tensors."""

    steps: int
    validations: int
    before: Scores
    step: int = 0
    best_step: int = 0
    best: Scores | None = None
    without_gain: int = 0


class Loop:
    """Trains `task.model` and leaves it with its best weights. `folder` holds the checkpoints."""

    def __init__(
        self, task: Task, settings: TrainSettings, hardware: Hardware, folder: Path, log: Log
    ) -> None:
        self._task = task
        self._settings = settings
        self._hardware = hardware
        self._folder = folder
        self._log = log
        self._optimizer = Optimizer(task.model, task.loss, settings, hardware, task.length)

    def run(self, started: float) -> Progress:
        """`started` is when the time limit began to count, by `time.monotonic`."""
        state = self._resume() or self._begin(started)
        points = {
            math.ceil(state.steps * (n + 1) / state.validations) for n in range(state.validations)
        }
        saved, losses = time.monotonic(), []
        with progress(None, "Training", unit="steps", total=state.steps, initial=state.step) as bar:
            while (
                state.step < state.steps and not 0 < self._settings.patience <= state.without_gain
            ):
                rate = self._learning_rate(state)
                losses.append(self._step(state.step, rate))
                state.step += 1
                bar.set_postfix(loss=f"{np.mean(losses):.3f}", refresh=False)
                bar.update()
                if state.step % _STEPS_BETWEEN_LOGS == 0 or state.step in points:
                    self._log({"step": state.step, "loss": np.mean(losses), "learning_rate": rate})
                    losses.clear()
                if state.step in points:
                    self._validate(state)
                is_due = time.monotonic() > saved + _SECONDS_BETWEEN_SAVES
                if self._hardware.on_main(lambda: is_due or state.step in points):  # noqa: B023
                    self._save(state)
                    saved = time.monotonic()
        self._set_weights(self._read(f"best-{state.best_step}.pt"))
        return state

    def _step(self, step: int, learning_rate: float) -> float:
        self._task.model.train()
        seed = self._settings.seed * 10**8 + step
        return self._optimizer.step(self._task.batch(step), learning_rate, seed)

    def _learning_rate(self, state: Progress) -> float:
        warmup = self._settings.warmup * state.steps
        rising, falling = (
            (state.step + 1) / (warmup + 1),
            (state.steps - state.step) / (state.steps - warmup + 1),
        )
        return self._task.learning_rate * min(rising, falling)

    def _begin(self, started: float) -> Progress:
        validation_started = time.monotonic()
        before = self._task.validate()
        validation_seconds = time.monotonic() - validation_started
        state = Progress(self._task.steps, self._settings.validations, before)
        if limit := self._settings.time_limit:
            step_seconds = self._time_a_step(limit)
            left = limit * _TIME_MARGIN - (time.monotonic() - started)
            if state.steps * step_seconds + (state.validations + 1) * validation_seconds > left:
                affordable = int(0.1 * left / validation_seconds)
                state.validations = max(1, min(state.validations, affordable))
                left -= state.validations * validation_seconds
                state.steps = max(1, min(state.steps, int(left / step_seconds)))
            state = self._hardware.on_main(lambda: state)
            if left < step_seconds:
                warn(f"{limit:g} seconds are too few to train in, so the run takes a single step")
        self._log(_validation_row(state, before))
        self._save(state)
        return state

    def _time_a_step(self, limit: float) -> float:
        """Try a few steps at a learning rate of 0, and scale them to a batch of average length."""
        untouched = self._optimizer.state_dict()
        self._step(0, 0.0)  # the first pays for allocations and kernels
        started, allowance = time.monotonic(), min(10, 0.02 * limit)
        for trials in range(1, 21):
            self._step(trials, 0.0)
            if self._hardware.on_main(lambda: time.monotonic() - started > allowance):
                break
        seconds = time.monotonic() - started
        self._optimizer.load_state_dict(untouched)
        tokens = [self._task.tokens(step) for step in range(1, 200)]
        return seconds * float(np.mean(tokens)) / sum(tokens[:trials])

    def _validate(self, state: Progress) -> None:
        scores = self._task.validate()
        self._log(_validation_row(state, scores))
        if state.best is None or _is_better(scores, state.best, self._settings.select_by):
            state.best, state.best_step, state.without_gain = scores, state.step, 0
            self._write(f"best-{state.step}.pt", self._weights())
        else:
            state.without_gain += 1

    def _save(self, state: Progress) -> None:
        """The last checkpoint names its best weights, so older ones go only once it is in place."""
        checkpoint: dict[str, Any] = {"progress": asdict(state)}
        if 0 < state.step < state.steps:
            checkpoint |= {"weights": self._weights(), "optimizer": self._optimizer.state_dict()}
        self._write("last.pt", checkpoint)
        if self._hardware.rank == 0:
            for path in self._folder.glob("best-*.pt"):
                if path.name != f"best-{state.best_step}.pt":
                    path.unlink()

    def _resume(self) -> Progress | None:
        if not (self._folder / "last.pt").exists():
            return None
        checkpoint = self._read("last.pt")
        if "weights" in checkpoint:
            self._set_weights(checkpoint["weights"])
            self._optimizer.load_state_dict(checkpoint["optimizer"])
        return Progress(**checkpoint["progress"])

    def _weights(self) -> dict[str, torch.Tensor]:
        return {name: p.detach() for name, p in self._optimizer.parameters.items()}

    def _set_weights(self, weights: dict[str, torch.Tensor]) -> None:
        for name, tensor in self._weights().items():
            tensor.copy_(weights[name])

    def _write(self, name: str, content: dict[str, Any]) -> None:
        def write() -> None:
            with atomic(self._folder / name) as draft, draft.open("wb") as file:
                torch.save(content, file)

        self._hardware.on_main(write)

    def _read(self, name: str) -> Any:
        return torch.load(self._folder / name, map_location="cpu", weights_only=True)


def _is_better(scores: Scores, best: Scores, name: str) -> bool:
    """A higher score; or a lower loss, with a score that is lower by no more than its noise."""
    if name == "loss":
        return scores["loss"] < best["loss"]
    is_close = scores[name] >= best[name] - best.get(f"{name}_error", 0)
    return scores[name] > best[name] or (is_close and scores["loss"] < best["loss"])


def _validation_row(state: Progress, scores: Scores) -> dict[str, Any]:
    number = state.step * state.validations // state.steps
    place = {"step": state.step, "steps": state.steps, "validation": number}
    return place | {f"validation_{name}": value for name, value in scores.items()}
