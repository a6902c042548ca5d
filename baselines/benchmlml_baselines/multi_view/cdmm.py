"""CDMM: consistency and diversity across views (Zhao et al., 2021), as its authors' program computes it."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np

from benchmlml.kit import Array, DivergenceError, Matrix, SharedWork, check_number
from benchmlml.kit.backends import Backend, DeviceArray, get_backend
from benchmlml.kit.distances import squared_distances
from benchmlml.kit.kernels import KernelModel, ridge_solver, training_kernel
from benchmlml.kit.scaling import column_moments
from benchmlml.kit.thresholds import tuned_threshold
from benchmlml_baselines.multi_view._views import WeightedViews, compute_view_weights, normalize_views

_TOLERANCE = 1e-11
_MAX_RECOMPUTED_WIDTH = 128  # The distances of a narrower view are computed as fast as they are read back.


class CDMM(WeightedViews):
    """One kernel ridge regression per view, with a penalty on the dependence between views.

    For each view X_v (n x d_v, L2-normalised rows) and the smoothed labels T = YΓ, it solves::

        (Ω_v + α K_v Ω_v + I/C) B_v = T,        K_v = Σ_{w≤v} Σ_{u≠w} H Ω_u H.

    Ω_v is the view's Gaussian kernel, H is the centring matrix, and Γ is the normalised label graph. The
    scores are Σ_v θ_v k(X, X_v) B_v, where the view weights θ depend on the errors ‖Ω_v B_v − T‖².

    Parameters
    ----------
    alpha : float, default=1e-4
        The weight α of the diversity term.
    view_penalty : float, default=1e5
        The penalty on ‖θ‖². A large value makes the view weights equal.
    C : float, default=1.0
        The inverse of the ridge weight.
    sigma : float, default=0.5
        The kernel width σ in exp(−‖a − b‖²/σ).
    eta : float, default=0.8
        The weight of label agreement, against feature similarity, in the label graph.
    epsilon : float, default=0.01
        Edges of the label graph with a smaller weight are removed.
    views : sequence of int, optional
        The column count of each view. By default, all columns form one view.
    device : str, optional
        Where the kernel arithmetic runs: the CPU by default, or a CUDA device.

    Attributes
    ----------
    view_weights_ : ndarray of shape (view_count,)
        The weights θ.
    """

    def __init__(
        self,
        alpha: float = 1e-4,
        view_penalty: float = 1e5,
        C: float = 1.0,
        sigma: float = 0.5,
        eta: float = 0.8,
        epsilon: float = 0.01,
        views: Sequence[int] | None = None,
        device: str | None = None,
    ) -> None:
        self.alpha = alpha
        self.view_penalty = view_penalty
        self.C = C
        self.sigma = sigma
        self.eta = eta
        self.epsilon = epsilon
        self.views = views
        self.device = device

    @override
    def check_params(self) -> None:
        check_number("alpha", self.alpha)
        for name in ("view_penalty", "C", "sigma"):
            check_number(name, getattr(self, name), exclusive=True)
        for name in ("eta", "epsilon"):
            check_number(name, getattr(self, name), 0, 1)

    @override
    def warm_up(self) -> None:
        get_backend(self.device).warm_up()

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        key, backend = ("cdmm", tuple(self.views or ())), get_backend(self.device)
        views = shared.get(key, lambda: normalize_views(X, self.views))
        n, h = len(Y), len(views)
        affinities = shared.get((key, "labels"), lambda: _compute_label_affinities(views, Y))
        T = Y @ self._build_label_graph(*affinities)
        backend.require_memory(8 * n * n * (h + 3 if h > 1 else 1), f"CDMM's kernel matrices of {n:,} rows")
        view_distances = shared.get(
            (key, "distances", self.device),
            lambda: [
                backend.compute_squared_distances(view) if view.size > _MAX_RECOMPUTED_WIDTH * n else None
                for view in views
            ],
        )
        kernels = [
            training_kernel(view, self.sigma, distances, device=self.device)
            for view, distances in zip(views, view_distances, strict=True)
        ]
        if h == 1 or self.alpha == 0:
            coefficients = [
                ridge_solver(kernel, 1 / self.C, "C", device=self.device)(T) for kernel in kernels
            ]
            fits = [T - B / self.C for B in coefficients]
        else:
            total, K = sum(kernels[1:], kernels[0]), backend.make_zeros((n, n))
            coefficients, fits = [], []
            while kernels:
                K += total
                K -= kernels[0]
                B, fit = self._solve_view(backend, kernels.pop(0), K, T)
                coefficients.append(B)
                fits.append(fit)
        errors = np.array([_sum_squares(fit - T) for fit in fits])
        self.view_weights_ = compute_view_weights(errors, self.view_penalty)
        self.models_ = [KernelModel(view, self.sigma, B) for view, B in zip(views, coefficients, strict=True)]
        self.threshold_ = tuned_threshold(np.tensordot(self.view_weights_, fits, 1), Y, "hamming")

    @override
    def _scores(self, X: Matrix) -> Array:
        terms = zip(self.view_weights_, self.models_, normalize_views(X, self.views), strict=True)
        return np.sum([theta * model.scores(view, self.device) for theta, model, view in terms], axis=0)

    def _build_label_graph(self, agreement: Array, similarity: Array) -> Array:
        A = self.eta * agreement + (1 - self.eta) * similarity
        A[self.epsilon > A] = 0
        np.fill_diagonal(A, 1)
        roots = np.sqrt(A.sum(axis=1) + 1e-10)
        return A / np.outer(roots, roots)

    def _solve_view(
        self, backend: Backend, kernel: DeviceArray, K: DeviceArray, T: Array
    ) -> tuple[Array, Array]:
        """Return B and ΩB for (Ω + α HKH Ω + I/C) B = T. Ω and K are lower triangles; Ω is overwritten.

        While α‖HKH‖ is small, B = (Ω + I/C)⁻¹(T − α HKH ΩB) converges in a few iterations on one Cholesky
        factor. Otherwise M = I + α HKH gives the symmetric system (Ω + M⁻¹/C) B = M⁻¹T.
        """

        def multiply_symmetric(symmetric: DeviceArray, B: Array) -> Array:
            return backend.download(backend.multiply_symmetric(symmetric, backend.upload(B)))

        (n, label_count), alpha, C = T.shape, self.alpha, self.C
        means = multiply_symmetric(K, np.ones((n, 1))) / n
        squared_norm = 2 * _sum_squares(K) - _sum_squares(K.diagonal())
        rate = alpha * math.sqrt(max(squared_norm - 2 * n * _sum_squares(means) + means.sum() ** 2, 1))
        # An iteration takes 4n²l operations, inefficiently if l is small; the inverse of M takes n³.
        break_even_iterations = n / (4 * max(label_count, 16))
        if rate < _TOLERANCE ** (1 / break_even_iterations):
            solve, target = ridge_solver(kernel, 1 / C, "C", device=self.device), T
            while True:
                B = solve(target)
                fit = target - B / C
                penalty = alpha * multiply_symmetric(K, fit - fit.mean(axis=0))
                previous, target = target, T - (penalty - penalty.mean(axis=0))
                if np.linalg.norm(target - previous) <= _TOLERANCE * np.linalg.norm(T):
                    return B, fit
        offsets, M = backend.upload(alpha * (means - means.mean() / 2)), alpha * K
        height = backend.get_block_height(n)
        for start in range(0, n, height):
            rows, columns = slice(start, start + height), slice(start + height)
            M[rows, columns] -= offsets[rows] + offsets[columns].T
        backend.add_to_diagonal(M, 1)
        try:
            inverse = backend.invert_symmetric(backend.factorize(M))
        except np.linalg.LinAlgError:
            message = f"The diversity term is singular to working precision. Lower alpha={alpha:g}."
            raise DivergenceError(message) from None
        kernel *= C
        kernel += inverse
        B = C * ridge_solver(kernel, 0, "C or alpha", device=self.device)(multiply_symmetric(inverse, T))
        return B, multiply_symmetric(inverse, T - B / C)


def _compute_label_affinities(views: list[Matrix], Y: Array) -> tuple[Array, Array]:
    """Return how often two labels agree, and the mean over the views of 1 − their feature distance.

    A label's features are the sum of its positive rows and their count, standardised over the labels.
    """
    (n, label_count), signs = Y.shape, 2 * Y - 1
    similarity = np.ones((label_count, label_count))
    for view in views:
        sums = np.column_stack([(view.T @ Y).T, Y.sum(axis=0)])
        mean, deviation = column_moments(sums)
        distances = squared_distances((sums - mean) / deviation)
        similarity -= np.sqrt(distances * (label_count - 1) / label_count) / len(views)
    return (1 + signs.T @ signs / n) / 2, similarity


def _sum_squares(values: DeviceArray) -> float:
    vector = values.ravel()
    return float(vector @ vector)
