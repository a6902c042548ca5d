"""Squared Euclidean distances between rows, computed in blocks.

The distances come from ‖a‖² − 2⟨a, b⟩ + ‖b‖². Dense columns are multiplied by BLAS and the others by a
sparse product, however the input is stored. Pairs for which this form would cancel are summed directly,
so identical rows have distance exactly 0 and every distance is accurate to about 11 digits.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix, dense
from benchmlml.kit.compilation import compile_loop
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import compute_column_density, compute_squared_norms

CANCELLATION_RATIO = 1e-4
"""A distance below this fraction of a row's squared norm is summed directly."""

_MIN_BLAS_DENSITY = 0.04  # BLAS is faster for a column that is non-zero in this fraction of the row pairs.
_BLOCK_ENTRIES = 2**23
_SCAN_LENGTH = 256


class _CompressedMatrix(NamedTuple):
    """The three arrays of a CSR or CSC matrix. With unsigned indices, numba omits its wraparound test."""

    starts: Array
    indices: Array
    values: Array


class _PartitionedRows(NamedTuple):
    """Rows partitioned by column density. `dense_part` has two more columns: the squared norm, and 1."""

    dense_part: Array
    sparse_part: _CompressedMatrix


def distance_blocks(A: Matrix, B: Matrix | None = None) -> Iterator[tuple[slice, Array]]:
    """Yield the squared distances from consecutive blocks of the rows of `A` to the rows of `B`.

    Parameters
    ----------
    A : ndarray or CSR matrix of shape (n, d)
        The rows.
    B : ndarray or CSR matrix of shape (m, d), optional
        The other rows. Without it, a block has the distances to ``A[: rows.stop]`` only, which covers
        the lower triangle at half the cost.

    Yields
    ------
    rows : slice
        The rows of `A` in the block.
    block : ndarray of shape (rows.stop - rows.start, m) or (rows.stop - rows.start, rows.stop)
        The caller may overwrite it but not keep it, because the next block reuses its memory.

    Raises
    ------
    ValueError
        If a squared norm overflows.
    """
    density = compute_column_density(A)
    is_dense = density * (density if B is None else compute_column_density(B)) > _MIN_BLAS_DENSITY
    right, right_columns, centre = _partition_rows(A if B is None else B, is_dense)
    left = right if B is None else _partition_rows(A, is_dense, centre)[0]
    n, m = len(left.dense_part), len(right.dense_part)
    # Short blocks stay in the cache; tall blocks amortise BLAS's packing of many columns.
    height = max(1, min(int(np.clip(2 * len(centre), 32, 384)), _BLOCK_ENTRIES // m, n))
    buffer = np.empty(height * m)
    for start in range(0, n, height):
        rows = slice(start, min(start + height, n))
        factors = -2 * left.dense_part[rows]
        factors[:, -2], factors[:, -1] = 1, left.dense_part[rows, -2]
        width = rows.stop if B is None else m
        block = buffer[: len(factors) * width].reshape(-1, width)
        np.matmul(factors, right.dense_part[:width].T, out=block)
        _complete_block(block, start, left, right, right_columns)
        yield rows, block


def squared_distances(A: Matrix, B: Matrix | None = None) -> Array:
    """Compute the squared distances from each row of `A` to each row of `B`.

    Parameters
    ----------
    A : ndarray or CSR matrix of shape (n, d)
        The rows.
    B : ndarray or CSR matrix of shape (m, d), optional
        The other rows; by default `A`, and the result is then exactly symmetric.

    Returns
    -------
    ndarray of shape (n, m)
        The squared distances.

    Raises
    ------
    ValueError
        If a squared norm overflows.
    MemoryError
        If the result would exceed the available memory.
    """
    n, m = A.shape[0], (A if B is None else B).shape[0]
    require_memory(8 * n * m, f"the distances between {n:,} and {m:,} rows")
    distances = np.empty((n, m))
    for rows, block in distance_blocks(A, B):
        distances[rows, : block.shape[1]] = block
        if B is None:
            distances[: rows.start, rows] = block[:, : rows.start].T
            distances[rows, rows] = np.minimum(block[:, rows], block[:, rows].T)
    return distances


def check_squared_norm(largest_norm: float) -> None:
    """Reject rows whose distances would overflow.

    Parameters
    ----------
    largest_norm : float
        The largest squared norm of a row.

    Raises
    ------
    ValueError
        If `largest_norm` is NaN or at least 1e300.
    """
    if not largest_norm < 1e300:
        raise ValueError("The features are too large for their distances to be computed. Scale them first.")


def warm_up() -> None:
    """Compile the loops, or load them from numba's cache."""
    squared_distances(np.eye(2))


def _partition_rows(
    X: Matrix, is_dense: Array, centre: Array | None = None
) -> tuple[_PartitionedRows, _CompressedMatrix, Array]:
    """Return the partitioned rows, the sparse part as CSC, and the centre subtracted from the dense part."""
    values = dense(X if is_dense.all() else X[:, is_dense])
    if centre is None:
        # Centring a column of mostly zeros gains under one bit, and makes every pair of empty rows cancel.
        centre = values.mean(axis=0) * (compute_column_density(values) > 0.5)
    extended = np.empty((len(values), len(centre) + 2))
    extended[:, -2] = compute_squared_norms(np.subtract(values, centre, out=extended[:, :-2]))
    extended[:, -1] = 1
    if is_dense.all():
        # Constructing even an empty scipy matrix takes as long as a small neighbour search.
        by_row = by_column = _CompressedMatrix(
            np.zeros(len(values) + 1, np.uint64), np.zeros(0, np.uint32), np.zeros(0)
        )
    else:
        sparse_part = sparse.csr_array(X[:, ~is_dense], dtype=np.float64)
        sparse_part.sum_duplicates()
        extended[:, -2] += compute_squared_norms(sparse_part)
        by_row, by_column = _get_arrays(sparse_part), _get_arrays(sparse_part.tocsc())
    check_squared_norm(extended[:, -2].max())
    return _PartitionedRows(extended, by_row), by_column, centre


def _get_arrays(X: Matrix) -> _CompressedMatrix:
    return _CompressedMatrix(X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data)


@compile_loop()
def _complete_block(
    block: Array, start: int, left: _PartitionedRows, right: _PartitionedRows, columns: _CompressedMatrix
) -> None:
    """Add the products of the sparse columns to the block, then recompute the pairs that cancel."""
    width, rows = np.uint32(block.shape[1]), left.sparse_part
    for i in range(start, start + len(block)):
        distances = block[i - start]
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            column, factor = rows.indices[entry], -2 * rows.values[entry]
            for column_entry in range(columns.starts[column], columns.starts[column + 1]):
                if columns.indices[column_entry] >= width:
                    break
                distances[columns.indices[column_entry]] += factor * columns.values[column_entry]
        limit = CANCELLATION_RATIO * left.dense_part[i, -2]
        for scan_start in range(0, len(distances), _SCAN_LENGTH):
            segment, cancelled_count = distances[scan_start : scan_start + _SCAN_LENGTH], 0
            for j in range(len(segment)):  # Unlike the loop below, this one is vectorised.
                cancelled_count += segment[j] < limit
            for j in range(len(segment) if cancelled_count else 0):
                if segment[j] < limit:
                    segment[j] = _sum_squared_differences(left, i, right, scan_start + j)


@compile_loop()
def _sum_squared_differences(left: _PartitionedRows, i: int, right: _PartitionedRows, j: int) -> float:
    total = 0.0
    for column in range(left.dense_part.shape[1] - 2):
        total += (left.dense_part[i, column] - right.dense_part[j, column]) ** 2
    A, B = left.sparse_part, right.sparse_part
    a, a_stop = int(np.int64(A.starts[i])), int(np.int64(A.starts[i + 1]))
    b, b_stop = int(np.int64(B.starts[j])), int(np.int64(B.starts[j + 1]))
    while a < a_stop or b < b_stop:
        in_a = b == b_stop or (a < a_stop and A.indices[a] <= B.indices[b])
        in_b = a == a_stop or (b < b_stop and B.indices[b] <= A.indices[a])
        total += ((A.values[a] if in_a else 0.0) - (B.values[b] if in_b else 0.0)) ** 2
        a += in_a
        b += in_b
    return total
