"""The time and memory that one task may use, and the resources that are available."""

import math
import os
import re
from dataclasses import dataclass, replace
from numbers import Real

import psutil

from benchmlml.errors import InputError
from benchmlml.execution.cgroups import get_cpu_quota, get_memory_headroom

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_MIN_MEMORY_BYTES = 2**20


@dataclass(frozen=True)
class Limits:
    """The limits of each task.

    Attributes
    ----------
    timeout : float or None
        Seconds; None for no limit.
    memory : int or None
        Bytes; None for the memory that is available when the run starts.
    """

    timeout: float | None = None
    memory: int | None = None

    def apply_overrides(self, timeout: object = None, memory: object = None) -> Limits:
        """Return these limits with the arguments that are not None.

        Parameters
        ----------
        timeout : float, optional
            A positive number of seconds.
        memory : int or str, optional
            A number of bytes, or a size with its unit, such as ``"4GB"``.

        Raises
        ------
        InputError
            If an argument is invalid.
        """
        limits = self
        if timeout is not None:
            seconds = float(timeout) if isinstance(timeout, Real) and not isinstance(timeout, bool) else 0
            if not 0 < seconds < math.inf:
                raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
            limits = replace(limits, timeout=seconds)
        if memory is not None:
            size = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([kmgt]?)(i?b)?", str(memory).strip().lower())
            if not size or not _MIN_MEMORY_BYTES <= float(size[1]) * _UNITS[size[2]] < math.inf:
                raise InputError(
                    f"memory must be a size with its unit, such as 500MB or 4GB, not {memory!r}."
                )
            limits = replace(limits, memory=int(float(size[1]) * _UNITS[size[2]]))
        return limits


def get_available_memory() -> int:
    """Return the bytes that are available on the machine, or within a container's or batch job's limit."""
    return int(min(psutil.virtual_memory().available, get_memory_headroom()))


def count_available_cores() -> int:
    """Return the number of tasks that can each have a full core, given the CPU affinity and quota."""
    return max(1, int(min(os.process_cpu_count() or 1, get_cpu_quota())))


def format_size(byte_count: float) -> str:
    """Return a size such as "500 MB" or "1.5 GB"."""
    return f"{byte_count / 2**30:.3g} GB" if byte_count >= 2**30 else f"{byte_count / 2**20:.0f} MB"
