"""ICM2L: individuality and commonality of views (Tan et al., 2021). A reconstruction."""

from collections.abc import Sequence
from typing import override

import numpy as np
from scipy.linalg import lapack, lu_factor

from benchmlml.kit import Array, Matrix, SharedWork, check_number, split_views
from benchmlml.kit.gram import Gram
from benchmlml.kit.proximal import compute_inner_product
from benchmlml.kit.scaling import append_ones, min_max
from benchmlml_baselines.multi_view._factorisation import (
    FactorisationEstimator,
    apply_multiplicative_update,
    has_converged,
)
from benchmlml_baselines.multi_view._hybrid_matrix import HybridMatrix
from benchmlml_baselines.multi_view._views import drop_zero_columns


class ICM2L(FactorisationEstimator):
    """Individuality- and commonality-based multi-view learning (Tan et al., 2021). A reconstruction.

    It minimises, over non-negative V (n x k), U_v (d_v x k) and W (k x l), and free W_v and S (l x l)::

        Σ_v ‖X_v − V U_vᵀ‖² + α‖VW − T‖² + ((1 − α)/h) Σ_v (‖X̄_v W_v − T‖² + ‖W_v‖²) + β‖T − Y‖²,

    where T = YS and X̄_v is X_v with a column of ones. A row with the code z has the scores
    α zᵀW + ((1 − α)/h) Σ_v x̄_vᵀW_v. Neither the authors' program nor the body of the paper was
    available: this objective is designed to fit the abstract.

    Parameters
    ----------
    alpha, beta : float
        The weights α and β. The published α is 0.6, at which this objective overfits frequent labels.
    k : int or None
        The rank of the factorisation. The default is half the narrowest view's column count.
    iterations : int
        The maximum number of iterations.
    views : sequence of int or None
        The column count of each view. None means one view.
    random_state : int or None
        The seed of the random start.

    Attributes
    ----------
    history_ : dict of list
        The "objective" after each iteration.
    """

    def __init__(
        self,
        alpha: float = 0.1,
        beta: float = 0.7,
        k: int | None = None,
        iterations: int = 100,
        views: Sequence[int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.k = k
        self.iterations = iterations
        self.views = views
        self.random_state = random_state

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("alpha", self.alpha, 0, 1)
        check_number("beta", self.beta, exclusive=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        factors, W = self._initialize_factors(X, Y, shared)
        X, dtype = factors.X.X, factors.X.dtype
        alpha, beta, identity = self.alpha, self.beta, np.eye(Y.shape[1])
        # The best W_v is R_v S for the view's ridge regression R_v, which turns its term into ⟨S, NS⟩.
        R, intercept = shared.get(("icm2l", tuple(self.views or ())), lambda: self._fit_mean_ridge(X, Y))
        labels, YtY = HybridMatrix(Y, dtype), Y.T @ Y
        N = YtY - Y.T @ (X @ R + intercept)
        curvature = (alpha + beta) * YtY + (1 - alpha) * N
        system = lu_factor(curvature + 1e-8 * identity)
        S = identity
        J: list[float] = []
        while len(J) < self.iterations and not has_converged(J):
            T = labels @ S
            positive = np.maximum(T, 0)
            negative = np.subtract(positive, T, out=T)
            W = apply_multiplicative_update(
                W, factors.V.T @ positive, factors.VtV @ W + factors.V.T @ negative
            )
            label_basis = alpha * W.T.astype(dtype)
            view_error = factors.update(positive @ label_basis, W @ label_basis, negative @ label_basis)
            target = alpha * (labels.multiply_transposed(factors.V) @ W) + beta * YtY
            S = lapack.dgetrs(*system, target)[0]
            label_terms = alpha * compute_inner_product(W, factors.VtV @ W) + compute_inner_product(
                S, curvature @ S - 2 * target
            )
            J.append(view_error + label_terms + beta * YtY.trace())
        self._store_solution(factors, alpha * W, J)
        self.coef_, self.intercept_ = (1 - alpha) * (R @ S).T, (1 - alpha) * intercept @ S

    def _fit_mean_ridge(self, X: Matrix, Y: Array) -> tuple[Array, Array]:
        """Return the weights (d x l) and intercept of the mean of the views' ridge regressions."""
        ridges = []
        for view in split_views(X, self.views):
            kept, used = drop_zero_columns(append_ones(view))
            ridges.append(np.zeros((len(used), Y.shape[1])))
            ridges[-1][used] = Gram(kept).ridge(Y, 1)
        return np.vstack([R[:-1] for R in ridges]) / len(ridges), np.mean([R[-1] for R in ridges], axis=0)

    @override
    def _scores(self, X: Matrix) -> Array:
        return super()._scores(X) + min_max(X, *self.range_) @ self.coef_.T + self.intercept_
