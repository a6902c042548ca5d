"""CCSRMC: ACML's step on real-valued labels that are reshaped in turn."""

import math
from typing import override

import numpy as np

from benchmlml.kit import Array, Matrix, SharedWork, check_number
from benchmlml.kit.labels import label_cosine
from benchmlml.kit.linear import LeastSquares
from benchmlml.kit.proximal import SolverResult, accelerate, compute_inner_product, settled
from benchmlml_baselines.single_view._intercept import InterceptOption, OptionalInterceptEstimator
from benchmlml_baselines.single_view.acml import make_proximal_step

type _Iterate = tuple[Array, Array, Array, Array]
"""W, P, XᵀS and YᵀS. Nothing else about S is needed, so an iteration's cost does not depend on n."""


class CCSRMC(OptionalInterceptEstimator):
    """Causal correlation space reshaping (Zhang et al., 2022).

    Minimises ½‖XW − S‖² + ½‖YP − S‖² + ½‖Y − S‖² + (α/2)‖S‖² + (α/2)·tr(WVWᵀ) + β‖W‖₁ + γ‖P‖₂,₁ over
    W (d x l), S (n x l) and P (l x l). V is ACML's. As in the authors' program, P is reweighted by
    its row norms, where the paper has half their reciprocals.

    Parameters
    ----------
    alpha, beta, gamma : float
        The weights α, β and γ.
    theta : float
        The weight of the ridge regression in each iteration.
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
        beta: float = 2**-3,
        gamma: float = 2**-4,
        theta: float = 1,
        max_iter: int = 30,
        tol: float = 1e-5,
        intercept: InterceptOption = "auto",
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.theta = theta
        self.max_iter = max_iter
        self.tol = tol
        self.intercept = intercept

    @override
    def check_params(self) -> None:
        super().check_params()
        for name in ("alpha", "beta", "gamma", "tol"):
            check_number(name, getattr(self, name))
        check_number("theta", self.theta, exclusive=True)
        check_number("max_iter", self.max_iter, 1, integer=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        problem = self._least_squares(X, shared, lambda: Y)
        self._accept(
            problem, self._solve(problem, shared.get("label cosine", lambda: label_cosine(Y))), "gamma"
        )
        self.threshold_ = 0.5

    def _solve(self, problem: LeastSquares, V: Array) -> SolverResult[Array]:
        """Return W for a label correlation V (l x l)."""
        gram, B, Y = problem.gram, problem.B, problem.T
        H, identity, divisor = Y.T @ Y, np.eye(len(V)), self.alpha + 3
        shrink = make_proximal_step(gram, V, self.alpha, self.beta, self.theta)

        def take_step(current: _Iterate, *_: object) -> tuple[_Iterate, float]:
            P, XS, YS = current[1:]
            U = np.ascontiguousarray(gram.solve(XS, self.theta))
            W = shrink(U)
            system = H + np.diag(2 * self.gamma * np.linalg.norm(P, axis=1))
            P = np.linalg.pinv(system, len(H) * 2**-52, hermitian=True) @ YS
            # S = (Y + YP + XW) / (α + 3).
            GW, mixing = np.ascontiguousarray(gram @ W), identity + P
            XS, YS = (B @ mixing + GW) / divisor, (H @ mixing + B.T @ W) / divisor
            S_squared = max(compute_inner_product(mixing, YS) + compute_inner_product(W, XS), 0) / divisor
            fit = compute_inner_product(GW, U) - compute_inner_product(W + U, XS) + S_squared
            reshaping = (
                compute_inner_product(P, H @ P)
                - 2 * compute_inner_product(mixing, YS)
                + 2 * S_squared
                + problem.zero_error
            )
            J = (
                fit + reshaping + self.alpha * (compute_inner_product(W.T @ W, V) + math.sqrt(S_squared))
            ) / 2
            J += self.gamma * np.linalg.norm(P, axis=1).sum() + self.beta * np.count_nonzero(W != 0)
            return (W, P, XS, YS), J

        start = LeastSquares(problem.design, np.eye(*Y.shape))
        run = accelerate(
            (np.zeros_like(B), identity, start.B, Y.T @ start.T), take_step, self.max_iter, settled(self.tol)
        )
        return SolverResult(run.result[0], run.n_iter, run.objectives)
