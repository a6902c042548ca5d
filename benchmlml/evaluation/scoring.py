"""Applies metrics to an algorithm's outputs."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array
from benchmlml.modeling.estimator_outputs import accepts_keyword
from benchmlml.modeling.output_validation import validate_labels, validate_scores
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.records import Metric, resolve_callable


def score(
    Y: Any, scores: Any, predictions: Any, metrics: Sequence[str] | None = None, *, label_mask: Any = None
) -> dict[str, float]:
    """Compute metrics of scores and predictions.

    Parameters
    ----------
    Y : array-like, sparse matrix or DataFrame, shape (n_rows, n_labels)
        The true 0/1 labels. NaN marks a missing label.
    scores : array-like or DataFrame, shape (n_rows, n_labels)
        Finite scores; a higher score means a likelier label.
    predictions : array-like, sparse matrix or DataFrame, shape (n_rows, n_labels)
        The predicted 0/1 labels.
    metrics : sequence of str, optional
        The names of registered metrics. The default is all that reports show without being asked.
    label_mask : array-like, shape (n_rows, n_labels), optional
        1 where a label is observed. Only observed entries are scored.

    Returns
    -------
    dict of str to float
        The value of each metric; NaN if it has nothing to average. DataFrames are first aligned by
        their column names, and by their index if it holds the same values in another order.

    Raises
    ------
    InputError
        If a metric is unknown, a shape or a column name differs, a score is not finite, or a label is
        neither 0 nor 1.
    """
    registered = get_registry().metrics
    names = [metrics] if isinstance(metrics, str) else metrics
    selected = (
        [item for item in registered if item.default]
        if names is None
        else [registered[name] for name in names]
    )
    Y, scores, predictions, label_mask = _align_frames(Y, scores, predictions, label_mask)
    Y = np.asarray(Y.toarray() if hasattr(Y, "toarray") else Y)
    if Y.ndim != 2 or Y.size == 0:
        raise InputError(f"Y must have one row per instance and one column per label, not shape {Y.shape}.")
    is_observed = Y == Y
    if label_mask is not None:
        is_observed &= validate_labels("label_mask", label_mask, Y.shape)
    return apply_metrics(
        selected,
        validate_labels("Y", np.where(is_observed, Y, 0), Y.shape),
        validate_scores(scores, Y.shape),
        validate_labels("predictions", predictions, Y.shape),
        is_observed,
    )


def apply_metrics(
    metrics: Iterable[Metric], Y: Array, scores: Array, predictions: Array, label_mask: Array | None = None
) -> dict[str, float]:
    """Apply metrics to validated arrays, as read-only views so that no metric can affect the next.

    A metric whose function has no `label_mask` parameter receives the rows without a hidden label.
    """
    if label_mask is not None and label_mask.all():
        label_mask = None
    arrays: list[Array] = [
        (Y if label_mask is None else Y * label_mask).astype(np.int32, copy=False).view(),
        scores.astype(np.float64, copy=False).view(),
        predictions.astype(np.int32, copy=False).view(),
    ]
    for array in arrays:
        array.flags.writeable = False
    values = {}
    for metric in metrics:
        function = resolve_callable(metric.function)
        if label_mask is None:
            value = function(*arrays)
        elif accepts_keyword(function, "label_mask"):
            value = function(*arrays, label_mask=label_mask.copy())
        else:
            is_complete = label_mask.all(axis=1)
            value = function(*(array[is_complete] for array in arrays)) if is_complete.any() else None
        values[metric.name] = math.nan if value is None else float(value)
    return values


def drop_missing_metrics(values: dict[str, float]) -> dict[str, float]:
    """Return the entries of `values` that are finite."""
    return {name: value for name, value in values.items() if math.isfinite(value)}


def _align_frames(*tables: Any) -> list[Any]:
    """Order the columns and rows of each DataFrame like those of the first that has names."""
    aligned, reference = list(tables), None
    for position, table in enumerate(tables):
        # Columns that are numbered 0, 1, ... carry no names, and are matched by position.
        if not hasattr(table, "iloc") or table.ndim != 2:
            continue
        reference = table if reference is None else reference
        is_named = all(list(frame.columns) != list(range(frame.shape[1])) for frame in (table, reference))
        if not table.columns.equals(reference.columns):
            if _is_permutation(table.columns, reference.columns):
                table = table[reference.columns]
            elif is_named and table.columns.isin(reference.columns).any():
                difference = table.columns.symmetric_difference(reference.columns, sort=False)
                raise InputError(
                    f"The DataFrames do not have the same label columns: {list(difference[:5])}."
                )
        aligned[position] = (
            table.loc[reference.index] if _is_permutation(table.index, reference.index) else table
        )
    return aligned


def _is_permutation(first: Any, second: Any) -> bool:
    return len(first) == len(second) and first.is_unique and bool(first.isin(second).all())
