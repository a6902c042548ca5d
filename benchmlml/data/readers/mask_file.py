"""Reads the published splits and masks of incomplete multi-view data from a MATLAB file."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from benchmlml.data.dataset import Dataset
from benchmlml.data.masks import validate_mask, validate_view_mask
from benchmlml.data.readers import matlab
from benchmlml.data.readers.variables import describe_variables, list_matrices
from benchmlml.data.split import Split
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix, dense

_VARIABLE_NAMES = ("folds_data", "folds_label", "folds_sample_index")
_TRAIN_FRACTION_IN_NAME = re.compile(r"TraindataRatio_(0\.\d{1,9})", re.IGNORECASE)
_DEFAULT_TRAIN_FRACTION = Fraction(7, 10)
_MAX_UNLABELLED_TRAILING_ROWS = 2


def read_mask_file(path: Path, data: Dataset) -> tuple[Split, ...]:
    """Return one split of `data` for each repeat in the file at `path`.

    In each permutation of the rows the training rows come first, and the validation and test rows
    divide the rest equally. The label mask applies to the training rows only.
    """
    variables = matlab.load_variables(path)
    if missing_names := [name for name in _VARIABLE_NAMES if not list_matrices(variables.get(name, ()))]:
        raise InputError(
            f"A masks file needs the cell arrays {', '.join(_VARIABLE_NAMES)}, but has no "
            f"{missing_names[0]}. {describe_variables(variables)}"
        )
    view_cells, label_cells, order_cells = (list_matrices(variables[name]) for name in _VARIABLE_NAMES)
    if not len(view_cells) == len(label_cells) == len(order_cells):
        raise InputError(
            f"{', '.join(_VARIABLE_NAMES)} must have one cell per repeat, but have {len(view_cells)}, "
            f"{len(label_cells)} and {len(order_cells)}."
        )
    row_count = len(data.Y)
    orders = [_validate_permutation(cell, row_count) for cell in order_cells]
    view_masks = [validate_view_mask(cell, "folds_data", (row_count, data.view_count)) for cell in view_cells]
    label_masks = [validate_mask(cell, "folds_label", data.Y.shape, "label") for cell in label_cells]
    train_fraction = _infer_train_fraction(path.name, orders, label_masks)
    train_count = math.ceil(train_fraction * row_count)
    validation_count = math.ceil((1 - train_fraction) / 2 * row_count)
    if train_count + validation_count >= row_count:
        raise InputError(f"A training fraction of {float(train_fraction):g} leaves no test row.")
    splits = []
    for order, view_mask, label_mask in zip(orders, view_masks, label_masks, strict=True):
        train, validation, test = map(np.sort, np.split(order, [train_count, train_count + validation_count]))
        label_mask[order[train_count:]] = True
        splits.append(Split(train, test, validation, view_mask, label_mask))
    return tuple(splits)


def _validate_permutation(cell: Matrix, row_count: int) -> Array:
    """Return the 0-based form of a permutation of the rows that counts from 1 or from 0."""
    order = dense(cell).ravel()
    for first_index in (1, 0):
        if np.array_equal(np.sort(order), np.arange(first_index, first_index + row_count)):
            return order.astype(np.int64) - first_index
    raise InputError(
        f"Each cell of folds_sample_index must be a permutation of the dataset's {row_count} row numbers, "
        f"but one with {len(order)} values is not."
    )


def _infer_train_fraction(file_name: str, orders: Sequence[Array], label_masks: Sequence[Array]) -> Fraction:
    """Take the fraction from `file_name`, or else from the last permuted row that has an observed label."""
    if match := _TRAIN_FRACTION_IN_NAME.search(file_name):
        return Fraction(match[1])
    row_count = len(orders[0])
    labelled_count = max(
        len(np.trim_zeros(label_mask.any(axis=1)[order], "b"))
        for order, label_mask in zip(orders, label_masks, strict=True)
    )
    shortfall = math.ceil(_DEFAULT_TRAIN_FRACTION * row_count) - labelled_count
    if labelled_count in (0, row_count) or 0 <= shortfall <= _MAX_UNLABELLED_TRAILING_ROWS:
        return _DEFAULT_TRAIN_FRACTION
    return Fraction(labelled_count, row_count)
