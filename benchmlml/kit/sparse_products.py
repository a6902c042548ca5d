"""Compiled products with a sparse matrix, several times faster than scipy's."""

from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix, convert_to_csr, dense
from benchmlml.kit.compilation import compile_loop

_MAX_SPARSE_DENSITY = 0.15
"""The fraction of non-zero entries below which sparse products are faster than BLAS."""
_PANEL_BYTES = 128
"""A product handles this many bytes of each row at a time: the sums stay in registers, the panel in cache."""

type _Compressed = tuple[Array, Array, Array]
"""A CSR matrix's row starts, columns and values, with the index types that the compiled code takes."""


def convert_to_fastest_format(X: Matrix) -> Matrix:
    """Store a matrix as CSR if few of its entries are non-zero, and otherwise as an array.

    Parameters
    ----------
    X : ndarray or sparse matrix of shape (n, d)
        The matrix. Its format does not affect the result.

    Returns
    -------
    ndarray or csr_array of shape (n, d)
        `X` itself if it has that format.
    """
    nonzero_count = X.nnz if sparse.issparse(X) else np.count_nonzero(X != 0)
    return convert_to_csr(X) if nonzero_count < _MAX_SPARSE_DENSITY * X.shape[0] * X.shape[1] else dense(X)


class SparseOperator:
    """Products of a sparse matrix X with dense matrices.

    Parameters
    ----------
    X : sparse matrix of shape (n, d)
        The matrix.
    dtype : {numpy.float64, numpy.float32}
        The precision of the products.
    """

    def __init__(self, X: Matrix, dtype: DTypeLike = np.float64) -> None:
        self._X = X
        self._dtype = np.dtype(dtype)
        self._rows = self._compress(X)

    def compute_gram(self) -> Array:
        """Compute XᵀX.

        Returns
        -------
        ndarray of shape (d, d)
            The dense product, in float64.
        """
        G = np.zeros((self._X.shape[1],) * 2)
        _accumulate_gram(*self._rows, G)
        return G

    def multiply(self, W: Array) -> Array:
        """Compute XW.

        Parameters
        ----------
        W : ndarray of shape (d, l)
            The right operand.

        Returns
        -------
        ndarray of shape (n, l)
            The C-ordered product.
        """
        return self._multiply_chain(W, self._rows)

    def multiply_transposed(self, V: Array) -> Array:
        """Compute XᵀV.

        Parameters
        ----------
        V : ndarray of shape (n, l)
            The right operand.

        Returns
        -------
        ndarray of shape (d, l)
            The C-ordered product.
        """
        return self._multiply_chain(V, self._columns)

    def multiply_gram(self, W: Array) -> Array:
        """Compute Xᵀ(XW) without storing all of XW.

        Parameters
        ----------
        W : ndarray of shape (d, l)
            The right operand.

        Returns
        -------
        ndarray of shape (d, l)
            The C-ordered product.
        """
        return self._multiply_chain(W, self._rows, self._columns)

    @cached_property
    def _columns(self) -> _Compressed:
        return self._compress(self._X.T)

    def _compress(self, X: Matrix) -> _Compressed:
        X = convert_to_csr(X)
        return (
            X.indptr.astype(np.uint64),
            X.indices.astype(np.uint32),
            np.require(X.data, self._dtype, ["C", "W"]),
        )

    def _multiply_chain(self, W: Array, first: _Compressed, second: _Compressed | None = None) -> Array:
        input_rows, output_rows = len(W), len(first[0]) - 1
        buffer = np.zeros((input_rows + output_rows + 1) * _PANEL_BYTES, np.uint8)
        # A row that straddles cache lines takes half as long again to fetch.
        aligned = buffer[-buffer.ctypes.data % 64 :][: len(buffer) - _PANEL_BYTES]
        panels = aligned.reshape(-1, _PANEL_BYTES).view(self._dtype)
        product = np.empty((input_rows if second else output_rows, W.shape[1]), self._dtype)
        W = np.require(W, self._dtype, ["C", "W"])
        _multiply_panels(first, second or first, bool(second), W, *np.split(panels, [input_rows]), product)
        return product


def warm_up(dtype: DTypeLike = np.float64) -> None:
    """Compile the loops, or load them from numba's cache.

    Parameters
    ----------
    dtype : {numpy.float64, numpy.float32}
        The precision of the products.
    """
    ones = np.ones((1, 1))
    SparseOperator(ones, dtype).multiply_gram(SparseOperator(ones).compute_gram())


@compile_loop()
def _accumulate_gram(starts: Array, columns: Array, values: Array, G: Array) -> None:
    for row in range(len(starts) - 1):
        for a in range(starts[row], starts[row + 1]):
            column, value = columns[a], values[a]
            for b in range(a, starts[row + 1]):
                G[column, columns[b]] += value * values[b]
    for i in range(len(G)):
        for j in range(i):
            G[i, j] = G[j, i]


@compile_loop()
def _multiply_panels(
    first: _Compressed,
    second: _Compressed,
    has_second: bool,
    W: Array,
    panel: Array,
    intermediate: Array,
    product: Array,
) -> None:
    result = panel if has_second else intermediate
    for start in range(0, W.shape[1], panel.shape[1]):
        width = min(panel.shape[1], W.shape[1] - start)
        for i in range(len(W)):
            for k in range(width):
                panel[i, k] = W[i, np.uint64(start + k)]
        _multiply_panel(first, panel, intermediate)
        if has_second:
            _multiply_panel(second, intermediate, panel)
        for i in range(len(product)):
            for k in range(width):
                product[i, np.uint64(start + k)] = result[i, k]


@compile_loop()
def _multiply_panel(X: _Compressed, panel: Array, product: Array) -> None:
    starts, columns, values = X
    for row in range(len(product)):
        _combine_rows(starts[row], starts[row + 1], row, columns, values, panel, product)  # type: ignore[call-arg]


@intrinsic
def _combine_rows(
    _: Any, start: Any, stop: Any, row: Any, columns: Any, values: Any, panel: Any, product: Any
) -> Any:
    """Set product[row] = values[start:stop] @ panel[columns[start:stop]], for rows of `_PANEL_BYTES`.

    This uses LLVM's portable vectors because numba's own loops keep such a sum in memory, which takes
    two to three times as long.
    """
    scalar, item_size = panel.dtype, panel.dtype.bitwidth // 8

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, stop, row = arguments[:3]
        columns, values, panel, product = (
            context.make_array(array_type)(context, builder, array).data
            for array_type, array in zip(signature.args[3:], arguments[3:], strict=True)
        )
        vector, lane = (
            ir.VectorType(context.get_value_type(scalar), _PANEL_BYTES // item_size),
            ir.IntType(32),
        )

        def get_row_pointer(matrix: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(matrix, vector.as_pointer()), [index])

        total = cgutils.alloca_once_value(builder, vector(None))  # type: ignore[no-untyped-call]
        with cgutils.for_range(builder, stop, start) as loop:
            column, value = (builder.load(builder.gep(array, [loop.index])) for array in (columns, values))
            value = builder.insert_element(vector(None), value, lane(0))
            broadcast = builder.shuffle_vector(value, value, ir.VectorType(lane, vector.count)(None))
            source = builder.load(get_row_pointer(panel, builder.zext(column, stop.type)), align=item_size)
            term = builder.fmul(broadcast, source, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), get_row_pointer(product, row), align=item_size)

    return types.void(start, stop, row, columns, values, panel, product), generate_code
