"""Checks that reject work which cannot fit in memory, before it is allocated."""

import os

import psutil

LIMIT_VARIABLE = "BENCHMLML_MEMORY_LIMIT"
"""The environment variable through which the harness passes a worker its limit, in bytes."""

_MIN_CHECKED_BYTES = 2**26


def require_memory(n_bytes: float, purpose: str) -> None:
    """Check that an allocation fits within the task's memory limit or, without one, the available memory.

    Parameters
    ----------
    n_bytes : float
        The size of the allocation.
    purpose : str
        A noun phrase that describes it, for the message.

    Raises
    ------
    MemoryError
        If it does not fit. The message gives the estimate and the limit.
    """
    if n_bytes < _MIN_CHECKED_BYTES:
        return
    if limit := os.environ.get(LIMIT_VARIABLE):
        available_bytes = int(limit) - get_private_memory(psutil.Process())
    else:
        available_bytes = psutil.virtual_memory().available
    if n_bytes > available_bytes:
        raise MemoryError(
            f"About {n_bytes / 2**30:,.2f} GB are needed for {purpose}, "
            f"but {max(available_bytes, 0) / 2**30:,.2f} GB are free."
        )


def get_private_memory(process: psutil.Process) -> int:
    """Return the resident memory of a process, excluding mapped files where the system reports them.

    Parameters
    ----------
    process : psutil.Process
        The process.

    Returns
    -------
    int
        The size in bytes.
    """
    usage = process.memory_info()
    return int(usage.rss - getattr(usage, "shared", 0))
