"""The base of the linear methods whose authors' programs fit no intercept."""

from typing import Literal, override

import numpy as np

from benchmlml.kit import Matrix, SharedWork
from benchmlml.kit.linear import DesignMatrix, LinearEstimator

type InterceptOption = bool | Literal["auto"]

_MIN_EXPLAINED_FRACTION = 0.25


class OptionalInterceptEstimator(LinearEstimator):
    """A linear model with the parameter ``intercept``, which appends a column of ones to the features.

    Without that column, a model represents the label frequencies only through the common direction of
    the rows. Centred features have no such direction, so "auto" appends the column for them alone.
    """

    models_label_pairs = True
    intercept: InterceptOption

    @override
    def check_params(self) -> None:
        if self.intercept not in (False, True, "auto"):
            raise ValueError(f"intercept must be true, false or 'auto', not {self.intercept!r}.")

    @override
    def _get_design(self, X: Matrix, shared: SharedWork) -> DesignMatrix:
        def get_design(*, ones: bool) -> DesignMatrix:
            return shared.get(("design", ones), lambda: DesignMatrix(X, ones=ones))

        if self.intercept != "auto":
            return get_design(ones=bool(self.intercept))
        return get_design(ones=shared.get("centred", lambda: is_centred(get_design(ones=False))))


def is_centred(design: DesignMatrix) -> bool:
    """Return whether the rows' projections on their mean explain too little of a constant target."""
    mean = design.gram.X.T @ design.merge_targets(np.ones((design.row_count, 1)))
    projections = design.compute_scores(mean)
    return bool(projections.mean() ** 2 <= _MIN_EXPLAINED_FRACTION * (projections**2).mean())
