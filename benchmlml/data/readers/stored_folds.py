"""Reads the folds that a MATLAB or NumPy file stores beside its data."""

import re

import numpy as np
from scipy import sparse

from benchmlml.data.readers.variables import Variables, get_part_name, get_role, list_matrices
from benchmlml.kit.arrays import Array, Matrix, dense

_FOLDS_ROLE = re.compile(r"idx|indices|folds?|cv(idx|indices)?")


def is_folds_name(name: str) -> bool:
    """Return True if `name` is customary for a variable that holds folds."""
    return bool(_FOLDS_ROLE.fullmatch(get_role(name)))


def parse_stored_folds(name: str, variables: Variables, row_count: int) -> list[Array]:
    """Return the test rows of each fold in the variable `name`, or [] if it does not partition the rows.

    The variable is a cell array of row numbers, one fold number per row, or the test rows of one split.
    """
    value = variables[name]
    if any(map(sparse.issparse, list_matrices(value))) or not list_matrices(value):
        return []
    if get_part_name(name) == "test":
        for other, train_rows in variables.items():
            if get_part_name(other) == "train" and get_role(other) == get_role(name):
                return _parse_partition([*list_matrices(train_rows), *list_matrices(value)], row_count)[1:]
        return []
    if isinstance(value, list):
        return _parse_partition(value, row_count)
    if get_part_name(name) or row_count not in value.shape:
        return []
    fold_numbers = value[:, 0] if len(value) == row_count else value[0]
    folds = np.unique(fold_numbers)
    is_consecutive = 1 < len(folds) <= row_count / 2 and folds[0] in (0, 1) and (np.diff(folds) == 1).all()
    return [np.flatnonzero(fold_numbers == fold) for fold in folds] if is_consecutive else []


def _parse_partition(cells: list[Matrix], row_count: int) -> list[Array]:
    """Convert 0-based or 1-based row numbers to indices; return [] unless each row is in exactly one cell."""
    parts = [dense(cell).ravel() for cell in cells]
    all_rows = np.sort(np.concatenate(parts))
    if len(parts) > 1 and all(map(len, parts)):
        for first_index in (0, 1):
            if np.array_equal(all_rows, np.arange(first_index, first_index + row_count)):
                return [part.astype(np.intp) - first_index for part in parts]
    return []
