"""The masks of incomplete data: which views and labels of each row are observed."""

import numbers
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from benchmlml.data.array_validation import to_numeric_matrix
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix, dense


def validate_mask(values: Any, name: str, shape: tuple[int, int], column_role: str) -> Array:
    """Return 0/1 `values` as a boolean array of `shape`, with one column per `column_role`."""
    mask = dense(to_numeric_matrix(values, name))
    if mask.shape != shape:
        raise InputError(
            f"{name} must have shape {shape}, one row per example and one column per {column_role}, "
            f"not {mask.shape}."
        )
    is_observed = np.equal(mask, 1, order="C")
    if np.count_nonzero(is_observed) != np.count_nonzero(mask):
        row, column = np.argwhere(~is_observed & (mask != 0))[0]
        raise InputError(
            f"{name} must hold 1 (observed) or 0 (missing), but row {row + 1}, column {column + 1} is "
            f"{mask[row, column]:g}."
        )
    return is_observed


def validate_view_mask(values: Any, name: str, shape: tuple[int, int]) -> Array:
    """Return a boolean view mask in which every row has an observed view."""
    view_mask = validate_mask(values, name, shape, "view")
    if not (has_view := view_mask.any(axis=1)).all():
        raise InputError(f"{name} hides every view of row {has_view.argmin() + 1}. Each row needs one view.")
    return view_mask


def validate_missing_rate(rate: object, name: str) -> float:
    """Return `rate` as a float in [0, 1)."""
    if isinstance(rate, bool) or not isinstance(rate, numbers.Real) or not 0 <= float(rate) < 1:
        raise InputError(f"{name} must be a fraction that is at least 0 and less than 1, not {rate!r}.")
    return float(rate)


def build_label_mask(Y: Array, names: Sequence[str], label_mask: Any) -> Array | None:
    """Return True where `Y` is not NaN and `label_mask` is 1, or None if every label is observed."""
    is_observed = None if label_mask is None else validate_mask(label_mask, "label_mask", Y.shape, "label")
    if Y.dtype.kind == "f" and (is_nan := np.isnan(Y, order="C")).any():
        is_observed = ~is_nan if is_observed is None else is_observed & ~is_nan
    if is_observed is None or is_observed.all():
        return None
    if not is_observed.any():
        raise InputError(
            f"The label {names[0]!r} has no value in any row, and neither has any other label. "
            "A missing label is not read as 0, so there is nothing to train on or to score."
        )
    return is_observed


def infer_view_mask(X: Matrix, views: Sequence[int], view_count: int) -> Array | None:
    """Return False where all of a view's values in a row are NaN, or None if there is no such view.

    The mask has `view_count` columns; those after `views` stand for text views, and are True.
    A row that is NaN throughout has no view to fall back on. Its values count as individually
    missing, and are imputed.
    """
    if len(views) < 2:
        return None
    offsets = list(accumulate(views, initial=0))
    if sparse.issparse(X) and not np.isnan(X.data).any():
        return None
    # Only rows in which some view starts with NaN need a full scan.
    candidate_rows = np.flatnonzero(np.isnan(dense(X[:, offsets[:-1]])).any(axis=1))
    view_mask = np.ones((X.shape[0], len(views)), dtype=bool)
    for rows in np.array_split(candidate_rows, 1 + len(candidate_rows) * X.shape[1] // 2**22):
        is_nan = np.isnan(dense(X[rows]))
        view_mask[rows] = ~np.logical_and.reduceat(is_nan, offsets[:-1], axis=1)
    view_mask[~view_mask.any(axis=1)] = True
    if view_mask.all():
        return None
    return np.pad(view_mask, ((0, 0), (0, view_count - len(views))), constant_values=True)


def erase_views(X: Matrix, views: Sequence[int], is_erased: Array) -> Matrix:
    """Return a copy of `X` with 0 in each view of each row at which `is_erased` is True."""
    X = X.copy()
    if sparse.issparse(X):
        rows = np.repeat(np.arange(X.shape[0], dtype=X.indptr.dtype), np.diff(X.indptr))
        X.data[is_erased[rows, np.repeat(np.arange(len(views), dtype=np.int32), views)[X.indices]]] = 0
        X.eliminate_zeros()
    else:
        for view, (start, stop) in enumerate(pairwise(accumulate(views, initial=0))):
            X[is_erased[:, view], start:stop] = 0
    return X


def apply_view_mask(
    X: Matrix, views: Sequence[int], view_count: int, view_mask: Any
) -> tuple[Matrix, Array | None]:
    """Return `X` without the values that `view_mask` hides, and the mask combined with the all-NaN views."""
    inferred_mask = infer_view_mask(X, views, view_count)
    if view_mask is None:
        return X, inferred_mask
    if inferred_mask is None:
        inferred_mask = np.ones((X.shape[0], view_count), dtype=bool)
    view_mask = validate_mask(view_mask, "view_mask", inferred_mask.shape, "view") & inferred_mask
    validate_view_mask(view_mask, "view_mask", view_mask.shape)
    if (is_erased := inferred_mask & ~view_mask).any():
        X = erase_views(X, views, is_erased)
    return X, None if view_mask.all() else view_mask
