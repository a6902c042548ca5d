"""LSF-CI: LLSF with a neighbour graph on the rows. A reconstruction, after a third party's program."""

import math
from typing import override

import numpy as np

from benchmlml.kit import Array, Matrix, SharedWork, check_number, neighbours
from benchmlml.kit.proximal import proximal_gradient
from benchmlml_baselines.single_view._instance_graph import build_smoothness_matrix
from benchmlml_baselines.single_view._intercept import InterceptOption, OptionalInterceptEstimator
from benchmlml_baselines.single_view.llsf import compute_label_dissimilarity, get_default_max_iter


class LSFCI(OptionalInterceptEstimator):
    """Label-specific features with correlation information (Han et al., 2019). A reconstruction.

    Minimises ½‖XW − Y‖² + (α/2)·tr(R WᵀW) + (θ/2)·tr(WᵀMW) + β‖W‖₁ over W (d x l). R (l x l) is LLSF's.
    M = XᵀΛ(A)X (d x d), where A joins each row to its k nearest rows, except for its copies. The gradient
    uses M itself, not its symmetric part.

    Parameters
    ----------
    alpha, beta : float
        The weights α and β.
    gamma : float
        The weight of the ridge regression that gives the first iterate.
    theta : float
        The weight θ.
    k : int
        The number of neighbours.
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
        alpha: float = 2**-10,
        beta: float = 2**-10,
        gamma: float = 1,
        theta: float = 2**-7,
        k: int = 10,
        max_iter: int | None = None,
        tol: float = 1e-4,
        intercept: InterceptOption = "auto",
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.theta = theta
        self.k = k
        self.max_iter = max_iter
        self.tol = tol
        self.intercept = intercept

    @override
    def check_params(self) -> None:
        super().check_params()
        for name in ("alpha", "beta", "theta", "tol"):
            check_number(name, getattr(self, name))
        check_number("gamma", self.gamma, exclusive=True)
        check_number("k", self.k, 1, integer=True)
        if self.max_iter is not None:
            check_number("max_iter", self.max_iter, 1, integer=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        problem = self._least_squares(X, shared, lambda: Y)
        gram = problem.gram
        R, R_norm = shared.get("label dissimilarity", lambda: compute_label_dissimilarity(Y))
        M, M_norm = shared.get(
            ("lsf-ci graph", self.k, problem.design.ones),
            lambda: build_smoothness_matrix(problem.design, self.k, duplicates=False),
        )
        label_term = self.alpha * R
        # If M is an array, G + θM replaces two products by one.
        combined = gram.matrix + self.theta * M if isinstance(M, np.ndarray) else None

        def apply_hessian(W: Array) -> Array:
            if combined is None:
                return gram @ W + self.theta * (M @ W) + W @ label_term
            return (W.T @ combined.T + label_term @ W.T).T

        run = proximal_gradient(
            apply_hessian,
            problem.B,
            problem.ridge(self.gamma),
            L=math.sqrt(3) * math.hypot(gram.norm, self.alpha * R_norm, self.theta * M_norm),
            beta=self.beta,
            max_iter=self.max_iter or get_default_max_iter(len(Y)),
            monitor=lambda W, smooth: (smooth + problem.zero_error) / 2 + self.beta * np.abs(W).sum(),
            tol=self.tol,
        )
        self._accept(problem, run, "alpha", "theta")
        self.threshold_ = 0.5

    @override
    def warm_up(self) -> None:
        super().warm_up()
        neighbours.warm_up()
