"""The lasso with coupled labels, ½‖XW − T‖² + (w/2)·tr(WDWᵀ) + β‖W‖₁, for one candidate or for many."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, groupby
from typing import Any, Self, override

import numpy as np
from scipy.linalg.blas import dasum

from benchmlml.kit import sparse_products
from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.compilation import compile_loop
from benchmlml.kit.estimator import DivergenceError
from benchmlml.kit.linear import CandidateResult, LeastSquares, LinearEstimator
from benchmlml.kit.proximal import SolverResult, iterate_momentum, proximal_gradient, settled
from benchmlml.kit.sharing import SharedWork

_MAX_STACK_COLUMNS = 512
_MAX_STACK_ENTRIES = 2**22


@dataclass(frozen=True)
class CoupledLasso:
    """A problem, and the settings with which accelerated proximal gradient solves it.

    Attributes
    ----------
    problem : LeastSquares
        The term ‖XW − T‖².
    coupling : ndarray of shape (l, l)
        The matrix D.
    weight : float
        Its weight w.
    beta : float
        The weight β of the L1 penalty.
    start : ndarray of shape (d, l)
        The first iterate.
    L : float
        The reciprocal of the step size.
    max_iter : int
        The maximum number of iterations.
    tol : float or None
        None runs all iterations. Otherwise it is the tolerance of `settled` on LLSF's monitor: twice
        the smooth terms, plus β times the number of non-zero weights.
    """

    problem: LeastSquares
    coupling: Array
    weight: float
    beta: float
    start: Array
    L: float
    max_iter: int
    tol: float | None = None

    def solve(self) -> SolverResult[Array]:
        """Run the solver in float64.

        Returns
        -------
        SolverResult
            Its result is W, of shape (d, l).
        """
        with np.errstate(over="ignore", invalid="ignore"):
            hessian = self.problem.gram.make_hessian(self.weight * self.coupling)
        return proximal_gradient(
            hessian,
            self.problem.B,
            self.start,
            L=self.L,
            beta=self.beta,
            max_iter=self.max_iter,
            monitor=self._compute_objective,
            tol=self.tol,
        )

    def _compute_objective(self, W: Array, smooth: float) -> float:
        if self.tol is None:
            return (smooth + self.problem.zero_error) / 2 + self.beta * dasum(W.ravel("K"))
        return smooth + self.problem.zero_error + self.beta * np.count_nonzero(W != 0)


class CoupledLassoEstimator(LinearEstimator):
    """The base of models that solve a `CoupledLasso`. A subclass defines ``_define_lasso``.

    The subclass must have a parameter ``alpha`` for the weight of the coupling.
    """

    models_label_pairs = True

    @abstractmethod
    def _define_lasso(self, X: Matrix, Y: Array, shared: SharedWork) -> CoupledLasso:
        """Return the problem, and set `threshold_`. Candidates are stacked if they share its arrays."""

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        lasso = self._define_lasso(X, Y, shared)
        self._accept(lasso.problem, lasso.solve(), "alpha")

    @override
    def warm_up(self) -> None:
        super().warm_up()
        sparse_products.warm_up(np.float32)
        ones = np.ones((1, 1), np.float32)
        _update_stack(ones, ones, ones, ones, ones, np.float32(0), np.ones((3, 1), np.float32))
        _compute_stack_objectives(ones, ones, ones, ones, ones[0])

    @classmethod
    def score_candidates(
        cls, models: Sequence[Self], X_train: Any, Y_train: Any, X_test: Any, shared: SharedWork
    ) -> Iterator[CandidateResult]:
        """Score many candidates for tuning, with their iterations stacked into float32 products.

        Parameters
        ----------
        models : sequence of estimators
            The candidates, which are left unfitted.
        X_train, Y_train : array-like of shape (n, d) and (n, l)
            The training rows.
        X_test : array-like of shape (m, d)
            The rows to score.
        shared : SharedWork
            The cache for the training rows.

        Yields
        ------
        tuple of ndarray or Exception
            For each candidate, its ``decision_function`` and its predictions, both of shape (m, l), or
            the error that its fit would raise.
        """

        def define_lasso(model: Self) -> tuple[Self, Any]:
            try:
                return model, model._define_lasso(*model._begin_fit(X_train, Y_train, shared)[:2], shared)
            except Exception as error:
                return model, error

        @functools.cache
        def make_operators(problem: LeastSquares) -> tuple[Callable[[Array], Array], ...]:
            return problem.gram.make_float32_product(), problem.design.make_scorer(
                model._validate_features(X_test)
            )

        definitions: Iterator[tuple[Self, Any]] = map(define_lasso, models)
        for key, group in groupby(definitions, lambda pair: _get_stack_key(pair[1])):
            if key is None:
                yield from (error for _, error in group)
                continue
            candidates = list(group)
            model, first = candidates[0]
            multiply_gram, score_rows = make_operators(first.problem)
            stack_size = min(
                _MAX_STACK_COLUMNS // len(first.coupling), _MAX_STACK_ENTRIES // first.start.size
            )
            for stack in batched(candidates, max(1, stack_size), strict=False):
                solutions = _solve_stack([lasso for _, lasso in stack], multiply_gram)
                for (model, lasso), solution in zip(stack, solutions, strict=True):
                    # A value beyond the range of float32 need not be beyond that of float64.
                    W = solution if np.isfinite(solution).all() else lasso.solve().result
                    try:
                        model._check_weights(lasso.problem, W, "alpha")
                    except DivergenceError as error:
                        yield error
                    else:
                        yield model._make_candidate_result(score_rows(W))


def _get_stack_key(lasso: CoupledLasso | Exception) -> object:
    if isinstance(lasso, Exception):
        return None
    return id(lasso.problem), id(lasso.coupling), lasso.max_iter, lasso.tol is None


@np.errstate(over="ignore", invalid="ignore")
def _solve_stack(lassos: Sequence[CoupledLasso], multiply_gram: Callable[[Array], Array]) -> list[Array]:
    """Return each problem's W, with all iterates side by side in one float32 matrix."""
    first, active = lassos[0], list(range(len(lassos)))
    label_count, D = len(first.coupling), first.coupling.astype(np.float32)
    W = np.ascontiguousarray(np.hstack([lasso.start for lasso in lassos]), np.float32)
    B = np.ascontiguousarray(np.tile(first.problem.B, len(lassos)), np.float32)
    settings = np.array([(lasso.weight, 1 / lasso.L, lasso.beta / lasso.L) for lasso in lassos], np.float32)
    settings, descent = settings.T.repeat(label_count, axis=1), np.zeros_like(W)
    objectives: list[list[float]] = [[] for _ in lassos]
    solutions: dict[int, Array] = {}

    for iteration, momentum in enumerate(iterate_momentum()):
        stopped = np.full(len(active), iteration == first.max_iter)
        if not stopped.all():
            GW, WD = multiply_gram(W), (W.reshape(-1, label_count) @ D).reshape(W.shape)
            if iteration and first.tol is not None:
                sums = (
                    _compute_stack_objectives(W, GW, WD, B, settings[0])
                    .reshape(2, len(active), -1)
                    .sum(axis=2)
                )
                for position, index in enumerate(active):
                    lasso, J = lassos[index], objectives[index]
                    J.append(sums[0, position] + first.problem.zero_error + lasso.beta * sums[1, position])
                    stopped[position] = not np.isfinite(J[-1]) or settled(lasso.tol or 0)(J)
        if stopped.any():
            for position in np.flatnonzero(stopped).tolist():
                solutions[active[position]] = np.hsplit(W, len(active))[position].astype(np.float64)
            if not (active := [index for index in active if index not in solutions]):
                break
            kept = np.repeat(~stopped, label_count)
            W, GW, WD, B, descent, settings = (A.compress(kept, 1) for A in (W, GW, WD, B, descent, settings))
        _update_stack(W, GW, WD, B, descent, np.float32(momentum), settings)
    return [solutions[index] for index in range(len(lassos))]


@compile_loop(fastmath={"contract"})
def _update_stack(
    W: Array, GW: Array, WD: Array, B: Array, descent: Array, momentum: float, settings: Array
) -> None:
    """Advance W in place. The rows of `settings` hold each column's weight, step size and threshold."""
    weights, rates, taus = settings[0], settings[1], settings[2]
    for i in range(len(W)):
        for j in range(W.shape[1]):
            stepped = W[i, j] - rates[j] * (GW[i, j] + weights[j] * WD[i, j] - B[i, j])
            point = stepped + momentum * (stepped - descent[i, j])
            descent[i, j] = stepped
            W[i, j] = point - min(max(point, -taus[j]), taus[j])


@compile_loop(fastmath={"contract"})
def _compute_stack_objectives(W: Array, GW: Array, WD: Array, B: Array, weights: Array) -> Array:
    """Return each column's ⟨W, GW + weight·WD − 2B⟩ and its number of non-zero entries, in float64."""
    sums = np.zeros((2, W.shape[1]))
    smooth, counts = sums[0], sums[1]
    for i in range(len(W)):
        for j in range(W.shape[1]):
            smooth[j] += W[i, j] * (GW[i, j] + weights[j] * WD[i, j] - 2.0 * B[i, j])
            counts[j] += 1.0 if W[i, j] != 0 else 0.0
    return sums
