"""Ridge regression for all labels at once."""

from collections.abc import Iterator, Sequence
from typing import Any, Self, override

from benchmlml.kit import Array, Matrix, SharedWork, check_number
from benchmlml.kit.linear import CandidateResult, LinearEstimator
from benchmlml.kit.proximal import SolverResult

_THRESHOLD = 0.5


class Ridge(LinearEstimator):
    """Minimises ‖XW − Y‖² + α‖W‖², where X has L2-normalised rows and a column of ones.

    Parameters
    ----------
    alpha : float
        The weight α.
    """

    ones = True

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    @override
    def check_params(self) -> None:
        check_number("alpha", self.alpha, exclusive=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        problem = self._least_squares(X, shared, lambda: Y)
        self._accept(problem, SolverResult(problem.ridge(self.alpha), n_iter=1), "alpha")
        self.threshold_ = _THRESHOLD

    @classmethod
    def score_candidates(
        cls, models: Sequence[Self], X_train: Any, Y_train: Any, X_test: Any, shared: SharedWork
    ) -> Iterator[CandidateResult]:
        """Score many candidates for tuning, from one eigendecomposition.

        Parameters
        ----------
        models : sequence of Ridge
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
        errors: dict[int, Exception] = {}
        for index, model in enumerate(models):
            try:
                X, Y, _ = model._begin_fit(X_train, Y_train, shared)
            except ValueError as error:
                errors[index] = error
        if valid_models := [model for index, model in enumerate(models) if index not in errors]:
            design = valid_models[0]._get_design(X, shared)
            score_rows = design.make_scorer(valid_models[0]._validate_features(X_test))
            alphas = [model.alpha for model in valid_models]
            solutions = design.gram.iterate_ridge_path(design.merge_targets(Y), alphas)
        for index, model in enumerate(models):
            W, model.threshold_ = errors.get(index) or next(solutions), _THRESHOLD
            yield W if isinstance(W, Exception) else model._make_candidate_result(score_rows(W))
