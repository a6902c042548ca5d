"""Detects an estimator whose output for a test row depends on the other test rows."""

import numpy as np

from benchmlml.kit.arrays import Array
from benchmlml.kit.validation import LabelledRows
from benchmlml.modeling.estimator_adapter import EstimatorAdapter

_PROBE_COUNT = 4
_BATCH_SIZE = 12
_TOLERANCE = 1e-3


class RowDependenceError(RuntimeError):
    """An estimator uses statistics of the test rows, so its scores are not comparable."""


def check_row_independence(adapter: EstimatorAdapter, test: LabelledRows) -> None:
    """Score a few rows in two batches, and raise RowDependenceError if their scores differ.

    The batches have equal sizes and hold those rows at equal positions, so that neither rounding nor a
    seeded generator can cause a difference.
    """
    row_count = len(test.Y)
    batch = np.linspace(0, row_count - 1, min(row_count, _BATCH_SIZE)).astype(np.intp)
    probe_count = min(_PROBE_COUNT, len(batch) // 2)
    if not probe_count:
        return

    def score_probes(indices: Array) -> Array:
        X = test.X.iloc[indices] if hasattr(test.X, "iloc") else test.X[indices]
        scores, _ = adapter.compute_outputs(X, None if test.view_mask is None else test.view_mask[indices])
        return scores[:probe_count, adapter.constant_labels < 0]

    scores = score_probes(batch)
    other_batch = np.where(np.arange(len(batch)) < probe_count, batch, batch[0])
    difference = np.abs(scores - score_probes(other_batch)).max(initial=0)
    if difference <= _TOLERANCE * np.abs(scores).max(initial=0):
        return
    # An estimator that samples when it predicts differs as much between two calls on one batch.
    if all(difference > 10 * np.abs(scores - score_probes(batch)).max() for _ in range(3)):
        raise RowDependenceError(
            f"A row's scores depend on the other test rows: another batch changes them by {difference:.3g}. "
            "Take every statistic from the training rows, and predict without batch statistics."
        )
