"""TM3L: two-step multi-view multi-label learning (Zhao et al., 2021), made inductive."""

from collections.abc import Sequence
from typing import override

import numpy as np
from scipy.linalg import lapack

from benchmlml.kit import Array, Matrix, SharedWork, check_number, dense, gram
from benchmlml.kit.arrays import get_view_slices
from benchmlml.kit.backends import get_backend
from benchmlml.kit.kernels import kernel_ridge
from benchmlml.kit.memory import require_memory
from benchmlml.kit.proximal import compute_inner_product
from benchmlml.kit.scaling import check_magnitude, column_moments, compute_squared_norms
from benchmlml.kit.thresholds import tuned_threshold
from benchmlml_baselines.multi_view._hybrid_matrix import HybridMatrix
from benchmlml_baselines.multi_view._label_mixing import solve_label_mixing
from benchmlml_baselines.multi_view._views import WeightedViews, compute_view_weights, normalize_views

_EPS = np.finfo(float).eps
_MAX_MAGNITUDE = 1e70
"""The solver computes fourth powers of the features."""


class TM3L(WeightedViews):
    """Two-step multi-view multi-label learning (Zhao et al., 2021), made inductive.

    The first step learns a code Z (n x r) that all views share, without labels, from::

        Σ_v θ_v ‖X_v − Z Q_vᵀ‖² + C‖Z‖² − λ Σ_{u≠v} HSIC(Q_u, Q_v) + α‖θ‖²,        Q_v: d_v x r.

    The code is linear in the features, so it applies to new rows. For one view, the iteration converges
    to the r principal directions, which are computed directly. The second step is kernel ridge regression
    from Z to Y.

    Parameters
    ----------
    hsic_weight, alpha, C : float
        The weights λ, α and C.
    beta : float
        The weight of the nuclear norm in the label mixing, which affects only the threshold.
    ratio : float
        r as a fraction of the narrowest view's column count.
    P : float
        The reciprocal of the kernel regression's ridge weight.
    sigma : float or None
        The width σ of the kernel exp(−‖a − b‖²/σ). The default is the authors' 1, or a quarter of the
        mean squared distance between the training codes if that is larger.
    iterations : int
        The number of iterations of the first step.
    scaling : {"none", "zscore-unit"}
        Whether to z-score the features and then L2-normalise each view's rows.
    views : sequence of int or None
        The column count of each view. None means one view.
    random_state : int or None
        The seed of the random start.
    device : str or None
        Where the second step runs: the CPU by default, or a CUDA device.

    Attributes
    ----------
    view_weights_ : ndarray of shape (view_count,)
        The weights θ.
    history_ : dict of list
        The weighted "reconstruction_error" after each iteration; empty for one view.
    """

    history_: dict[str, list[float]]

    def __init__(
        self,
        hsic_weight: float = 1e-5,
        alpha: float = 1e5,
        C: float = 0.1,
        beta: float = 1e4,
        ratio: float = 0.9,
        P: float = 1.0,
        sigma: float | None = None,
        iterations: int = 60,
        scaling: str = "none",
        views: Sequence[int] | None = None,
        random_state: int | None = 0,
        device: str | None = None,
    ) -> None:
        self.hsic_weight = hsic_weight
        self.alpha = alpha
        self.C = C
        self.beta = beta
        self.ratio = ratio
        self.P = P
        self.sigma = sigma
        self.iterations = iterations
        self.scaling = scaling
        self.views = views
        self.random_state = random_state
        self.device = device

    @override
    def check_params(self) -> None:
        for name in ("hsic_weight", "beta"):
            check_number(name, getattr(self, name))
        for name in ("alpha", "C", "P"):
            check_number(name, getattr(self, name), exclusive=True)
        if self.sigma is not None:
            check_number("sigma", self.sigma, exclusive=True)
        check_number("ratio", self.ratio, 0, 1, exclusive=True)
        check_number("iterations", self.iterations, 1, integer=True)
        if self.scaling not in ("none", "zscore-unit"):
            raise ValueError(f"scaling must be 'none' or 'zscore-unit', not {self.scaling!r}.")

    @override
    def warm_up(self) -> None:
        get_backend(self.device).warm_up()
        gram.warm_up()

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        (n, d), columns = X.shape, get_view_slices(self.views, X.shape[1])
        r = max(1, int(self.ratio * min(view.stop - view.start for view in columns)))
        r = r if len(columns) > 1 else min(r, n)
        entry_count = n * n + r * (2 * n + 5 * d + (len(columns) + 4) * r)
        require_memory(8 * entry_count, f"TM3L's kernel matrix and its code of {r:,} columns (see ratio)")
        self.moments_ = column_moments(X) if self.scaling != "none" else None
        key = "tm3l", self.scaling, tuple(self.views or ())
        features = shared.get(key, lambda: HybridMatrix(self._scale_features(X)))
        if len(columns) > 1:
            self._learn_code(features, *self._draw_start((n, r), (d, r)))
        else:
            directions = shared.get((key, r), lambda: gram.Gram(features.X).compute_principal_directions(r))
            self.encoder_, self.view_weights_, self.history_ = directions / (1 + self.C), np.ones(1), {}
        Z = features @ self.encoder_
        sigma = self.sigma or max(1.0, float(Z.var(axis=0).sum()) / 2)
        self.model_ = kernel_ridge(Z, Y, sigma, self.P, parameter_name="P", device=self.device)
        fitted = _mix_labels(Y - self.model_.coefficients / self.P, Y, self.beta)
        self.threshold_ = tuned_threshold(fitted, Y, "hamming")

    @override
    def _scores(self, X: Matrix) -> Array:
        return self.model_.scores(self._scale_features(X) @ self.encoder_, self.device)

    def _scale_features(self, X: Matrix) -> Matrix:
        if self.moments_ is None:
            check_magnitude(X, _MAX_MAGNITUDE)
            return X
        require_memory(3 * 8 * X.shape[0] * X.shape[1], "z-scores, which are dense")
        mean, deviation = self.moments_
        return np.hstack([dense(view) for view in normalize_views((dense(X) - mean) / deviation, self.views)])

    def _draw_start(self, *shapes: tuple[int, int]) -> list[Array]:
        rng = np.random.default_rng(self.random_state)
        return [rng.random(shape) for shape in shapes]

    def _learn_code(self, features: HybridMatrix, Z: Array, Q: Array) -> None:
        """Learn the view weights and the encoder E (d x r) of the code Z = XE, from the first Z and Q."""
        (n, r), columns = Z.shape, get_view_slices(self.views, len(Q))
        h, identity = len(columns), np.eye(r)
        squares = np.array([compute_squared_norms(features.X[:, view]).sum() for view in columns])
        XtZ, ZtZ, Q = features.multiply_transposed(Z), Z.T @ Z, Q.copy()
        QtQ = np.array([Q[view].T @ Q[view] for view in columns])
        theta, errors = np.full(h, 1 / h), np.zeros(h)
        total_errors = []
        for _ in range(self.iterations):
            K = np.zeros((r, r))
            for v, view in enumerate(columns):
                others = QtQ.sum(axis=0) - QtQ[v]
                means = others.mean(axis=0)
                K -= others - means - means[:, None] + means.mean()
                system = theta[v] * ZtZ + n * self.hsic_weight * K + 1e-8 * identity
                Q_v = np.matmul(XtZ[view], theta[v] * _compute_pseudo_inverse(system), out=Q[view])
                QtQ[v] = Q_v.T @ Q_v
                squared_norm = max(np.linalg.eigvalsh(QtQ[v])[-1], 1e-24)
                Q_v /= np.sqrt(squared_norm)
                QtQ[v] /= squared_norm
                errors[v] = (
                    squares[v]
                    - 2 * compute_inner_product(XtZ[view], Q_v)
                    + compute_inner_product(ZtZ, QtQ[v])
                )
            E = Q @ _compute_pseudo_inverse(QtQ.sum(axis=0) + h * self.C * identity)
            XtZ = features.multiply_gram(E)
            ZtZ = E.T @ XtZ
            theta = compute_view_weights(errors, self.alpha)
            total_errors.append(float(theta @ errors))
        self.encoder_, self.view_weights_, self.history_ = E, theta, {"reconstruction_error": total_errors}


def _compute_pseudo_inverse(A: Array) -> Array:
    """Return A⁺ for a symmetric A: by Cholesky, if it is positive definite and well conditioned."""
    factor, indefinite = lapack.dpotrf(A, lower=True)
    if not indefinite:
        root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        inverse = root.T @ root
        if np.linalg.norm(A) * np.linalg.norm(inverse) * len(A) * _EPS < 1:
            return inverse
    return np.linalg.pinv(A, len(A) * _EPS, hermitian=True)


def _mix_labels(fitted: Array, Y: Array, beta: float) -> Array:
    """Return FS after at most five rounds of F = fitted·S⁻¹, then S = the label mixing of F."""
    FtF, FtY, zero_error = fitted.T @ fitted, fitted.T @ Y, float(Y.sum())
    S: Array = np.eye(Y.shape[1])
    inverse = S
    for _ in range(5):
        next_S = solve_label_mixing(FtF, FtY, inverse, zero_error, beta)
        if np.array_equal(next_S, S):
            return fitted
        values = np.linalg.svd(next_S, compute_uv=False)
        if values[-1] < len(S) * _EPS * values[0]:
            return fitted
        S, change = next_S, inverse @ next_S
        if compute_inner_product(change, FtF @ change - 2 * FtY) + zero_error + 2 * beta * values[0] < 2e-3:
            break
        inverse = np.linalg.inv(S)
    return fitted @ change
