"""The joint non-negative factorisation X ≈ VUᵀ of all views, which iMvWL and ICM2L share."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np
from scipy import sparse

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number, gram, sparse_products
from benchmlml.kit.arrays import get_view_slices
from benchmlml.kit.compilation import compile_loop
from benchmlml.kit.labels import compute_label_frequencies
from benchmlml.kit.memory import require_memory
from benchmlml.kit.proximal import compute_inner_product
from benchmlml.kit.scaling import column_range, min_max
from benchmlml_baselines.multi_view import _codes
from benchmlml_baselines.multi_view._hybrid_matrix import HybridMatrix

type Block = tuple[Array, slice]
"""The rows in which a view is observed, and the view's columns."""

_EPSILON = 1e-10
_MIN_FLOAT32_RANK = 128
"""From this rank on, the products with the factors dominate a fit, and are computed in float32."""
_MIN_FLOAT32_ENTRY = np.float32(1e-18)
"""Products of smaller float32 entries would be subnormal numbers, which are slow."""


def apply_multiplicative_update(A: Array, numerator: Array, denominator: Array) -> Array:
    """Return A ⊙ numerator ⊘ (denominator + 10⁻¹⁰)."""
    return numerator / (denominator + _EPSILON) * A


def has_converged(J: Sequence[float]) -> bool:
    """Return whether the last change of the objective was at most 10⁻⁵ of its value."""
    return len(J) > 1 and abs(J[-1] - J[-2]) <= 1e-5 * J[-1]


class Factors:
    """Non-negative V (n x k) and U (d x k, the stacked U_v), with the term ‖X − VUᵀ‖².

    If `blocks` is given, the term covers only those blocks, and X must be 0 outside them.
    """

    def __init__(self, X: HybridMatrix, V: Array, U: Array, blocks: Sequence[Block] = ()) -> None:
        self.X, self._blocks = X, blocks
        self.V, self._U = np.array(V, X.dtype, order="C"), np.array(U, X.dtype, order="C")
        self._floor = _MIN_FLOAT32_ENTRY if X.dtype == np.float32 else 0.0
        self._update_grams()

    @property
    def U(self) -> Array:
        """The basis, in float64."""
        return np.where(self._floor < self._U, self._U, 0).astype(np.float64)

    def update(self, gain: Array, curvature: Array, loss: Array | None = None) -> float:
        """Update U and then V, and return ‖X − VUᵀ‖².

        Half the gradient in V of the method's other terms is V·curvature + loss − gain, all non-negative.
        """
        V, U, curvature = self.V, self._U, curvature.astype(self.X.dtype)
        columns = [columns for _, columns in self._blocks] or [slice(None)]
        denominator = np.vstack([U[view] @ VtV for view, VtV in zip(columns, self._grams, strict=True)])
        _update_factor(U, self.X.multiply_transposed(V), None, denominator, self._floor)

        basis_grams = [U[view].T @ U[view] for view in columns]
        denominator = V @ (curvature if self._blocks else curvature + basis_grams[0])
        for (rows, _), UtU in zip(self._blocks, basis_grams, strict=False):
            denominator[rows] += V[rows] @ UtU
        if loss is not None:
            denominator += loss
        cross_term = _update_factor(V, self.X @ U, gain, denominator, self._floor)
        self._update_grams()
        squared_fit = compute_inner_product(np.array(self._grams, float), np.array(basis_grams, float))
        return self.X.squared_norm - 2 * cross_term + squared_fit

    def _update_grams(self) -> None:
        self.VtV = self.V.T @ self.V
        self._grams = [(part := self.V[rows]).T @ part for rows, _ in self._blocks] or [self.VtV]


@compile_loop(fastmath={"contract", "reassoc"}, error_model="numpy")
def _update_factor(A: Array, product: Array, gain: Array | None, denominator: Array, floor: float) -> float:
    """Multiply A in place by (product + gain) ⊘ (denominator + 10⁻¹⁰), and return ⟨A, product⟩."""
    total, epsilon = 0.0, A.dtype.type(_EPSILON)
    for i in range(len(A)):
        for j in range(A.shape[1]):
            numerator = product[i, j] if gain is None else product[i, j] + gain[i, j]
            value = numerator / (denominator[i, j] + epsilon) * A[i, j]
            A[i, j] = value = value if value > floor else floor
            total += value * product[i, j]
    return total


class FactorisationEstimator(Estimator):
    """A method on min-max features that scores a new row x by its code, the z ≥ 0 with least ‖x − Uz‖.

    It predicts each row's ⌈c⌉ best labels, where c is the mean label count of a training row.
    """

    models_label_pairs = True
    k: int | None
    iterations: int
    views: Sequence[int] | None
    random_state: int | None
    basis_: Array
    """U, of shape (d, k)."""
    weights_: Array
    """The map from a code to its scores, of shape (k, l)."""

    @override
    def check_params(self) -> None:
        if self.k is not None:
            check_number("k", self.k, 1, integer=True)
        check_number("iterations", self.iterations, 1, integer=True)

    @override
    def warm_up(self) -> None:
        gram.warm_up()
        _codes.warm_up()
        for dtype in (np.float32, np.float64):
            sparse_products.warm_up(dtype)
            ones = np.ones((1, 1), dtype)
            Factors(HybridMatrix(np.ones((1, 1)), dtype), ones, ones).update(ones, ones)

    def _initialize_factors(
        self,
        X: Matrix,
        Y: Array,
        shared: SharedWork,
        view_mask: Array | None = None,
        label_mask: Array | None = None,
    ) -> tuple[Factors, Array]:
        """Scale the features, and return the first V and U, and the first W (k x l)."""
        (n, d), columns = X.shape, get_view_slices(self.views, X.shape[1])
        k = self.k or max(1, min(view.stop - view.start for view in columns) // 2)
        require_memory(8 * k * (5 * n + 4 * d + 4 * k), f"factors of {k:,} columns (see k)")
        blocks = [] if view_mask is None or view_mask.all() else self._list_blocks(view_mask, d)
        key = "min-max", tuple(self.views or ()), bool(blocks)
        self.range_, scaled = shared.get(key, lambda: _scale_features(X, blocks))
        dtype = np.float32 if k >= _MIN_FLOAT32_RANK else np.float64
        features = shared.get((key, dtype), lambda: HybridMatrix(scaled, dtype))
        self.n_predicted_ = math.ceil(round(compute_label_frequencies(Y, label_mask).sum(), 9))
        V, U, W = self._draw_start((n, k), (d, k), (k, Y.shape[1]))
        return Factors(features, V, U, blocks), W

    def _draw_start(self, *shapes: tuple[int, int]) -> list[Array]:
        rng = np.random.default_rng(self.random_state)
        return [rng.random(shape) for shape in shapes]

    def _list_blocks(self, view_mask: Array, feature_count: int) -> list[Block]:
        columns = get_view_slices(self.views, feature_count)
        if view_mask.shape[1] != len(columns):
            raise ValueError(f"view_mask has {view_mask.shape[1]} columns, but views is {self.views}.")
        return [(np.flatnonzero(observed), view) for observed, view in zip(view_mask.T, columns, strict=True)]

    def _store_solution(self, factors: Factors, weights: Array, objectives: Sequence[float]) -> None:
        self.basis_, self.weights_, self.n_iter_ = factors.U, weights, len(objectives)
        self.history_ = {"objective": [float(value) for value in objectives]}

    @override
    def _scores(self, X: Matrix) -> Array:
        return _codes.compute_codes(min_max(X, *self.range_), self.basis_) @ self.weights_

    @override
    def _decide(self, centred: Array) -> Array:
        best_labels = np.argsort(-centred, axis=1, kind="stable")[:, : self.n_predicted_]
        predicted = np.zeros(centred.shape, dtype=bool)
        np.put_along_axis(predicted, best_labels, True, axis=1)
        return predicted


def _scale_features(X: Matrix, blocks: Sequence[Block]) -> tuple[tuple[Array, Array], Matrix]:
    """Return the columns' observed ranges, and the min-max features with 0 where a view is hidden."""
    if not blocks:
        low, high = column_range(X)
        return (low, high), min_max(X, low, high)
    low, high, scaled_views = np.zeros(X.shape[1]), np.zeros(X.shape[1]), []
    for rows, columns in blocks:
        observed = X[rows, columns]
        if len(rows):
            low[columns], high[columns] = column_range(observed)
        scatter = sparse.eye_array(X.shape[0], format="csr")[:, rows]
        scaled_views.append(sparse.csr_array(scatter @ min_max(observed, low[columns], high[columns])))
    return (low, high), sparse.hstack(scaled_views, format="csr")
