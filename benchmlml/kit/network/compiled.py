"""The CPU's inner loops: Adam, and the first layer on sparse columns.

A wide first layer is bound by memory bandwidth. The gradient of a sparse column's weights is therefore
never stored: its Adam step reads it from the first-level cache.
"""

import numpy as np

from benchmlml.kit.arrays import Array
from benchmlml.kit.compilation import compile_loop

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8

_compile = compile_loop(error_model="numpy", fastmath={"contract"})


@_compile
def apply_adam_step(weights: Array, mean: Array, square: Array, gradient: Array, settings: Array) -> None:
    """Update three vectors in place. `settings`: rate/(1 − β₁ᵗ), 1/√(1 − β₂ᵗ) and the weight decay."""
    rate, correction, decay = settings[0], settings[1], settings[2]
    for i in range(len(weights)):
        g = gradient[i] + decay * weights[i]
        m = np.float32(BETA1) * mean[i] + np.float32(1 - BETA1) * g
        v = np.float32(BETA2) * square[i] + np.float32(1 - BETA2) * g * g
        mean[i], square[i] = m, v
        weights[i] -= rate * m / (np.sqrt(v) * correction + np.float32(EPSILON))


@_compile
def _add_rows(total: Array, factors: Array, indices: Array, M: Array) -> None:
    """Add Σ_p factors[p] M[indices[p]] to `total`, four terms at a time to save loads and stores."""
    unrolled_count = len(factors) // 4 * 4
    for p in range(0, unrolled_count, 4):
        a, b, c, d = factors[p], factors[p + 1], factors[p + 2], factors[p + 3]
        i, j, k, m = indices[p], indices[p + 1], indices[p + 2], indices[p + 3]
        for unit in range(len(total)):
            total[unit] = total[unit] + a * M[i, unit] + b * M[j, unit] + c * M[k, unit] + d * M[m, unit]
    for p in range(unrolled_count, len(factors)):
        a, i = factors[p], indices[p]
        for unit in range(len(total)):
            total[unit] += a * M[i, unit]


@_compile
def add_sparse_product(
    data: Array, indices: Array, indptr: Array, shift: Array, rows: Array, W: Array, output: Array
) -> None:
    """Add (X[rows] + shift) W to `output`, where X is the CSR matrix of `data`, `indices` and `indptr`."""
    offset = np.zeros(W.shape[1], W.dtype)
    for column in range(len(W)):
        for unit in range(len(offset)):
            offset[unit] += shift[column] * W[column, unit]
    for i in range(len(rows)):
        for unit in range(len(offset)):
            output[i, unit] += offset[unit]
        start, stop = indptr[rows[i]], indptr[rows[i] + 1]
        _add_rows(output[i], data[start:stop], indices[start:stop], W)


@_compile
def apply_sparse_adam_step(
    data: Array,
    indices: Array,
    indptr: Array,
    shift: Array,
    rows: Array,
    W: Array,
    mean: Array,
    square: Array,
    d_output: Array,
    settings: Array,
) -> None:
    """Take Adam's step on W, whose gradient is (X[rows] + shift)ᵀ d_output."""
    counts = np.zeros(len(W), np.intp)
    values, row_indices = np.empty((len(W), len(rows)), W.dtype), np.empty((len(W), len(rows)), np.uint32)
    d_offset, gradient = np.zeros(W.shape[1], W.dtype), np.zeros(W.shape[1], W.dtype)
    for i in range(len(rows)):
        for p in range(indptr[rows[i]], indptr[rows[i] + 1]):
            column = indices[p]
            values[column, counts[column]], row_indices[column, counts[column]] = data[p], i
            counts[column] += 1
        for unit in range(len(d_offset)):
            d_offset[unit] += d_output[i, unit]
    for column in range(len(W)):
        for unit in range(len(gradient)):
            gradient[unit] = shift[column] * d_offset[unit]
        _add_rows(gradient, values[column, : counts[column]], row_indices[column], d_output)
        apply_adam_step(W[column], mean[column], square[column], gradient, settings)


def compile_loops() -> None:
    """Compile the loops, or load them from numba's cache, by running them on no rows."""
    indices, rows = np.zeros(0, np.uint16), np.zeros(0, np.int64)
    for dtype in (np.float64, np.float32):
        vector, matrix = np.zeros(0, dtype), np.zeros((0, 0), dtype)
        add_sparse_product(vector, indices, rows, vector, rows, matrix, matrix)
    settings = np.zeros(3, np.float32)
    apply_adam_step(vector, vector, vector, vector, settings)
    apply_sparse_adam_step(vector, indices, rows, vector, rows, matrix, matrix, matrix, matrix, settings)
