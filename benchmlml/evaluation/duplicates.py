"""Finds identical rows, which would let an algorithm score by memorising its training rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchmlml.data.dataset import Dataset
from benchmlml.kit.arrays import Array, Matrix
from benchmlml.modeling.preprocessing.imputation import erase_hidden_views

_CHUNK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class Duplicates:
    """The rows whose features equal those of an earlier row.

    Attributes
    ----------
    first_rows : ndarray, shape (n_rows,)
        For a copy, the index of the first row that it equals; for any other row, its own index.
    copy_count : int
        The number of such rows that hold a non-integer value or text, and so are copies.
    repeat_count : int
        The number of such rows with discrete features, which can be independent observations.
    """

    first_rows: Array
    copy_count: int
    repeat_count: int


def find_duplicates(data: Dataset) -> Duplicates:
    """Compare the observed features of all rows, in linear time."""
    row_count = len(data.Y)
    hashes, is_continuous = np.zeros(row_count, np.uint64), np.zeros(row_count, bool)
    weights = np.random.RandomState(0).randint(2**63, size=data.X.shape[1], dtype=np.uint64) * 2 + 1
    cells_per_row = data.X.nnz // row_count if sparse.issparse(data.X) else data.X.shape[1]
    step = 1 + _CHUNK_CELLS // (1 + cells_per_row)
    for start in range(0, row_count, step):
        rows = slice(start, start + step)
        chunk = data.X[rows]
        if data.view_mask is not None and data.views:
            chunk = erase_hidden_views(chunk.copy(), data.views, data.view_mask[rows, : len(data.views)])
        hashes[rows], is_continuous[rows] = _hash_rows(chunk, weights)
    if data.table is not None:
        _add_table_hashes(data, hashes, is_continuous)
    _, first_rows, inverse, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    is_duplicate = first_rows[inverse] != np.arange(row_count)
    # A value that this many rows share is a level of a discrete feature, even if it is not an integer.
    is_copy = is_duplicate & is_continuous & (counts[inverse] <= max(10, row_count // 10))
    return Duplicates(
        np.where(is_copy, first_rows[inverse], np.arange(row_count)),
        int(is_copy.sum()),
        int((is_duplicate & ~is_copy).sum()),
    )


def _add_table_hashes(data: Dataset, hashes: Array, is_continuous: Array) -> None:
    """Mix the text and date columns, which X lacks, into `hashes`, and mark the rows with text."""
    from pandas.util import hash_pandas_object

    assert data.schema
    for index, feature in enumerate(data.schema.fold_fitted_features):
        column = data.table.iloc[:, index]
        column = column if data.view_mask is None else column.where(data.view_mask[:, feature.view])
        hashes += hash_pandas_object(column, index=False).to_numpy() * np.uint64(2 * index + 1)
        if feature.type == "text":
            is_continuous |= column.fillna("").to_numpy() != ""


def _hash_rows(X: Matrix, weights: Array) -> tuple[Array, Array]:
    """Return each row's hash, alike for dense and sparse X, and whether it holds a non-integer."""
    values = (X.data if sparse.issparse(X) else X) + 0.0  # The sum turns -0.0 into 0.0.
    bits = values.view(np.uint64)
    bits = bits ^ (bits >> 32)
    is_fractional = values > np.floor(values)
    if not sparse.issparse(X):
        return bits @ weights, is_fractional.any(axis=1)
    hashes, fraction_counts = (
        np.diff(np.cumulative_sum(terms, include_initial=True)[X.indptr])
        for terms in (bits * weights[X.indices], is_fractional)
    )
    return hashes, fraction_counts > 0
