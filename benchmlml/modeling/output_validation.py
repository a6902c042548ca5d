"""Validates the scores and predictions of an estimator."""

from typing import Any

import numpy as np

from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array


def validate_scores(scores: Any, shape: tuple[int, ...]) -> Array:
    """Return `scores` as a finite float64 array of `shape`, or raise InputError."""
    array = _validate_shape("scores", scores, shape).astype(np.float64, order="C", copy=False)
    if not (finite := np.isfinite(array)).all():
        raise InputError(f"The scores must be finite, but {np.count_nonzero(~finite)} are NaN or infinite.")
    return array


def validate_labels(name: str, labels: Any, shape: tuple[int, ...]) -> Array:
    """Return 0/1 `labels` as a boolean array of `shape`, or raise InputError."""
    array = _validate_shape(name, labels, shape)
    if array.dtype != bool and (is_invalid := (array != 0) & (array != 1)).any():
        raise InputError(f"{name} must hold only 0 and 1, but there is {array[is_invalid][0]}.")
    return array.astype(bool, order="C")


def round_scores(scores: Array) -> Array:
    """Round scores to float32, except where that would tie two different scores of a row or a column.

    No metric changes, since each depends only on those orders, and the store needs half the bytes.
    """
    with np.errstate(over="ignore"):
        rounded = scores.astype(np.float32)
        is_exact = np.isinf(rounded)
        for lines, rounded_lines, exact_lines in (
            (scores, rounded, is_exact),
            (scores.T, rounded.T, is_exact.T),
        ):
            ordered = np.array(lines, order="C")
            ordered.sort(axis=1)
            narrow = ordered.astype(np.float32)
            is_new_tie = (narrow[:, 1:] == narrow[:, :-1]) & (ordered[:, 1:] != ordered[:, :-1])
            for line in np.flatnonzero(is_new_tie.any(axis=1)):
                exact_lines[line] |= np.isin(rounded_lines[line], narrow[line, 1:][is_new_tie[line]])
    # A score that stays exact for its column must still equal its equals in its row, and vice versa.
    if is_exact.any():
        exact_values = np.unique(scores[is_exact])
        is_exact = exact_values[np.searchsorted(exact_values[:-1], scores)] == scores
    return np.where(is_exact, scores, rounded)


def _validate_shape(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    if array.shape != shape:
        raise InputError(f"The {name} must have shape {shape}, rows by labels, but have shape {array.shape}.")
    return array
