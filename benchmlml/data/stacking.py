"""Concatenation of dense and sparse matrices, and the choice between the two storage formats."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix, convert_to_csr

_MIN_SPARSE_CELL_COUNT = 10**5
_MAX_SPARSE_DENSITY = 0.25


def to_canonical_csr(X: Matrix) -> Matrix:
    """Return `X` as float64 CSR with sorted, unique indices of the narrowest type, and no stored zeros."""
    X = convert_to_csr(X)
    if not X.data.all():
        X = X.copy()
        X.eliminate_zeros()
    if max(X.nnz, *X.shape) < 2**31:
        X.indices, X.indptr = X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int32, copy=False)
    return X


def stack_matrices(blocks: Sequence[Matrix], axis: int) -> Matrix:
    """Concatenate `blocks` along `axis`. The result is sparse if any block is; one block is not copied."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(sparse.issparse(block) for block in blocks):
        return np.concatenate(blocks, axis=axis)
    stack = sparse.hstack if axis else sparse.vstack
    return to_canonical_csr(stack([to_canonical_csr(block) for block in blocks], format="csr"))


def stack_view_blocks(views: Sequence[Sequence[Matrix]]) -> list[Matrix]:
    """Concatenate the row blocks of each view. Large features that are mostly zero become CSR."""
    blocks = [block for view in views for block in view]
    cell_count = sum(block.shape[0] * block.shape[1] for block in blocks)
    if (
        cell_count >= _MIN_SPARSE_CELL_COUNT
        and sum(map(_estimate_nonzero_count, blocks)) < _MAX_SPARSE_DENSITY * cell_count
    ):
        views = [[to_canonical_csr(block) for block in view] for view in views]
    return [stack_matrices(view, axis=0) for view in views]


def get_test_indices(sizes: Sequence[int]) -> list[Array]:
    """Return the `given_splits` of stacked parts with `sizes` rows: the last of several is the test part."""
    return [np.arange(sum(sizes[:-1]), sum(sizes))] if len(sizes) > 1 else []


def _estimate_nonzero_count(X: Matrix) -> float:
    if sparse.issparse(X):
        return X.nnz
    return X.size and X.size * np.mean(X[:: 1 + len(X) // 256] != 0)
