"""Computes metrics from stored scores: those that are not stored and, to detect edits, those that are."""

import math
from collections.abc import Iterable, Mapping, Sequence

from benchmlml.errors import InputError
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.evaluation.scoring import apply_metrics, drop_missing_metrics
from benchmlml.registry.records import Metric
from benchmlml.results.records import FoldOutputs

_TOLERANCE = 1e-9


def find_differing_metric(first: Mapping[str, float], second: Mapping[str, float]) -> str | None:
    """Return the name of a built-in metric whose two values differ by more than rounding, or None."""
    for name in (metric.name for metric in METRICS):
        if (name in first) != (name in second) or not abs(
            first.get(name, 0) - second.get(name, 0)
        ) <= _TOLERANCE:
            return name
    return None


def verify_stored_metrics(stored: Mapping[str, float], outputs: FoldOutputs, description: str) -> None:
    """Recompute the built-in metrics of the task that `description` names.

    Raises
    ------
    InputError
        If a value in `stored` is not the one that `outputs` give.
    """
    computed = _compute_metrics(METRICS, outputs)
    if name := find_differing_metric(stored, computed):
        raise InputError(
            f"The stored {name} of {description} is {stored.get(name, math.nan):.6g}, but its scores give "
            f"{computed.get(name, math.nan):.6g}. The results have been edited or damaged."
        )


def compute_added_metrics(
    metrics: Sequence[Metric], outputs: FoldOutputs, errors: dict[str, str]
) -> dict[str, float]:
    """Return the values of `metrics`. One that raises has no value, and gets a message in `errors`."""
    values: dict[str, float] = {}
    for metric in metrics:
        try:
            values |= _compute_metrics([metric], outputs)
        except Exception as error:
            errors[metric.name] = f"The metric {metric.name!r} failed: {type(error).__name__}: {error}"
    return values


def _compute_metrics(metrics: Iterable[Metric], outputs: FoldOutputs) -> dict[str, float]:
    return drop_missing_metrics(
        apply_metrics(metrics, outputs.test_labels, outputs.scores, outputs.predictions, outputs.label_mask)
    )
