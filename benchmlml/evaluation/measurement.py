"""Seeds and times a fit, and measures its peak memory."""

import contextlib
import random
import sys
import time
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from benchmlml.evaluation.peak_memory import PeakMemory
from benchmlml.kit import devices
from benchmlml.kit.validation import LabelledRows


class FitMeasurement:
    """The wall time of the last `measure` block, and the peak memory since its start."""

    def __init__(self, training: LabelledRows, seed: int, device: str | None) -> None:
        X = training.X
        parts = [X.data, X.indices, X.indptr] if sparse.issparse(X) else [X]
        self._input_bytes = sum(getattr(part, "nbytes", 0) for part in (*parts, training.Y))
        self._seed, self.device = seed, device
        self.seconds = 0.0

    @contextlib.contextmanager
    def measure(self) -> Iterator[None]:
        """Seed the global generators, and time the block until the device is idle."""
        seed_global_generators(self._seed)
        devices.reset_peak_memory(self.device)
        self.peak_memory = PeakMemory(self._input_bytes)
        start = read_clock(self.device)
        yield
        self.seconds = read_clock(self.device) - start


def read_clock(device: str | None) -> float:
    """Return `time.perf_counter()` once `device` has finished its queued work."""
    devices.synchronize_device(device)
    return time.perf_counter()


def seed_global_generators(seed: int) -> None:
    """Make code that draws from a global generator repeatable, whatever ran before it in this process."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        # Without an accelerator, manual_seed would queue a call and a formatted stack for each backend.
        (torch if torch.accelerator.is_available() else torch.default_generator).manual_seed(seed)
