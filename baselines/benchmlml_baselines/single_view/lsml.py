"""LSML: label-specific features, learned together with a matrix that completes missing labels."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np

from benchmlml.kit import Array, Matrix, SharedWork, check_number
from benchmlml.kit.labels import laplacian
from benchmlml.kit.linear import LinearEstimator
from benchmlml.kit.proximal import (
    SolverResult,
    accelerate,
    compute_inner_product,
    extrapolate,
    soft_threshold,
)
from benchmlml.kit.spectral import spectral_norm
from benchmlml.kit.thresholds import tuned_threshold

type _Iterate = tuple[Array, Array, Array]
"""W, GW and C."""


class LSML(LinearEstimator):
    """Label-specific features for missing labels (Huang et al., 2019).

    Minimises ½‖XW − YC‖² + (λ₁/2)‖YC − Y‖² + λ₂‖W‖₁ + λ₃‖C‖₁ + λ₄·tr(WΛ(C)Wᵀ) over W (d x l) and a
    non-negative C (l x l). Prediction does not use C.

    Parameters
    ----------
    lambda1, lambda2, lambda3, lambda4 : float
        The weights λ₁ to λ₄.
    rho : float
        The weight of the ridge regression that gives the first iterate.
    max_iter : int
        The maximum number of iterations.
    rel_tol : float
        The relative change of the monitored objective at which to stop.
    """

    ones = True
    models_label_pairs = True

    def __init__(
        self,
        lambda1: float = 10,
        lambda2: float = 1e-5,
        lambda3: float = 1e-3,
        lambda4: float = 1e-5,
        rho: float = 1,
        max_iter: int = 30,
        rel_tol: float = 0.01,
    ) -> None:
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.lambda3 = lambda3
        self.lambda4 = lambda4
        self.rho = rho
        self.max_iter = max_iter
        self.rel_tol = rel_tol

    @override
    def check_params(self) -> None:
        for name in ("lambda1", "lambda2", "lambda3", "lambda4", "rel_tol"):
            check_number(name, getattr(self, name))
        check_number("rho", self.rho, exclusive=True)
        check_number("max_iter", self.max_iter, 1, integer=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        problem = self._least_squares(X, shared, lambda: Y)
        gram, B = problem.gram, problem.B
        H = shared.get("label products", lambda: Y.T @ Y)
        B_norm, H_norm = shared.get("lsml norms", lambda: (spectral_norm(B), spectral_norm(H)))
        identity = np.eye(len(H))

        def take_step(current: _Iterate, previous: _Iterate, momentum: float) -> tuple[_Iterate, float]:
            Z, GZ, Z_C = (extrapolate(*pair, momentum) for pair in zip(current, previous, strict=True))
            W, _, C = current
            old_term = self._compute_label_term(C)
            L = math.sqrt(2) * math.hypot(
                gram.norm, B_norm, (1 + self.lambda1) * H_norm, spectral_norm(old_term)
            )
            C_gradient = (1 + self.lambda1) * H @ Z_C - B.T @ W - self.lambda1 * H + self.lambda3
            C = np.maximum(Z_C - C_gradient / L, 0)
            BC = B @ C
            W = soft_threshold(Z - (GZ - BC + Z @ self._compute_label_term(C)) / L, self.lambda2 / L)
            GW, HC = np.ascontiguousarray(gram @ W), H @ C
            J = (
                compute_inner_product(W, GW)
                - 2 * compute_inner_product(W, BC)
                + compute_inner_product(C, HC)
                + self.lambda1 * compute_inner_product(C - identity, HC - H)
            )
            J += self.lambda2 * np.count_nonzero(W != 0) + self.lambda3 * np.count_nonzero(C)
            return (W, GW, C), J + compute_inner_product(W.T @ W, old_term) / 2

        start = problem.ridge(self.rho)
        run = accelerate(
            (start, gram @ start, np.zeros_like(H)), take_step, self.max_iter, self._has_converged
        )
        W = run.result[0]
        self._accept(problem, SolverResult(W, run.n_iter, run.objectives), "lambda4")
        self.threshold_ = tuned_threshold(problem.design.compute_scores(W), Y, "accuracy")

    def _compute_label_term(self, C: Array) -> Array:
        """Return λ₄(Λ(C) + Λ(C)ᵀ)."""
        half = self.lambda4 * laplacian(C)
        return half + half.T

    def _has_converged(self, J: Sequence[float]) -> bool:
        return J[-1] <= 0 or (len(J) > 1 and abs(J[-1] - J[-2]) <= self.rel_tol * abs(J[-2]))

    @override
    def _decide(self, centred: Array) -> Array:
        return centred >= 0
