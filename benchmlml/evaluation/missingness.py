"""Draws the view and label masks of the incomplete-data protocol."""

from dataclasses import replace

import numpy as np

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array


def add_masks(data: Dataset, split: Split, seed: int) -> Split:
    """Return `split` with its own masks, those of `data`, and those drawn at the rates of `data`."""
    view_mask = _intersect_masks(split.view_mask, data.view_mask)
    label_mask = _intersect_masks(split.label_mask, data.label_mask)
    if data.missing_views:
        view_mask = _hide_views(data, view_mask, np.random.RandomState([seed, 1]))
    if data.missing_labels:
        label_mask = _hide_labels(data, label_mask, split.train_indices, np.random.RandomState([seed, 2]))
    return replace(split, view_mask=view_mask, label_mask=label_mask)


def _intersect_masks(first: Array | None, second: Array | None) -> Array | None:
    return second if first is None else first if second is None else first & second


def _count_hidden(rate: float, count: int) -> int:
    """Return floor(rate * count) as in exact arithmetic, where 0.29 * 100 is 29."""
    return int(rate * count + 1e-9)


def _hide_views(data: Dataset, mask: Array | None, random: np.random.RandomState) -> Array:
    """Hide each view, in random order, in a fraction of all rows, so that every row keeps a view."""
    mask = np.ones((len(data.Y), data.view_count), dtype=bool) if mask is None else mask.copy()
    for view in random.permutation(data.view_count):
        order = random.permutation(len(mask))
        eligible_rows = order[(mask[:, view] & (mask.sum(axis=1) > 1))[order]]
        hidden_count = _count_hidden(data.missing_views, mask[:, view].sum())
        if hidden_count > len(eligible_rows):
            raise InputError(
                f"missing_views={data.missing_views} is too high for {data.name!r}, which has "
                f"{data.view_count} view(s): every row must keep a view, but view {view + 1} can be hidden "
                f"in only {len(eligible_rows)} rows, not {hidden_count}."
            )
        mask[eligible_rows[:hidden_count], view] = False
    return mask


def _hide_labels(
    data: Dataset, mask: Array | None, train_indices: Array, random: np.random.RandomState
) -> Array:
    """Hide a fraction of each label's positive training rows, and that fraction of its negative ones."""
    mask = np.ones(data.Y.shape, dtype=bool) if mask is None else mask.copy()
    for label in range(data.Y.shape[1]):
        rows = random.permutation(train_indices)
        rows = rows[mask[rows, label]]
        is_positive = data.Y[rows, label] != 0
        for class_rows in (rows[is_positive], rows[~is_positive]):
            mask[class_rows[: _count_hidden(data.missing_labels, len(class_rows))], label] = False
    return mask
