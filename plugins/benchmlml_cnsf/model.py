"""CNSF and its ablations.

For L2-normalised rows with a column of ones X (n x d), targets P (n x l) and weights W (d x l), minimise::

    ½‖XW − P‖² + α·tr(D WᵀW) + β‖W‖₁.

With R = 1 − the cosine between P's columns, and A the skeleton of the labels' causal graph,
D₀ = ½ A ⊙ R. It has negative eigenvalues, which would leave the objective without a minimum, so
D = D₀ − min(0, λ_min(D₀))·I. The solver starts from ridge regression with weight γ and takes exactly
`max_iter` steps: with a small β, stopping there is what regularises W.
"""

import math
from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, override

import numpy as np
from sklearn.utils.validation import check_is_fitted

from benchmlml.kit import Array, Matrix, SharedWork, check_number
from benchmlml.kit.coupled_lasso import CoupledLasso, CoupledLassoEstimator
from benchmlml.kit.labels import column_cosine, density_targets
from benchmlml_cnsf.graphs import KnownGraph, PCGraph, build_ges_graph, check_graph
from benchmlml_cnsf.skeleton import MAX_DEPTH, MAX_TESTS, TESTS


def compute_step_constant(gram_norm: float, coupling_norm: float, alpha: float) -> float:
    """Return the reciprocal of the step size, from ‖XᵀX‖₂ and ‖D‖₂."""
    # The paper's Eq. 18 has α in place of the maximum, which is a bound only for α ≤ ½.
    return math.sqrt(2 * gram_norm**2 + 4 * max(alpha, 2 * alpha * alpha) * coupling_norm**2)


def _shift_to_semidefinite(coupling: Array) -> tuple[Array, float]:
    """Return D, the coupling shifted until no eigenvalue is negative, and ‖D‖₂."""
    eigenvalues = np.linalg.eigvalsh(coupling)
    shift = max(0, -eigenvalues[0])
    return coupling + shift * np.eye(len(coupling)), eigenvalues[-1] + shift


class _CNSFBase(CoupledLassoEstimator):
    """The objective above. A subclass defines the targets, and the factor that multiplies R."""

    ones = True
    _threshold: ClassVar[float] = 0.0

    def __init__(
        self, alpha: float = 1e-3, beta: float = 1e-3, gamma: float = 100.0, max_iter: int = 100
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.max_iter = max_iter

    @override
    def check_params(self) -> None:
        check_number("alpha", self.alpha)
        check_number("beta", self.beta)
        check_number("gamma", self.gamma, exclusive=True)
        check_number("max_iter", self.max_iter, integer=True)

    def _compute_targets(self, Y: Array) -> Array:
        """Return 1 + f for a positive label and f − 1 for a negative one, with its frequency f (Eq. 2)."""
        return 2 * Y + (Y.mean(axis=0) - 1)

    @abstractmethod
    def _compute_edge_weights(self, Y: Array, shared: SharedWork) -> tuple[Hashable, Array | float]:
        """Return a key for the factor that multiplies R, and the factor."""

    @override
    def _define_lasso(self, X: Matrix, Y: Array, shared: SharedWork) -> CoupledLasso:
        problem = self._least_squares(X, shared, lambda: self._compute_targets(Y), key=type(self))
        key, edge_weights = self._compute_edge_weights(Y, shared)
        D, D_norm = shared.get(
            ("coupling", type(self), key),
            lambda: _shift_to_semidefinite(edge_weights * (1 - column_cosine(problem.T))),
        )
        L = compute_step_constant(problem.gram.norm, D_norm, self.alpha)
        self.threshold_ = self._threshold
        return CoupledLasso(
            problem, D, 2 * self.alpha, self.beta, problem.ridge(self.gamma), L, self.max_iter
        )


class NSF(_CNSFBase):
    """CNSF without the causal graph: D₀ = R.

    Parameters
    ----------
    alpha, beta : float
        The weights α of the coupling and β of the L1 penalty.
    gamma : float
        The weight of the ridge regression that gives the first iterate.
    max_iter : int
        The number of iterations.
    """

    @override
    def _compute_edge_weights(self, Y: Array, shared: SharedWork) -> tuple[Hashable, float]:
        return None, 1.0


class CNSF(_CNSFBase):
    """Causality-driven intra-class non-equilibrium label-specific features (Ge et al., 2024).

    Parameters
    ----------
    alpha, beta : float
        The weights α of the coupling and β of the L1 penalty.
    gamma : float
        The weight of the ridge regression that gives the first iterate.
    max_iter : int
        The number of iterations.
    structure : {"pc", "ges"} or array-like of shape (l, l)
        The algorithm that learns the label graph, or a 0/1 graph with 1 at (i, j) if label i causes label j.
    significance : float
        The level of PC's independence tests.
    max_depth : int
        The size of PC's largest conditioning set.
    test : {"g2", "chi2"}
        PC's independence test.
    max_tests : int
        The number of tests per depth above which PC conditions only on the most associated neighbours.

    Attributes
    ----------
    skeleton_ : ndarray of shape (l, l)
        The symmetric 0/1 matrix A.
    approximate_ : bool
        Whether PC reached `max_tests`.
    """

    def __init__(
        self,
        alpha: float = 1e-3,
        beta: float = 1e-3,
        gamma: float = 100.0,
        max_iter: int = 100,
        structure: Any = "pc",
        significance: float = 0.05,
        max_depth: int = 3,
        test: str = "g2",
        max_tests: int = MAX_TESTS,
    ) -> None:
        super().__init__(alpha, beta, gamma, max_iter)
        self.structure = structure
        self.significance = significance
        self.max_depth = max_depth
        self.test = test
        self.max_tests = max_tests

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("significance", self.significance, 0, 1, exclusive=True)
        check_number("max_depth", self.max_depth, 0, MAX_DEPTH, integer=True)
        check_number("max_tests", self.max_tests, 1)
        if self.test not in TESTS:
            raise ValueError(f"test must be one of {TESTS}, not {self.test!r}.")
        if not (isinstance(self.structure, str) and self.structure in ("pc", "ges")):
            check_graph(self.structure)

    @override
    def warm_up(self) -> None:
        super().warm_up()
        if isinstance(self.structure, str):
            self._get_graph(np.eye(2), SharedWork())

    @property
    def causal_graph_(self) -> Array:
        """The oriented graph (l x l), computed on first use: 1 at (i, j) for i → j, and both for i — j."""
        check_is_fitted(self, "skeleton_")
        return self._graph.oriented

    @override
    def _compute_edge_weights(self, Y: Array, shared: SharedWork) -> tuple[Hashable, Array]:
        key, self._graph = self._get_graph(Y, shared)
        self.skeleton_ = self._graph.adjacent.astype(np.int64)
        self.approximate_ = self._graph.approximate
        return key, self.skeleton_ / 2

    def _get_graph(self, Y: Array, shared: SharedWork) -> tuple[Hashable, PCGraph | KnownGraph]:
        if not isinstance(self.structure, str):
            graph = check_graph(self.structure)
            if len(graph) != Y.shape[1]:
                raise ValueError(f"structure is a graph of {len(graph)} labels, but Y has {Y.shape[1]}.")
            return graph.tobytes(), KnownGraph(graph)
        if self.structure == "ges":
            return "ges", shared.get("ges graph", lambda: build_ges_graph(Y))
        settings = self.significance, self.max_depth, self.test, self.max_tests
        return settings, shared.get(("pc graph", settings), lambda: PCGraph(Y, *settings))


class CSF(CNSF):
    """CNSF without density targets: P = Y. The parameters are those of `CNSF`."""

    _threshold = 0.5

    @override
    def _compute_targets(self, Y: Array) -> Array:
        return Y


class InterClassCNSF(CNSF):
    """CNSF with GLSFL-LDCM's inter-class densities as targets. The parameters are those of `CNSF`."""

    @override
    def _compute_targets(self, Y: Array) -> Array:
        return density_targets(Y)
