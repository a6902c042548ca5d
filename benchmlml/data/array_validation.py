"""Validates the features, labels, groups and timestamps of a `Dataset`, and converts them to its types."""

import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from benchmlml.data.stacking import stack_matrices, to_canonical_csr
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix, dense

_NUMERIC_DTYPE_KINDS = "biuf"


def check_row_order(inputs: Sequence[Any]) -> None:
    """Raise `InputError` if the index of one pandas object is a permutation of another's."""
    indices = [frame.index for frame in inputs if hasattr(frame, "iloc")]
    for index in indices[1:]:
        if not index.equals(indices[0]) and len(index) == len(indices[0]) and index.isin(indices[0]).all():
            raise InputError(
                "The DataFrames hold the same rows in different orders. Align them, as in Y.loc[X.index]."
            )


def to_numeric_matrix(values: Any, name: str) -> Matrix:
    """Return `values` as a numeric array or sparse matrix. `name` identifies them in error messages."""
    if hasattr(values, "columns") and hasattr(values, "iloc"):
        for column, dtype in values.dtypes.items():
            if dtype.kind not in _NUMERIC_DTYPE_KINDS:
                to_numeric_matrix(values[column].dropna().to_numpy(), f"column {column!r} of {name}")
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        matrix = values if sparse.issparse(values) else np.asarray(values)
        if matrix.dtype.kind in "OUS":
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected only numbers in {name}: {error}.") from None
    if matrix.dtype.kind not in _NUMERIC_DTYPE_KINDS:
        raise InputError(f"Expected real numbers in {name}, not {matrix.dtype}.")
    return matrix


def _check_shape(matrix: Matrix, name: str, min_column_count: int = 1) -> None:
    if matrix.ndim != 2 or not matrix.shape[0] or matrix.shape[1] < min_column_count:
        raise InputError(f"Expected at least one row and one column in {name}, not the shape {matrix.shape}.")


def validate_features(
    blocks: Sequence[Any], row_count: int, *, allow_empty: bool, copy: bool
) -> tuple[Matrix, tuple[int, ...]]:
    """Return the column `blocks` as one float64 matrix, and the width of each block."""
    matrices = []
    for number, block in enumerate(blocks, 1):
        name = "X" if len(blocks) == 1 else f"view {number} of X"
        matrices.append(matrix := to_numeric_matrix(block, name))
        _check_shape(matrix, name, min_column_count=not allow_empty)
        if matrix.shape[0] != row_count:
            raise InputError(
                f"The features have {matrix.shape[0]} rows, but the labels have {row_count}. "
                "Both need one row per example."
            )
    widths = tuple(matrix.shape[1] for matrix in matrices if matrix.shape[1])
    if any(map(sparse.issparse, matrices)):
        matrices = [to_canonical_csr(matrix) if sparse.issparse(matrix) else matrix for matrix in matrices]
        return matrices[0].copy() if copy and len(matrices) == 1 else stack_matrices(matrices, axis=1), widths
    if len(matrices) == 1:
        return np.array(matrices[0], dtype=np.float64, order="C", copy=copy or None), widths
    return np.concatenate(matrices, axis=1, out=np.empty((row_count, sum(widths)))), widths


def check_finite(X: Matrix) -> None:
    """Raise `InputError`, naming the cell, if `X` holds an infinite value."""
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        rows, columns = (abs(X) == np.inf).nonzero()
        raise InputError(
            f"Row {rows[0] + 1}, column {columns[0] + 1} of X is infinite. "
            "Replace it with a finite value, or with NaN to mark it as missing."
        )


def to_label_array(values: Any) -> Array:
    """Return `values` as a dense two-dimensional numeric array."""
    Y = to_numeric_matrix(values, "Y")
    if sparse.issparse(Y):
        Y = to_canonical_csr(Y)
        Y = dense(Y.astype(np.int32) if (Y.data == 1).all() else Y)
    if Y.ndim == 1:
        Y = Y[:, None]
    _check_shape(Y, "Y")
    return Y


def validate_label_names(label_names: Iterable[object] | None, label_count: int) -> tuple[str, ...]:
    """Return `label_count` distinct names; `label_1`, `label_2` and so on if `label_names` is None."""
    if label_names is None:
        return tuple(f"label_{number}" for number in range(1, label_count + 1))
    names = (label_names,) if isinstance(label_names, str) else tuple(map(str, label_names))
    if len(names) != label_count:
        raise InputError(f"There are {len(names)} label names for {label_count} labels.")
    if len(set(names)) < len(names):
        raise InputError(f"Two labels are named {Counter(names).most_common(1)[0][0]!r}.")
    return names


def validate_labels(Y: Array, names: Sequence[str], label_mask: Array | None, *, copy: bool) -> Array:
    """Return 0/1 or -1/+1 labels as int32 0/1, with 0 wherever `label_mask` is False."""
    if label_mask is not None:
        Y = np.where(label_mask, Y, 1)
    if Y.dtype.kind not in "biu" or Y.min() < 0 or Y.max() > 1:
        is_positive = Y == 1
        if not ((is_positive | (Y == 0)).all() or (is_positive | (Y == -1)).all()):
            raise _make_label_error(Y, names)
        Y = is_positive
    if label_mask is not None:
        Y = Y * label_mask
    return np.array(Y, dtype=np.int32, order="C", copy=copy or None)


def _make_label_error(Y: Array, names: Sequence[str]) -> InputError:
    is_invalid = ~np.isin(Y, (-1, 0, 1))
    row, column = np.argwhere(is_invalid if is_invalid.any() else Y == -1)[0]
    explanation = (
        "Labels must be 0/1 or -1/+1; this looks like multi-class or multi-target data."
        if is_invalid.any()
        else "Labels that mix -1, 0 and 1 are ambiguous. Mark missing labels with NaN."
    )
    return InputError(f"The label {names[column]!r} is {Y[row, column]:g} in row {row + 1}. {explanation}")


def validate_views(views: Sequence[int] | None, block_widths: tuple[int, ...]) -> tuple[int, ...]:
    """Return the column count of each view: `views`, or `block_widths` if it is None."""
    if views is None or (not block_widths and not np.size(views)):
        return block_widths
    counts = np.atleast_1d(np.asarray(views, dtype=object))
    if not all(isinstance(count, numbers.Integral) and int(count) > 0 for count in counts):
        raise InputError(f"views must be positive column counts, such as (79, 24), not {views!r}.")
    widths = tuple(int(count) for count in counts)
    if sum(widths) != sum(block_widths):
        raise InputError(
            f"The views {widths} add up to {sum(widths)} columns, but there are {sum(block_widths)}."
        )
    if len(block_widths) > 1 and widths != block_widths:
        raise InputError(f"views={widths} contradicts the widths of the matrices in X, {block_widths}.")
    return widths


def validate_test_indices(test_indices: Any, row_count: int) -> Array:
    """Return the test rows of one predefined split, sorted."""
    rows = np.unique(test_indices)
    if rows.dtype.kind not in "iu" or not 0 < len(rows) < row_count or rows[0] < 0 or rows[-1] >= row_count:
        raise InputError(
            f"Each of given_splits must list some, but not all, of the row indices 0 to {row_count - 1}."
        )
    return rows.astype(np.intp)


def _to_row_values(values: Any, name: str, row_count: int) -> Array:
    """Return a vector with one value per row, none of them missing."""
    import pandas as pd

    vector = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if vector.shape not in ((row_count,), (row_count, 1)):
        raise InputError(
            f"{name} must have one value for each of {row_count} rows, not shape {vector.shape}."
        )
    vector = vector.ravel()
    if (is_missing := pd.isna(vector)).any():
        raise InputError(f"{name} has no value in row {is_missing.argmax() + 1}. Every row needs one.")
    return pd.Series(vector).infer_objects().to_numpy() if vector.dtype == object else vector


def validate_groups(groups: Any, row_count: int) -> Array:
    """Return one int64 code per row; the codes follow the sort order of the values."""
    vector = _to_row_values(groups, "groups", row_count)
    sortable = vector.astype(np.dtypes.StringDType()) if vector.dtype == object else vector
    return np.unique(sortable, return_inverse=True)[1].astype(np.int64)


def validate_timestamps(timestamps: Any, row_count: int) -> Array:
    """Return a copy of numeric `timestamps`, or dates as datetime64[us] in UTC."""
    import pandas as pd

    vector = _to_row_values(timestamps, "timestamps", row_count)
    if vector.dtype.kind in "iuf":
        return vector.copy()
    dates = pd.to_datetime(vector, utc=True, format="ISO8601", errors="coerce")
    if dates.hasnans:
        row = dates.isna().argmax()
        raise InputError(
            f"timestamps must be numbers, dates or ISO 8601 strings, but row {row + 1} has "
            f"{str(vector[row])!r:.40}."
        )
    return dates.tz_localize(None).to_numpy().astype("datetime64[us]")
