"""An explicit split of a dataset's rows."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from benchmlml.data.masks import validate_mask, validate_view_mask
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of one task, and the entries that are hidden from it.

    Attributes
    ----------
    train_indices, test_indices, validation_indices : ndarray of int64
        Disjoint, sorted row indices. A row may be in none of the three.
    view_mask : ndarray of bool, shape (n_rows, n_views), or None
        True where a view is observed, for every row of the dataset. None hides nothing.
    label_mask : ndarray of bool, shape (n_rows, n_labels), or None
        True where a label is observed, for every row of the dataset. None hides nothing.
    """

    train_indices: Array
    test_indices: Array
    validation_indices: Array = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    view_mask: Array | None = None
    label_mask: Array | None = None

    @classmethod
    def from_test_indices(cls, row_count: int, test_indices: Array) -> Self:
        """Return the split that trains on every row outside `test_indices`."""
        test_indices = np.asarray(test_indices, dtype=np.int64)
        return cls(np.delete(np.arange(row_count, dtype=np.int64), test_indices), test_indices)

    def validate(self, row_count: int, view_count: int, label_count: int) -> Self:
        """Return this split with sorted int64 indices and boolean masks, or raise `InputError`."""
        parts = [
            np.asarray(part) for part in (self.train_indices, self.test_indices, self.validation_indices)
        ]
        rows = np.concatenate([part.ravel() for part in parts if part.size] or [np.empty(0)])
        if not (parts[0].size and parts[1].size):
            raise InputError("A predefined split needs at least one training row and one test row.")
        if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= row_count:
            raise InputError(f"The indices of a predefined split must be integers from 0 to {row_count - 1}.")
        if np.bincount(rows).max() > 1:
            raise InputError(f"Row index {np.bincount(rows).argmax()} occurs twice in a predefined split.")
        train_indices, test_indices, validation_indices = (
            np.sort(part, axis=None).astype(np.int64) for part in parts
        )
        view_mask, label_mask = self.view_mask, self.label_mask
        if view_mask is not None:
            view_mask = validate_view_mask(view_mask, "view_mask", (row_count, view_count))
        if label_mask is not None:
            label_mask = validate_mask(label_mask, "label_mask", (row_count, label_count), "label")
        return type(self)(train_indices, test_indices, validation_indices, view_mask, label_mask)
