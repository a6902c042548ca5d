"""Passes a dataset to the workers through files that they map read-only."""

import mmap
import pickle
from pathlib import Path

from benchmlml.data.dataset import Dataset


def write_mappable(data: Dataset, directory: Path) -> None:
    """Write `data` with each contiguous array in a file of its own."""
    directory.mkdir(exist_ok=True)
    buffers: list[pickle.PickleBuffer] = []
    (directory / "dataset").write_bytes(pickle.dumps(data, protocol=5, buffer_callback=buffers.append))
    for index, buffer in enumerate(buffers):
        (directory / f"{index:06}.buffer").write_bytes(buffer.raw())


def open_mapped(directory: Path) -> Dataset:
    """Return the dataset. Its arrays are read-only, and their memory is shared between workers."""
    buffers = [_map_file(path) for path in sorted(directory.glob("*.buffer"))]
    return pickle.loads((directory / "dataset").read_bytes(), buffers=buffers)


def _map_file(path: Path) -> mmap.mmap | bytes:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b""
