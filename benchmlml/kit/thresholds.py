"""The search for one decision threshold that serves all labels."""

from typing import Literal

import numpy as np

from benchmlml.kit.arrays import Array

_STEP_COUNT = 50


def tuned_threshold(scores: Array, Y: Array, criterion: Literal["accuracy", "hamming"]) -> float:
    """Find the best threshold τ for the rule "score ≥ τ", among i·max(scores)/50 for i = 0…50.

    Parameters
    ----------
    scores : ndarray of shape (n, l)
        The training scores.
    Y : ndarray of shape (n, l)
        The 0/1 labels.
    criterion : {"accuracy", "hamming"}
        "accuracy" maximises the rows' mean Jaccard index, which is 0 for two empty sets. "hamming"
        minimises the number of wrong entries.

    Returns
    -------
    float
        The smallest of the best thresholds; 0 if no score is positive.
    """
    max_score = scores.max()
    if max_score <= 0:
        return 0.0
    candidates = np.linspace(0, max_score, _STEP_COUNT + 1)
    # How many candidates each score reaches. The quotient can be one off, so the nearest is compared.
    reached = (np.maximum(scores, 0) / max_score * _STEP_COUNT + 0.5).astype(np.intp)
    reached += scores >= candidates[reached]
    by_row = criterion == "accuracy"
    row_count, bin_count = len(Y) if by_row else 1, _STEP_COUNT + 2
    if by_row:
        reached += bin_count * np.arange(row_count)[:, None]

    def count_at_least(cells: Array) -> Array:
        histogram = np.bincount(cells, minlength=row_count * bin_count).reshape(row_count, bin_count)
        return histogram[:, :0:-1].cumsum(axis=1)[:, ::-1]

    is_positive = Y != 0
    predicted, true_positives = count_at_least(reached.ravel()), count_at_least(reached[is_positive])
    if by_row:
        quality = (
            true_positives / np.maximum(is_positive.sum(axis=1)[:, None] + predicted - true_positives, 1)
        ).mean(axis=0)
    else:
        quality = (2 * true_positives - predicted)[0]
    # Equal means can differ in their last digits when they are sums of different fractions.
    return float(candidates[np.argmax(quality >= quality.max() - 1e-12)])
