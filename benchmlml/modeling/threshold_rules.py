"""The rules that turn scores into predictions, alike for every algorithm."""

from dataclasses import dataclass

import numpy as np

from benchmlml.kit.arrays import Array

FITTED_RULES = ("global", "per-label", "at-least-one")
"""The rules that need held-out scores."""

_MIN_POSITIVES = 5
"""With fewer held-out positives, a label's own threshold would be noise, and it gets the global one."""


@dataclass(frozen=True, eq=False)
class ThresholdRule:
    """Predicts the labels whose score exceeds `thresholds`, and each row's `top_count` best labels.

    With neither, the estimator's own predictions are kept.
    """

    name: str = "native"
    thresholds: Array | None = None
    top_count: int = 0

    def apply(self, scores: Array, native_predictions: Array) -> Array:
        """Return boolean predictions of the shape of `scores`."""
        if self.name == "native":
            return native_predictions
        predictions = np.zeros(scores.shape, bool) if self.thresholds is None else scores > self.thresholds
        if self.top_count:
            best_labels = np.argsort(-scores, axis=1, kind="stable")[:, : self.top_count]
            np.put_along_axis(predictions, best_labels, True, axis=1)
        return predictions


def make_fixed_rule(name: str) -> ThresholdRule:
    """Return the rule `native` or `top-K`, which need no data."""
    return ThresholdRule(name, top_count=0 if name == "native" else int(name.removeprefix("top-")))


def fit_threshold_rule(name: str, scores: Array, Y: Array, label_mask: Array | None) -> ThresholdRule:
    """Fit one of `FITTED_RULES` to the observed entries of held-out scores and labels."""
    is_observed = np.ones(Y.shape, dtype=bool) if label_mask is None else label_mask
    thresholds = np.full(Y.shape[1], _find_best_f1_threshold(scores[is_observed], Y[is_observed]))
    if name == "per-label":
        for label in np.flatnonzero(np.count_nonzero(Y * is_observed, axis=0) >= _MIN_POSITIVES):
            rows = is_observed[:, label]
            thresholds[label] = _find_best_f1_threshold(scores[rows, label], Y[rows, label])
    return ThresholdRule(name, thresholds, top_count=int(name == "at-least-one"))


def _find_best_f1_threshold(scores: Array, labels: Array) -> float:
    """Return the t that maximises the F1 of `scores > t`, midway between two scores."""
    candidates, ordered = np.sort(scores[labels != 0]), np.sort(scores)
    if not len(candidates):
        return float(np.finfo(np.float64).max)
    # The best cut lies just below a positive's score.
    below_counts = np.searchsorted(ordered, candidates)
    hit_counts = len(candidates) - np.searchsorted(candidates, candidates)
    cut = below_counts[np.argmax(hit_counts / (len(ordered) - below_counts + len(candidates)))]
    upper_limit = np.nextafter(ordered[cut], -np.inf)
    return float(min(ordered[cut - 1] / 2 + ordered[cut] / 2, upper_limit) if cut else upper_limit)
