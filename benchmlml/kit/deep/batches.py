"""Rows as tensors: z-scored views, labels and masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from benchmlml.kit.arrays import Array, Matrix, dense, get_view_slices
from benchmlml.kit.scaling import column_moments
from benchmlml.kit.validation import LabelledRows

_CHUNK_ROW_COUNT = 512


@dataclass(frozen=True)
class Batch:
    """Some rows of a dataset, on the training device. All tensors but `indices` are float32.

    Attributes
    ----------
    views : list of Tensor of shape (b, d_v)
        The z-scores of each view; 0 in the rows where the view is hidden.
    view_mask : Tensor of shape (b, view_count)
        1 where a view is observed.
    Y : Tensor of shape (b, l)
        The 0/1 labels; 0 where hidden.
    label_mask : Tensor of shape (b, l)
        1 where a label is observed.
    indices : Tensor of shape (b,)
        Each row's index among the training rows.
    epoch : Tensor of shape ()
        The number of completed epochs.
    """

    views: list[Tensor]
    view_mask: Tensor
    Y: Tensor
    label_mask: Tensor
    indices: Tensor
    epoch: Tensor

    def take_rows(self, indices: Tensor) -> Self:
        """Select rows.

        Parameters
        ----------
        indices : Tensor of shape (m,)
            Row indices into this batch.

        Returns
        -------
        Batch
            A copy of those rows.
        """
        return replace(
            self,
            views=[view.index_select(0, indices) for view in self.views],
            view_mask=self.view_mask.index_select(0, indices),
            Y=self.Y.index_select(0, indices),
            label_mask=self.label_mask.index_select(0, indices),
            indices=self.indices.index_select(0, indices),
        )


@dataclass(frozen=True)
class ViewScaler:
    """The column means and standard deviations, each from the training rows that have the column's view."""

    view_sizes: list[int]
    mean: Array
    deviation: Array

    @classmethod
    def from_rows(cls, X: Matrix, views: Sequence[int] | None, view_mask: Array | None) -> Self:
        """Compute the statistics of X (n x d). A view without observed rows is left unscaled."""
        slices = get_view_slices(views, X.shape[1])
        view_mask = _resolve_view_mask(view_mask, X.shape[0], len(slices))
        mean, deviation = np.zeros(X.shape[1]), np.ones(X.shape[1])
        for view, columns in enumerate(slices):
            values = X[:, columns][view_mask[:, view]]
            if values.shape[0]:
                mean[columns], deviation[columns] = column_moments(values)
        return cls([columns.stop - columns.start for columns in slices], mean, deviation)

    def scale_views(
        self, X: Matrix, view_mask: Array | None, dtype: torch.dtype
    ) -> tuple[list[Tensor], Tensor]:
        """Return the z-scores of each view of X, with 0 where it is hidden, and the view mask."""
        row_count = X.shape[0]
        view_mask = _resolve_view_mask(view_mask, row_count, len(self.view_sizes))
        views = [torch.zeros(row_count, size, dtype=dtype) for size in self.view_sizes]
        for start in range(0, row_count, _CHUNK_ROW_COUNT):
            chunk = dense(X[start : start + _CHUNK_ROW_COUNT])
            for view, columns in enumerate(get_view_slices(self.view_sizes, X.shape[1])):
                rows = np.flatnonzero(view_mask[start : start + _CHUNK_ROW_COUNT, view])
                z_scores = (chunk[rows, columns] - self.mean[columns]) / self.deviation[columns]
                views[view].numpy()[start + rows] = z_scores
        return views, torch.tensor(view_mask.astype(np.float32), dtype=dtype)

    def build_batch(self, rows: LabelledRows, device: torch.device) -> Batch:
        """Convert `rows` to one float32 batch on `device`."""
        views, view_mask = self.scale_views(rows.X, rows.view_mask, torch.float32)
        label_mask = np.ones_like(rows.Y) if rows.label_mask is None else rows.label_mask
        return Batch(
            [view.to(device) for view in views],
            view_mask.to(device),
            torch.from_numpy(rows.Y.astype(np.float32)).to(device),
            torch.from_numpy(label_mask.astype(np.float32)).to(device),
            torch.arange(len(rows.Y), device=device),
            torch.zeros((), dtype=torch.float32, device=device),
        )


def _resolve_view_mask(view_mask: Array | None, row_count: int, view_count: int) -> Array:
    if view_mask is None:
        return np.ones((row_count, view_count), dtype=bool)
    if view_mask.shape[1] != view_count:
        raise ValueError(f"view_mask has {view_mask.shape[1]} columns, but views defines {view_count}.")
    return view_mask
