"""Validates the device of a run, and assigns each GPU to one task at a time."""

import contextlib
import os
import queue
import re
import threading
from collections.abc import Iterator
from typing import NamedTuple

from benchmlml.errors import InputError, format_suggestion

_DEVICE_TYPES = ("cpu", "cuda", "mps", "xpu", "hpu", "mtia")
VISIBLE_GPUS_VARIABLE = "CUDA_VISIBLE_DEVICES"


def parse_device(device: object) -> str | None:
    """Validate the syntax of a device name, without importing torch.

    Parameters
    ----------
    device : str, torch.device or None

    Returns
    -------
    str or None
        The accelerator's name, or None for the CPU.

    Raises
    ------
    InputError
        If `device` is not a device type with an optional index.
    """
    if device is None:
        return None
    if not (match := re.fullmatch(rf"({'|'.join(_DEVICE_TYPES)})(:(0|[1-9][0-9]?))?", str(device))):
        raise InputError(
            f"device must be one of {', '.join(_DEVICE_TYPES)}, with an optional index as in 'cuda:0', "
            f"not {device!r}.{format_suggestion(str(device), _DEVICE_TYPES)}"
        )
    return None if match[1] == "cpu" else match[0]


def count_gpus() -> int:
    """Return the number of visible CUDA devices, without creating a CUDA context."""
    import torch

    return torch.cuda.device_count()


class DeviceSlot(NamedTuple):
    """One accelerator. `visible_gpu`, unless empty, is the worker's ``CUDA_VISIBLE_DEVICES``."""

    device: str
    visible_gpu: str = ""


class DeviceAllocator:
    """Lends each accelerator to one task at a time, so that runtimes do not depend on the number of jobs.

    The device "cuda" stands for all visible GPUs. Each worker sees only its own, so an estimator's `device`
    parameter is "cuda" on every one of them.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._free_slots: dict[str, queue.SimpleQueue[DeviceSlot]] = {}

    @staticmethod
    def list_slots(device: str) -> list[DeviceSlot]:
        """Return the accelerators on which the tasks for `device` can run."""
        if device != "cuda" or (gpu_count := count_gpus()) < 2:
            return [DeviceSlot(device)]
        visible_gpus = os.environ.get(VISIBLE_GPUS_VARIABLE)
        identifiers = visible_gpus.split(",") if visible_gpus else map(str, range(gpu_count))
        return [DeviceSlot(device, identifier.strip()) for identifier in identifiers][:gpu_count]

    @contextlib.contextmanager
    def acquire_slot(self, device: str | None) -> Iterator[DeviceSlot | None]:
        """Wait for a free accelerator and hold it within the block. Yield None for the device None."""
        if device is None:
            yield None
            return
        with self._lock:
            if device not in self._free_slots:
                slots = self.list_slots(device)
                self._free_slots[device] = queue.SimpleQueue()
                for slot in slots:
                    self._free_slots[device].put(slot)
        slot = self._free_slots[device].get()
        try:
            yield slot
        finally:
            self._free_slots[device].put(slot)
