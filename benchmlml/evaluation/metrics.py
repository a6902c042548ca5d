"""The built-in metrics.

Each takes n x l arrays: 0/1 labels `Y`, finite `scores`, 0/1 `predictions` and, if labels are hidden, a
boolean `label_mask`. A hidden entry is 0 in `Y` and is treated as if it did not exist.

The rank of a label in a row is the number of labels that score at least as high, so ties count against the
algorithm. A metric with nothing to average is NaN.
"""

import math
from typing import NamedTuple

import numpy as np

from benchmlml.kit.arrays import Array

type Mask = Array | None


class _PositiveRanks(NamedTuple):
    """The positive labels of the rankable rows, row by row and best first."""

    ranks: Array
    ranks_among_positives: Array
    row_starts: Array
    positive_counts: Array


def find_rankable_rows(Y: Array, label_mask: Mask = None) -> Array:
    """Return the mask of the rows that have both a positive and a negative observed label."""
    positive_counts = np.count_nonzero(Y if label_mask is None else Y * label_mask, axis=1)
    return (positive_counts > 0) & (positive_counts < _count_observed(Y, label_mask))


def _count_observed(Y: Array, label_mask: Mask) -> Array:
    return np.full(len(Y), Y.shape[1]) if label_mask is None else np.count_nonzero(label_mask, axis=1)


def _fill_hidden(values: Array, label_mask: Mask, fill_value: float) -> Array:
    return values if label_mask is None else np.where(label_mask, values, fill_value)


def _transpose_mask(label_mask: Mask) -> Mask:
    return None if label_mask is None else label_mask.T


def _count_below(ordered: Array, rows: Array, values: Array) -> Array:
    """Count the entries below each value in its row of `ordered`, in one bisection for all values."""
    flat, width = ordered.ravel(), ordered.shape[1]
    start = rows * width
    position = start.copy()
    while width > 1:
        half = width // 2
        position += (flat[position + half] < values) * half
        width -= half
    return position - start + (flat[position] < values)


def _find_positive_cells(Y: Array, label_mask: Mask) -> tuple[Array, Array, Array, Array]:
    """Return the rankable rows' positive cells as rows and columns, and those rows' class counts."""
    rows, columns = np.divmod(np.flatnonzero(Y != 0), Y.shape[1])
    positive_counts = np.bincount(rows, minlength=len(Y))
    negative_counts = _count_observed(Y, label_mask) - positive_counts
    is_rankable = (positive_counts > 0) & (negative_counts > 0)
    is_kept = is_rankable[rows]
    return rows[is_kept], columns[is_kept], positive_counts[is_rankable], negative_counts[is_rankable]


def _rank_positives(Y: Array, scores: Array, label_mask: Mask) -> tuple[_PositiveRanks, Array]:
    """Return the ranks of the positive labels, and each rankable row's number of negative labels."""
    rows, columns, positive_counts, negative_counts = _find_positive_cells(Y, label_mask)
    label_count = Y.shape[1]
    ordered = np.sort(_fill_hidden(scores, label_mask, -np.inf), axis=1)
    ranks = label_count - _count_below(ordered, rows, scores[rows, columns])
    keys = np.sort(rows * (label_count + 1) + ranks)
    starts = np.cumsum(positive_counts) - positive_counts
    among_positives = np.searchsorted(keys, keys, side="right") - np.repeat(starts, positive_counts)
    return _PositiveRanks(keys % (label_count + 1), among_positives, starts, positive_counts), negative_counts


def _compute_mean(values: Array) -> float:
    return float(values.mean()) if values.size else math.nan


def _compute_f1(Y: Array, predictions: Array, label_mask: Mask, axis: int | None) -> Array:
    """Return F1 along an axis; NaN where nothing is positive or predicted."""
    predictions = _fill_hidden(predictions, label_mask, 0)
    hit_counts = np.count_nonzero(np.logical_and(Y, predictions), axis=axis)
    totals = np.count_nonzero(Y, axis=axis) + np.count_nonzero(predictions, axis=axis)
    return 2 * hit_counts / np.where(totals > 0, totals, np.nan)


def compute_average_precision(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    positives, _ = _rank_positives(Y, scores, label_mask)
    sums = np.add.reduceat(positives.ranks_among_positives / positives.ranks, positives.row_starts)
    return _compute_mean(sums / positives.positive_counts)


def compute_one_error(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    scores = _fill_hidden(scores, label_mask, -np.inf)
    has_negative_on_top = ((scores == scores.max(axis=1, keepdims=True)) & (Y == 0)).any(axis=1)
    return _compute_mean(has_negative_on_top[find_rankable_rows(Y, label_mask)])


def compute_ranking_loss(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    positives, negative_counts = _rank_positives(Y, scores, label_mask)
    inversions = np.add.reduceat(positives.ranks - positives.ranks_among_positives, positives.row_starts)
    return _compute_mean(inversions / (positives.positive_counts * negative_counts))


def compute_coverage(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    lowest_positive = np.where(Y != 0, scores, np.inf).min(axis=1, keepdims=True)
    worst_ranks = np.count_nonzero(_fill_hidden(scores, label_mask, -np.inf) >= lowest_positive, axis=1)
    is_rankable = find_rankable_rows(Y, label_mask)
    return _compute_mean((worst_ranks[is_rankable] - 1) / _count_observed(Y, label_mask)[is_rankable])


def compute_macro_auc(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    """Average Mann and Whitney's statistic over the labels: a tie counts half, as in a ROC curve."""
    labels, rows, positive_counts, negative_counts = _find_positive_cells(Y.T, _transpose_mask(label_mask))
    ordered, values = _fill_hidden(scores, label_mask, np.inf).T.copy(), scores[rows, labels]
    ordered.sort(axis=1)
    below = _count_below(ordered, labels, values)
    not_above = _count_below(ordered, labels, np.nextafter(values, np.inf))
    starts = np.cumsum(positive_counts) - positive_counts
    wins = (np.add.reduceat(below + not_above, starts) - positive_counts**2) / 2
    return _compute_mean(wins / (positive_counts * negative_counts))


def compute_macro_average_precision(
    Y: Array, scores: Array, predictions: Array, label_mask: Mask = None
) -> float:
    return compute_average_precision(Y.T, scores.T, predictions.T, _transpose_mask(label_mask))


def compute_top_k_auc(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    """Integrate the pooled ROC curve of predicting each row's k best labels, from k = 1 to all."""
    order = np.lexsort((Y, -_fill_hidden(scores, label_mask, -np.inf)), axis=1)
    hits, false_alarms = (
        np.take_along_axis(cells, order, axis=1).sum(axis=0).cumsum()
        for cells in (Y != 0, _fill_hidden(Y == 0, label_mask, False))
    )
    if hits[-1] == 0 or false_alarms[-1] == false_alarms[0]:
        return math.nan
    return float(np.trapezoid(hits / hits[-1], false_alarms) / (false_alarms[-1] - false_alarms[0]))


def compute_hamming_loss(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    is_wrong = np.not_equal(Y, predictions)
    return _compute_mean(is_wrong if label_mask is None else is_wrong[label_mask])


def compute_subset_accuracy(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    is_correct = np.equal(Y, _fill_hidden(predictions, label_mask, 0)).all(axis=1)
    return _compute_mean(is_correct[_count_observed(Y, label_mask) > 0])


def compute_micro_f1(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    return float(_compute_f1(Y, predictions, label_mask, None))


def compute_macro_f1(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    by_label = _compute_f1(Y, predictions, label_mask, 0)
    return _compute_mean(by_label[~np.isnan(by_label)])


def compute_example_f1(Y: Array, scores: Array, predictions: Array, label_mask: Mask = None) -> float:
    by_row = np.nan_to_num(_compute_f1(Y, predictions, label_mask, 1), nan=1.0)
    return _compute_mean(by_row[_count_observed(Y, label_mask) > 0])
