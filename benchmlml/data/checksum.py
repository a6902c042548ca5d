"""The content hash of a dataset. Stored results refer to it, so its value must not change."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix

_BLOCK_CELL_COUNT = 2**18


def compute_checksum(
    X: Matrix, Y: Array, views: Sequence[int], optional_arrays: dict[str, Array | None], suffix: bytes
) -> str:
    """Return the SHA-256 hex digest of the arguments. Arrays that are None do not affect it."""
    digest = hashlib.sha256(repr((Y.shape, views)).encode())
    digest.update(np.packbits(Y.astype(bool)).data)
    for chunk in _iterate_feature_bytes(X):
        digest.update(chunk)
    for name, array in optional_arrays.items():
        if array is not None:
            digest.update(f"{name}:{array.dtype.kind}".encode())
            encoded = (
                array if array.dtype == bool else array.astype("<f8" if array.dtype.kind == "f" else "<i8")
            )
            digest.update(encoded.tobytes())
    digest.update(suffix)
    return digest.hexdigest()


def _iterate_feature_bytes(X: Matrix) -> Iterator[memoryview]:
    """Yield the indices and values of the non-zero cells, identically for dense and sparse storage."""
    row_count, column_count = X.shape
    step = _BLOCK_CELL_COUNT // min(max(column_count, 1), 2**10)
    for start in range(0, row_count, step):
        block = X[start : start + step]
        if sparse.issparse(block):
            row_starts = np.arange(block.shape[0], dtype=np.int64) * column_count
            indices, values = np.repeat(row_starts, np.diff(block.indptr)) + block.indices, block.data
        else:
            indices = np.flatnonzero(block != 0)
            values = block.ravel()[indices]
        if len(indices) < block.shape[0] * column_count:
            yield indices.astype("<i8", copy=False).data
        yield np.where(np.isnan(values), np.nan, values).astype("<f8", copy=False).data
