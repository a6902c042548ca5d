"""A feature matrix that is stored for many products with dense matrices."""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from benchmlml.kit import Array, Matrix, dense
from benchmlml.kit.gram import Gram
from benchmlml.kit.scaling import compute_column_density, compute_squared_norms
from benchmlml.kit.sparse_products import SparseOperator

_SPARSE_COST = 5
"""A multiplication in a sparse product takes as long as this many in BLAS."""
_SPLIT_COST = 64
"""Adding a sparse product to a dense one takes as long as this many more dense columns."""


class HybridMatrix:
    """X (n x d) with its dense columns in an array and the others in CSR, whatever its input format.

    Histograms and word counts have most of their entries in a few columns, so neither format suits all
    columns. Products are C-ordered and have the precision `dtype`.
    """

    def __init__(self, X: Matrix, dtype: DTypeLike = np.float64) -> None:
        self.X, self.dtype = X, np.dtype(dtype)
        self.squared_norm = float(compute_squared_norms(X).sum())
        sparse_costs = _SPARSE_COST * compute_column_density(X)
        savings = 1 - sparse_costs
        is_dense = savings <= 0
        if savings[~is_dense].sum() < _SPLIT_COST:
            is_dense[:] = True
        elif -savings[is_dense].sum() < _SPLIT_COST:
            is_dense[:] = False
        self._is_dense = is_dense
        self._array = np.ascontiguousarray(dense(X if is_dense.all() else X[:, is_dense]), dtype)
        self._sparse = None if is_dense.all() else SparseOperator(X[:, ~is_dense], dtype)
        self.cost = self._array.size + X.shape[0] * sparse_costs[~is_dense].sum()
        """The size of a dense matrix whose products take equally long."""

    def __matmul__(self, W: Array) -> Array:
        W = W.astype(self.dtype, copy=False)
        if self._sparse is None:
            return self._array @ W
        if not self._array.size:
            return self._sparse.multiply(W)
        product = self._sparse.multiply(W[~self._is_dense])
        product += self._array @ W[self._is_dense]
        return product

    def multiply_transposed(self, V: Array) -> Array:
        """Return XᵀV."""
        V = V.astype(self.dtype, copy=False)
        if self._sparse and not self._array.size:
            return self._sparse.multiply_transposed(V)
        product = np.empty((len(self._is_dense), V.shape[1]), self.dtype)
        product[self._is_dense] = (V.T @ self._array).T
        if self._sparse:
            product[~self._is_dense] = self._sparse.multiply_transposed(V)
        return product

    def multiply_gram(self, W: Array) -> Array:
        """Return XᵀXW."""
        return self._gram @ W if len(W) ** 2 <= 2 * self.cost else self.multiply_transposed(self @ W)

    @cached_property
    def _gram(self) -> Array:
        return Gram(self.X).matrix
