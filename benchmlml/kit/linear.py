"""The base of linear models on L2-normalised rows, and the least-squares problem that they share."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, ClassVar, override

import numpy as np
from scipy import sparse

from benchmlml.kit import gram
from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.estimator import Estimator
from benchmlml.kit.gram import Gram
from benchmlml.kit.proximal import SolverResult, check_divergence, compute_inner_product, proximal_gradient
from benchmlml.kit.scaling import append_ones, divide_rows, find_zero_rows, unit_rows
from benchmlml.kit.sharing import SharedWork
from benchmlml.kit.sparse_products import SparseOperator, convert_to_fastest_format

type CandidateResult = tuple[Array, Array] | Exception
"""A candidate's `decision_function` and predictions on the test rows, or the error that its fit raised."""

_MODEL_METHODS = frozenset({"_fit", "_scores", "fit", "decision_function", "predict"})


def _normalize_distinct_rows(X: Matrix) -> tuple[Matrix, Array]:
    """Return U and an index such that U[index] is `unit_rows(X)`.

    Every zero row becomes the same dense row, which a sparse U stores only once.
    """
    index = np.arange(X.shape[0])
    if len(zero_rows := find_zero_rows(X)) > 1:
        index[zero_rows] = zero_rows[0]
        kept_rows, index = np.unique(index, return_inverse=True)
        X = X[kept_rows]
    return unit_rows(X), index


class DesignMatrix:
    """The training features of a linear model: L2-normalised rows, optionally with a column of ones.

    Features that are 0 in every row are dropped, since their weights stay 0. In this class and in
    `LeastSquares`, d counts only the remaining columns.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, feature_count)
        The training features.
    ones : bool
        Whether to append the column of ones.

    Attributes
    ----------
    row_count : int
        The number of rows, n.
    used : ndarray of shape (feature_count,)
        True for the features that are kept.
    gram : Gram
        The Gram operator of the design matrix.
    """

    def __init__(self, X: Matrix, *, ones: bool) -> None:
        U, self._index = _normalize_distinct_rows(convert_to_fastest_format(X))
        self.ones, self.row_count = ones, X.shape[0]
        self.used = np.bincount(U.indices, minlength=U.shape[1]) > 0 if sparse.issparse(U) else U.any(axis=0)
        self._distinct = self._select_columns(U)
        # k equal rows contribute to G like one row with the weight √k.
        self._weights = np.sqrt(np.bincount(self._index))
        self._has_repeats = len(self._weights) < len(self._index)
        self.gram = Gram(
            divide_rows(self._distinct, 1 / self._weights) if self._has_repeats else self._distinct
        )

    @property
    def X(self) -> Matrix:
        """The design matrix itself, of shape (n, d)."""
        return self._distinct[self._index] if self._has_repeats else self._distinct

    def compute_scores(self, W: Array) -> Array:
        """Compute the scores XW of the training rows.

        Parameters
        ----------
        W : ndarray of shape (d, l)
            The weights.

        Returns
        -------
        ndarray of shape (n, l)
            The scores.
        """
        return (self._distinct @ W)[self._index]

    def make_scorer(self, X: Matrix) -> Callable[[Array], Array]:
        """Transform new rows once, in order to score them with many weight matrices.

        Parameters
        ----------
        X : ndarray or csr_array of shape (m, feature_count)
            The new rows.

        Returns
        -------
        callable
            Maps weights of shape (d, l) to scores of shape (m, l).
        """
        U, index = _normalize_distinct_rows(convert_to_fastest_format(X))
        U = self._select_columns(U)
        multiply = SparseOperator(U).multiply if sparse.issparse(U) else U.__matmul__
        return lambda W: multiply(W)[index]

    def merge_targets(self, T: Array) -> Array:
        """Merge the targets of repeated rows, to match the rows of ``gram.X``.

        Parameters
        ----------
        T : ndarray of shape (n, l)
            The targets.

        Returns
        -------
        ndarray
            M such that ``gram.X.T @ M`` equals XᵀT.
        """
        if not self._has_repeats:
            return T
        return sparse.csr_array((1 / self._weights[self._index], (self._index, np.arange(len(T))))) @ T

    def _select_columns(self, U: Matrix) -> Matrix:
        U = U if self.used.all() else U[:, self.used]
        return append_ones(U) if self.ones else U


class LeastSquares:
    """The term ‖XW − T‖², in forms whose cost does not depend on the row count.

    Parameters
    ----------
    design : DesignMatrix
        The features X, of shape (n, d).
    T : ndarray of shape (n, l)
        The targets.

    Attributes
    ----------
    gram : Gram
        The operator G = XᵀX.
    zero_error : float
        ‖T‖², the error of W = 0.
    """

    def __init__(self, design: DesignMatrix, T: Array) -> None:
        self.design = design
        self.gram = design.gram
        self.T = T
        self.zero_error = compute_inner_product(T, T)
        self._ridge_solutions: dict[float, Array] = {}

    @cached_property
    def B(self) -> Array:
        """The product XᵀT, of shape (d, l)."""
        return self.gram.X.T @ self.design.merge_targets(self.T)

    def ridge(self, weight: float) -> Array:
        """Solve the ridge regression (G + `weight`·I)⁻¹B.

        Parameters
        ----------
        weight : float
            The positive weight of the penalty.

        Returns
        -------
        ndarray of shape (d, l)
            The cached solution, which must not be modified.

        Raises
        ------
        DivergenceError
            If the system is numerically singular.
        """
        if weight not in self._ridge_solutions:
            self._ridge_solutions[weight] = self.gram.ridge(self.design.merge_targets(self.T), weight, self.B)
        return self._ridge_solutions[weight]

    def compute_error(self, W: Array) -> float:
        """Compute ‖XW − T‖².

        Parameters
        ----------
        W : ndarray of shape (d, l)
            The weights.

        Returns
        -------
        float
            The squared error, which is not finite if it overflows.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            return (
                self.gram.compute_quadratic_form(W) - 2 * compute_inner_product(W, self.B) + self.zero_error
            )


class LinearEstimator(Estimator):
    """The base of models whose scores are ``unit_rows(X) @ coef_.T + intercept_``.

    A subclass's ``_fit`` gets its problem from ``_least_squares``, solves it, and passes the
    `SolverResult` to ``_accept``.

    Attributes
    ----------
    ones : bool
        Whether a column of ones, penalised like any feature, provides an intercept; a class attribute.
    coef_ : ndarray of shape (l, d)
        The weights.
    intercept_ : ndarray of shape (l,)
        The intercepts, which are 0 without the column of ones.
    n_iter_ : int
        The number of iterations.
    history_ : dict of list
        The solver's "objective" after each iteration; empty if it monitors none.
    """

    ones: ClassVar[bool] = False

    coef_: Array
    intercept_: Array
    n_iter_: int
    history_: dict[str, list[float]]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # An inherited `score_candidates` would score the parent's model in place of the overriding one.
        overrides_model = "score_candidates" not in vars(cls) and not _MODEL_METHODS.isdisjoint(vars(cls))
        if overrides_model and hasattr(cls, "score_candidates"):
            cls.score_candidates = None

    @override
    def warm_up(self) -> None:
        gram.warm_up()
        ones = np.ones((1, 1))
        proximal_gradient(np.copy, ones, ones, L=1, beta=0, max_iter=1, monitor=lambda _, smooth: smooth)

    def _get_design(self, X: Matrix, shared: SharedWork) -> DesignMatrix:
        return shared.get(("design", self.ones), lambda: DesignMatrix(X, ones=self.ones))

    def _least_squares(
        self, X: Matrix, shared: SharedWork, targets: Callable[[], Array], key: Hashable = "Y"
    ) -> LeastSquares:
        """Return the shared problem for X and `targets()`, which `key` identifies."""
        design = self._get_design(X, shared)
        return shared.get(("least squares", design.ones, key), lambda: LeastSquares(design, targets()))

    def _accept(self, problem: LeastSquares, run: SolverResult[Array], *parameter_names: str) -> None:
        """Store the solver's weights, or raise DivergenceError that names `parameter_names`."""
        W, design = run.result, problem.design
        self._check_weights(problem, W, *parameter_names)
        self.coef_ = np.zeros((W.shape[1], len(design.used)))
        self.coef_[:, design.used] = (W[:-1] if design.ones else W).T
        self.intercept_ = W[-1].copy() if design.ones else np.zeros(W.shape[1])
        self.n_iter_ = run.n_iter
        self.history_ = {"objective": list(run.objectives)} if run.objectives else {}

    def _check_weights(self, problem: LeastSquares, W: Array, *parameter_names: str) -> None:
        hint = " or ".join(f"{name}={getattr(self, name):g}" for name in parameter_names)
        check_divergence(problem.compute_error(W), problem.zero_error, hint)

    def _make_candidate_result(self, scores: Array) -> CandidateResult:
        centred = scores - self.threshold_
        return centred, self.predict_from_scores(centred)

    @override
    def _scores(self, X: Matrix) -> Array:
        U, index = _normalize_distinct_rows(X)
        return (U @ self.coef_.T + self.intercept_)[index]
