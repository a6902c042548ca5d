"""LIFT: each label gets its own features, the distances to clusters of its positive and negative rows."""

from typing import override

import numpy as np
from scipy.special import expit

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number, distances
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import check_magnitude
from benchmlml.kit.sparse_products import convert_to_fastest_format
from benchmlml_baselines.single_view._clustering import fit_k_means
from benchmlml_baselines.single_view._svm import fit_linear_svm, fit_platt_scaling

_FOLD_COUNT = 5


def _compute_centre_distances(X: Matrix, centres: Array) -> Array:
    return np.sqrt(distances.squared_distances(X, centres))


class LIFT(Estimator):
    """Label-specific features from clustering (Zhang and Wu, 2015).

    Each label has a calibrated linear SVM on the distances to m k-means centres of each of its classes.

    Parameters
    ----------
    ratio : float
        m is the ceiling of this fraction of the smaller class's size.
    cost : float
        The SVM's weight of the hinge loss.
    random_state : int or None
        The seed of the clustering and of the calibration folds.
    """

    score_type = "probability"

    def __init__(self, ratio: float = 0.1, cost: float = 1, random_state: int | None = 0) -> None:
        self.ratio = ratio
        self.cost = cost
        self.random_state = random_state

    @override
    def check_params(self) -> None:
        check_number("ratio", self.ratio, 0, 1, exclusive=True)
        check_number("cost", self.cost, exclusive=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        check_magnitude(X)
        X = shared.get("fastest format", lambda: convert_to_fastest_format(X))
        rng = np.random.default_rng(self.random_state)
        self.frequencies_ = Y.mean(axis=0)
        positives = Y.sum(axis=0)
        m = np.ceil(self.ratio * np.minimum(positives, len(Y) - positives)).astype(int)
        max_centres = 2 * m.max()
        require_memory(
            5 * 8.0 * len(Y) * max_centres, f"the distances from {len(Y):,} rows to {max_centres:,} centres"
        )
        self.models_ = {
            int(j): self._fit_label(X, 2 * Y[:, j] - 1, int(m[j]), rng) for j in np.flatnonzero(m)
        }
        self.threshold_ = 0.5

    def _fit_label(self, X: Matrix, y: Array, m: int, rng: np.random.Generator) -> tuple[Array, Array, float]:
        """Return the centres, and the weights and intercept that give the probability's logit."""
        centres = np.vstack([fit_k_means(X[y == sign], m, 100, rng)[0] for sign in (1, -1)])
        F = _compute_centre_distances(X, centres)
        folds = rng.permutation(len(y)) % _FOLD_COUNT
        held_out = np.empty(len(y))
        for fold in np.unique(folds):
            in_fold = folds == fold
            w, b = fit_linear_svm(F[~in_fold], y[~in_fold], self.cost)
            held_out[in_fold] = F[in_fold] @ w + b
        slope, offset = fit_platt_scaling(held_out, y)
        w, b = fit_linear_svm(F, y, self.cost)
        return centres, slope * w, float(slope * b + offset)

    @override
    def _scores(self, X: Matrix) -> Array:
        X = convert_to_fastest_format(X)
        scores = np.tile(self.frequencies_, (X.shape[0], 1))
        for label, (centres, w, b) in self.models_.items():
            scores[:, label] = expit(_compute_centre_distances(X, centres) @ w + b).clip(1e-7, 1 - 1e-7)
        return scores

    @override
    def warm_up(self) -> None:
        distances.warm_up()
