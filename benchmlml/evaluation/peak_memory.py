"""The peak memory of one fit in a process that runs many."""

import contextlib
import ctypes
import re
from pathlib import Path


class PeakMemory:
    """Measures how far the resident memory rises from now on. Only Linux can reset its high-water mark."""

    def __init__(self, input_bytes: int) -> None:
        self._input_bytes = input_bytes
        try:
            _release_freed_memory()
            Path("/proc/self/clear_refs").write_text("5")
            self._start: int | None = _read_high_water_mark()
        except OSError:
            self._start = None

    def get_megabytes(self) -> float | None:
        """Return the size of the input plus the rise, or None where it cannot be measured."""
        if self._start is None:
            return None
        return (self._input_bytes + max(_read_high_water_mark() - self._start, 0)) / 2**20


def _release_freed_memory() -> None:
    """glibc keeps what earlier fits freed, and reusing that would hide this fit's rise."""
    with contextlib.suppress(AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


def _read_high_water_mark() -> int:
    """Return the peak resident bytes, without the pages of libraries and other mapped files."""
    kilobytes = dict(re.findall(rb"(VmHWM|RssFile):\s*(\d+)", Path("/proc/self/status").read_bytes()))
    return 1024 * (int(kilobytes[b"VmHWM"]) - int(kilobytes.get(b"RssFile", 0)))
