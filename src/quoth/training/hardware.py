"""The device, precision and processes of a run."""

import ctypes
import os
import platform
from collections.abc import Callable
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, broadcast_object_list, gather_object

from quoth.engines.torch_engine import find_device, has_fast_bfloat16
from quoth.errors import InputError, QuothError


class Hardware:
    def __init__(self, device: str | None = None) -> None:
        has_accelerator = torch.accelerator.is_available() and device != "cpu"
        self.accelerator = Accelerator(
            cpu=not has_accelerator and "WORLD_SIZE" in os.environ,
            mixed_precision="no",  # the loop sees to it, since stages may differ
            device_placement=False,
            kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)],
        )
        self.rank: int = self.accelerator.process_index
        self.processes: int = self.accelerator.num_processes
        is_chosen = device is not None and self.processes == 1
        self.device = find_device(device) if is_chosen and device else self.accelerator.device
        self.is_cpu: bool = self.device.type == "cpu"
        if self.is_cpu:
            _keep_freed_memory()

    def choose_precision(self, asked: str) -> str:
        if asked == "float16" and self.is_cpu:
            raise InputError("float16 is for GPUs. Leave the precision on 'auto'")
        if asked != "auto":
            return asked
        if has_fast_bfloat16(self.device):
            return "bfloat16"
        return "float16" if self.device.type == "cuda" else "float32"

    def on_main[Result](self, action: Callable[[], Result]) -> Result:
        """Run in the first process only. Every process gets its result, or its error."""
        outcome: list[Any] = [None]
        if self.rank == 0:
            try:
                outcome = [action()]
            except (QuothError, OSError) as error:
                outcome = [error]
        [result] = broadcast_object_list(outcome)
        if isinstance(result, Exception):
            raise result
        return result  # type: ignore[no-any-return]

    def gather[Item](self, items: list[Item]) -> list[Item]:
        return list(gather_object(items))


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, which must then clear its pages again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
