"""One optimizer step: accumulation, mixed precision, several processes and SAM."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch

from quoth.engines.torch_engine import autocast
from quoth.errors import QuothError
from quoth.training.hardware import Hardware
from quoth.training.settings import TrainSettings

Loss = Callable[[Any, Sequence[Any]], torch.Tensor]
"""The summed loss of a model on some samples."""

_MAX_GRADIENT_NORM = 1.0
_MICRO_BATCH = {True: 8, False: 32}  # on a CPU, and elsewhere
_USUAL_LENGTH = 512  # longer samples go fewer at a time


class DivergedError(QuothError):
    """The loss or its gradient stopped being finite."""


class Optimizer:
    def __init__(
        self, model: Any, loss: Loss, settings: TrainSettings, hardware: Hardware, length: int = 0
    ) -> None:
        """`length` is the most tokens in a sample."""
        self.parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._trained = list(self.parameters.values())
        self._model = hardware.accelerator.prepare_model(model)
        hardware.accelerator.free_memory()  # or it would hold every stage's and trial's model
        self._loss = loss
        self._settings = settings
        self._hardware = hardware
        fitting = _MICRO_BATCH[hardware.is_cpu] * _USUAL_LENGTH // max(length, _USUAL_LENGTH)
        self._micro_batch_size = settings.micro_batch_size or max(1, fitting)
        self.precision = hardware.choose_precision(settings.precision)
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self._trained if p.ndim > 1]},
            {"params": [p for p in self._trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._adam = torch.optim.AdamW(
            groups, eps=settings.adam_epsilon, weight_decay=settings.weight_decay, fused=True
        )
        self._scaler = torch.amp.GradScaler(
            hardware.device.type, enabled=self.precision == "float16"
        )

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "scaler": self._scaler.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        self._scaler.load_state_dict(state["scaler"])

    def step(self, batch: Sequence[Any], learning_rate: float, seed: int) -> float:
        """Update on a whole batch, of which this process takes its part. Return the mean loss."""
        loss = self._accumulate(batch, seed)
        if self._settings.sam_rho:
            self._take_gradient_uphill(batch, seed)
        self._scaler.unscale_(self._adam)
        norm = torch.nn.utils.clip_grad_norm_(self._trained, _MAX_GRADIENT_NORM, foreach=True)
        # In float16 an overflowing gradient is routine: the scaler skips the step and adapts.
        if not loss.isfinite() or not (norm.isfinite() or self._scaler.is_enabled()):
            raise DivergedError("The loss is not finite. Lower the learning rate, or use float32")
        for group in self._adam.param_groups:
            group["lr"] = learning_rate
        self._scaler.step(self._adam)
        self._scaler.update()
        return float(loss)

    def _accumulate(self, batch: Sequence[Any], seed: int) -> torch.Tensor:
        """Leave the gradient of the whole batch's mean loss in every process."""
        hardware = self._hardware
        torch.manual_seed(seed * hardware.processes + hardware.rank)
        self._adam.zero_grad()
        own = batch[hardware.rank :: hardware.processes]
        size = self._micro_batch_size
        total = torch.zeros((), device=hardware.device)
        for start in range(0, len(own), size):
            is_last = start + size >= len(own)
            with nullcontext() if is_last else hardware.accelerator.no_sync(self._model):
                with autocast(hardware.device, self.precision):
                    loss = self._loss(self._model, own[start : start + size]) / len(batch)
                # Gradients are averaged over the processes, and these are parts of a sum.
                self._scaler.scale(loss * hardware.processes).backward()
            total += loss.detach()
        summed: torch.Tensor = hardware.accelerator.reduce(total, "sum")
        return summed

    def _take_gradient_uphill(self, batch: Sequence[Any], seed: int) -> None:
        """Sharpness-aware minimization: replace the gradient with the one found ρ further up it."""
        moved = [p for p in self._trained if p.grad is not None]
        norm = torch.nn.utils.get_total_norm([p.grad for p in moved])  # cancels float16's scale
        if not norm.isfinite() or not norm:
            return
        originals = [p.detach().clone() for p in moved]  # stepping back down would not be exact
        with torch.no_grad():
            for parameter in moved:
                parameter += parameter.grad * (self._settings.sam_rho / norm)
        self._accumulate(batch, seed)
        with torch.no_grad():
            for parameter, original in zip(moved, originals, strict=True):
                parameter.copy_(original)
