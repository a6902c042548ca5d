"""CLML: common and label-specific features, with graphs on both the rows and the labels."""

import math
from typing import override

import numpy as np

from benchmlml.kit import Array, Matrix, SharedWork, check_number, neighbours
from benchmlml.kit.labels import label_cosine, laplacian
from benchmlml.kit.proximal import (
    SolverResult,
    accelerate,
    compute_inner_product,
    extrapolate,
    settled,
    soft_threshold,
)
from benchmlml.kit.scaling import compute_squared_norms
from benchmlml.kit.spectral import spectral_norm
from benchmlml.kit.thresholds import tuned_threshold
from benchmlml_baselines.single_view._instance_graph import build_smoothness_matrix
from benchmlml_baselines.single_view._intercept import InterceptOption, OptionalInterceptEstimator

type _Iterate = tuple[Array, Array]
"""W, and its image under the fixed linear part of the gradient."""


def _compute_row_weights(W: Array) -> Array:
    """Return the diagonal of Q(W), as a column: 1 / each row's norm, or 0 for a zero row."""
    norms = np.sqrt(compute_squared_norms(W))[:, None]
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


class CLML(OptionalInterceptEstimator):
    """Common and label-specific features (Li et al., 2022).

    Minimises ½‖XW − Y‖² + (α/2)·tr(XWΛWᵀXᵀ) + (λ₁/2)·tr(WᵀMW) + β‖W‖₁ + λ₂‖W‖₂,₁ over W (d x l). Λ (l x l)
    is the Laplacian of the labels' cosines. M = XᵀΛ(A)X (d x d), where A joins each row to its nearest
    rows. The last term is reweighted from the previous iterate.

    Parameters
    ----------
    alpha, beta, lambda1, lambda2 : float
        The weights α, β, λ₁ and λ₂.
    gamma : float
        The weight of the ridge regression that gives the first iterate.
    k_including_self : int
        The number of neighbours, counting the row itself.
    max_iter : int
        The maximum number of iterations.
    tol : float
        The change of the monitored objective at which to stop.
    intercept : bool or "auto"
        Whether to append a column of ones, which the authors' program lacks. "auto" appends it if the
        features are centred.
    """

    def __init__(
        self,
        alpha: float = 2**-6,
        beta: float = 2**-7,
        lambda1: float = 2**-7,
        lambda2: float = 2**-5,
        gamma: float = 8,
        k_including_self: int = 10,
        max_iter: int = 30,
        tol: float = 1e-3,
        intercept: InterceptOption = "auto",
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.gamma = gamma
        self.k_including_self = k_including_self
        self.max_iter = max_iter
        self.tol = tol
        self.intercept = intercept

    @override
    def check_params(self) -> None:
        super().check_params()
        for name in ("alpha", "beta", "lambda1", "lambda2", "tol"):
            check_number(name, getattr(self, name))
        check_number("gamma", self.gamma, exclusive=True)
        check_number("k_including_self", self.k_including_self, 2, integer=True)
        check_number("max_iter", self.max_iter, 1, integer=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        problem = self._least_squares(X, shared, lambda: Y)
        gram, B, k = problem.gram, problem.B, self.k_including_self - 1
        M, M_norm = shared.get(
            ("clml graph", k, problem.design.ones),
            lambda: build_smoothness_matrix(problem.design, k, duplicates=True),
        )
        label_term = self.alpha * shared.get("label laplacian", lambda: laplacian(label_cosine(Y)))
        mixing = np.eye(len(label_term)) + label_term
        start = problem.ridge(self.gamma)
        L = math.hypot(
            2 * gram.norm * math.hypot(1, spectral_norm(label_term)),
            2 * self.lambda1 * M_norm,
            self.lambda2 * _compute_row_weights(start).max(),
        )

        def apply_hessian(W: Array) -> Array:
            return (gram @ W) @ mixing + self.lambda1 * (M @ W)

        def take_step(current: _Iterate, previous: _Iterate, momentum: float) -> tuple[_Iterate, float]:
            Z, HZ = (extrapolate(*pair, momentum) for pair in zip(current, previous, strict=True))
            Q = self.lambda2 * _compute_row_weights(current[0])
            W = soft_threshold(Z - (HZ - B + Q * Z) / L, self.beta / L)
            HW = apply_hessian(W)
            J = compute_inner_product(W, HW + Q * W) - 2 * compute_inner_product(W, B) + problem.zero_error
            return (W, HW), J + self.beta * np.count_nonzero(W != 0)

        run = accelerate((start, apply_hessian(start)), take_step, self.max_iter, settled(self.tol))
        W = run.result[0]
        self._accept(problem, SolverResult(W, run.n_iter, run.objectives), "lambda2", "lambda1")
        self.threshold_ = tuned_threshold(problem.design.compute_scores(W), Y, "accuracy")

    @override
    def _decide(self, centred: Array) -> Array:
        return centred >= 0

    @override
    def warm_up(self) -> None:
        super().warm_up()
        neighbours.warm_up()
