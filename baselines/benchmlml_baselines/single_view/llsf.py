"""LLSF: label-specific features through a lasso that keeps dissimilar labels' weights apart."""

import math
from typing import override

from benchmlml.kit import Array, Matrix, SharedWork, check_number
from benchmlml.kit.coupled_lasso import CoupledLasso, CoupledLassoEstimator
from benchmlml.kit.labels import label_cosine
from benchmlml.kit.spectral import spectral_norm
from benchmlml_baselines.single_view._intercept import InterceptOption, OptionalInterceptEstimator


def compute_label_dissimilarity(Y: Array) -> tuple[Array, float]:
    """Return R = 1 − the labels' cosines (l x l), and ‖R‖₂."""
    R = 1 - label_cosine(Y)
    return R, spectral_norm(R)


def get_default_max_iter(row_count: int) -> int:
    """Return the iteration limit. Early stopping is the main regulariser, and few rows need more of it."""
    return 100 if row_count >= 400 else math.ceil(row_count / 5)


class LLSF(OptionalInterceptEstimator, CoupledLassoEstimator):
    """Label-specific features (Huang et al., 2015).

    Minimises ½‖XW − Y‖² + (α/2)·tr(R WᵀW) + β‖W‖₁ over W (d x l), where X has L2-normalised rows and R is
    1 minus the labels' cosines. R is indefinite, so the objective may have no minimum: `max_iter` is part
    of the method.

    Parameters
    ----------
    alpha, beta : float
        The weights α and β.
    gamma : float
        The weight of the ridge regression that gives the first iterate.
    max_iter : int or None
        The maximum number of iterations. The default is the authors' 100, or n/5 below 400 training rows.
    tol : float
        The change of the monitored objective at which to stop.
    intercept : bool or "auto"
        Whether to append a column of ones, which the authors' program lacks. "auto" appends it if the
        features are centred.
    """

    def __init__(
        self,
        alpha: float = 2**-4,
        beta: float = 2**-6,
        gamma: float = 1,
        max_iter: int | None = None,
        tol: float = 1e-4,
        intercept: InterceptOption = "auto",
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.max_iter = max_iter
        self.tol = tol
        self.intercept = intercept

    @override
    def check_params(self) -> None:
        super().check_params()
        for name in ("alpha", "beta", "tol"):
            check_number(name, getattr(self, name))
        check_number("gamma", self.gamma, exclusive=True)
        if self.max_iter is not None:
            check_number("max_iter", self.max_iter, 1, integer=True)

    @override
    def _define_lasso(self, X: Matrix, Y: Array, shared: SharedWork) -> CoupledLasso:
        problem = self._least_squares(X, shared, lambda: Y)
        R, R_norm = shared.get("label dissimilarity", lambda: compute_label_dissimilarity(Y))
        L = math.sqrt(2) * math.hypot(problem.gram.norm, self.alpha * R_norm)
        start = problem.ridge(self.gamma)
        self.threshold_ = 0.5
        return CoupledLasso(
            problem,
            R,
            self.alpha,
            self.beta,
            start,
            L,
            self.max_iter or get_default_max_iter(len(Y)),
            self.tol,
        )

    @override
    def _decide(self, centred: Array) -> Array:
        return centred >= 0
