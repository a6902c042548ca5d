"""Validation of parameters, labels and masks, and the record of labelled rows."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from benchmlml.kit.arrays import Array, Matrix, dense


@dataclass(frozen=True)
class LabelledRows:
    """Preprocessed rows with their labels and masks, such as the `validation` argument of a fit.

    Attributes
    ----------
    X : ndarray or csr_array of shape (n, d)
        The features. In a run, a hidden view holds its observed training mean.
    Y : ndarray of shape (n, l)
        The 0/1 labels, with 0 where hidden.
    view_mask : ndarray of shape (n, view_count) or None
        True where a view is observed. None means that all are.
    label_mask : ndarray of shape (n, l) or None
        True where a label is observed. None means that all are.
    """

    X: Matrix
    Y: Array
    view_mask: Array | None = None
    label_mask: Array | None = None


def check_number(
    name: str,
    value: object,
    low: float = 0,
    high: float = math.inf,
    *,
    integer: bool = False,
    exclusive: bool = False,
) -> None:
    """Check that a parameter is a finite number in the interval [`low`, `high`].

    Parameters
    ----------
    name : str
        The parameter's name, for the message.
    value : object
        Its value.
    low, high : float
        The bounds.
    integer : bool
        Whether the value must be an integer.
    exclusive : bool
        Whether `low` itself is excluded.

    Raises
    ------
    ValueError
        If the value has another type or is out of bounds.
    """
    if isinstance(value, Integral if integer else Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high and not (exclusive and number == low):
            return
    bounds = f"{'above' if exclusive else 'of at least'} {low:g}"
    if high < math.inf:
        bounds += f" and at most {high:g}"
    raise ValueError(f"{name} must be {'an integer' if integer else 'a number'} {bounds}, not {value!r}.")


def check_boolean(name: str, value: object) -> None:
    """Check that a parameter is true or false.

    Parameters
    ----------
    name : str
        The parameter's name, for the message.
    value : object
        Its value.

    Raises
    ------
    ValueError
        If the value equals neither True nor False.
    """
    if value not in (False, True):
        raise ValueError(f"{name} must be true or false, not {value!r}.")


def validate_mask(name: str, mask: Any, row_count: int, column_count: int | None) -> Array | None:
    """Convert a mask to a Boolean matrix.

    Parameters
    ----------
    name : str
        The argument's name, for the message.
    mask : array-like of shape (row_count, column_count) or None
        1 or True where a value is observed.
    row_count : int
        The required row count.
    column_count : int or None
        The required column count, if known.

    Returns
    -------
    ndarray of bool or None
        None if `mask` is None.

    Raises
    ------
    ValueError
        If the shape is wrong, or a value is neither 0 nor 1.
    """
    if mask is None:
        return None
    mask = dense(mask)
    if mask.ndim != 2 or len(mask) != row_count or column_count not in (None, mask.shape[1]):
        expected = f"({row_count}, {column_count or 'view_count'})"
        raise ValueError(f"{name} must have the shape {expected}, but its shape is {mask.shape}.")
    _check_binary(name, mask)
    return mask.astype(bool, copy=False)


def validate_labels(Y: Any, label_mask: Any, row_count: int) -> tuple[Array, Array | None]:
    """Convert labels to a float64 matrix, with 0 where they are hidden.

    Parameters
    ----------
    Y : array-like or sparse matrix of shape (row_count, l)
        The 0/1 labels. Hidden entries may have any value.
    label_mask : array-like of shape (row_count, l) or None
        1 or True where a label is observed.
    row_count : int
        The row count of the features.

    Returns
    -------
    Y : ndarray of shape (row_count, l)
        A C-ordered copy.
    label_mask : ndarray of bool or None
        The converted mask.

    Raises
    ------
    ValueError
        If a shape is wrong, or an observed value is neither 0 nor 1.
    """
    Y = dense(Y)
    if Y.ndim != 2 or Y.shape[1] == 0:
        raise ValueError(f"Y must be a matrix with a column for each label, but its shape is {Y.shape}.")
    if len(Y) != row_count:
        raise ValueError(f"X has {row_count} rows, but Y has {len(Y)}.")
    if (label_mask := validate_mask("label_mask", label_mask, row_count, Y.shape[1])) is not None:
        Y = np.where(label_mask, Y, 0)
    _check_binary("Y", Y)
    return Y.astype(np.float64, order="C"), label_mask


def _check_binary(name: str, values: Array) -> None:
    if values.dtype != bool and (invalid := (values != 0) & (values != 1)).any():
        raise ValueError(f"{name} must hold only 0 and 1, but it has {values[invalid][0]}.")
