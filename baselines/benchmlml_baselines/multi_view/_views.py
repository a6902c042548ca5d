"""The common parts of the methods that fit one model per view."""

from collections.abc import Sequence
from typing import override

from benchmlml.kit import Array, Estimator, Matrix, split_views
from benchmlml.kit.scaling import compute_column_density, unit_rows
from benchmlml.kit.sparse_products import convert_to_fastest_format


class WeightedViews(Estimator):
    """A method that learns a weight for each view, and predicts where a score reaches its threshold."""

    models_label_pairs = True
    view_weights_: Array

    @override
    def _decide(self, centred: Array) -> Array:
        return centred >= 0


def compute_view_weights(errors: Array, penalty: float) -> Array:
    """Return θ = 1/h + (mean error − error)/penalty; a negative weight becomes 10⁻⁷ and all are rescaled.

    This is the rule of the authors' programs, and not the projection onto the simplex.
    """
    theta = 1 / len(errors) + (errors.sum() / len(errors) - errors) / penalty
    if theta.min() < 0:
        theta[theta < 0] = 1e-7
        theta /= theta.sum()
    return theta


def normalize_views(X: Matrix, views: Sequence[int] | None) -> list[Matrix]:
    """Return the views of X, each with L2-normalised rows and in the format with the fastest products."""
    return [unit_rows(convert_to_fastest_format(view)) for view in split_views(X, views)]


def drop_zero_columns(X: Matrix) -> tuple[Matrix, Array]:
    """Return X without the columns that are zero in every row, and a mask of the kept columns.

    Their weights in a linear model stay zero, and a histogram can have thousands of them.
    """
    used = compute_column_density(X) > 0
    return X if used.all() else X[:, used], used
