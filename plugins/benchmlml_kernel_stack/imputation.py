"""Linear estimates of missing views. The distances between complete rows do not change."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_range_finder

from benchmlml.kit import Array, Matrix, dense
from benchmlml.kit.leave_one_out import Embedding
from benchmlml_kernel_stack.representations import compute_total_variance, scale_rows, stack_columns

_MAX_VIEW_COMPONENTS = 192
_MAX_TOTAL_COMPONENTS = 1200
_VIEW_RIDGE = 1e-3  # Relative to the total variance.
_MIN_RETAINED_VARIANCE = 0.1
_MAX_BASIS_ROWS = 4096


@dataclass(frozen=True)
class ViewImputer:
    """A Gaussian model of the leading components of all views.

    A missing view gets the conditional mean of its components, given the row's other views. Conditional
    means vary less than observed values, so each row is then rescaled to the variance of a complete row.
    """

    bases: list[Array]
    means: Array
    precision: Array
    ridge: float
    variances: Array
    """The fraction of the total variance in each view."""
    residual_variances: Array
    """The part of `variances` that is outside the bases."""
    total_variance: float

    @classmethod
    def from_views(cls, views: list[Matrix], view_mask: Array, seed: int) -> Self:
        """Fit to the views, whose missing rows are zero."""
        component_count = max(1, min(_MAX_VIEW_COMPONENTS, _MAX_TOTAL_COMPONENTS // len(views)))
        observed = [view[np.flatnonzero(mask)] for view, mask in zip(views, view_mask.T, strict=True)]
        bases = [_compute_basis(view, component_count, seed) for view in observed]
        owners, coordinates = _list_owners(bases), _project_views(views, bases)
        is_observed, pair_counts = view_mask[:, owners], view_mask.T.astype(float) @ view_mask
        means = coordinates.sum(axis=0) / pair_counts.diagonal()[owners]
        centred = (coordinates - means) * is_observed
        covariance = centred.T @ centred / np.maximum(pair_counts, 1)[np.ix_(owners, owners)]
        variances = np.array([compute_total_variance(view) for view in observed])
        total = float(variances.sum()) or 1.0
        residual_variances = variances - np.bincount(owners, covariance.diagonal())
        # Covariances from different subsets of the rows need not form a positive semidefinite matrix.
        values, vectors = linalg.eigh(covariance, driver="evd")
        precision = (vectors / (values.clip(0) + _VIEW_RIDGE * total)) @ vectors.T
        return cls(
            bases, means, precision, _VIEW_RIDGE * total, variances / total, residual_variances / total, total
        )

    def embed_views(self, views: list[Matrix], view_mask: Array) -> Embedding:
        """Return the concatenated views with the missing ones imputed. Sparse views stay sparse."""
        owners, coordinates = _list_owners(self.bases), _project_views(views, self.bases)
        completed, scales = (coordinates - self.means) * view_mask[:, owners], np.ones(len(view_mask))
        gradients = completed @ self.precision
        patterns, pattern_indices = np.unique(view_mask, axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            if pattern.all():
                continue
            rows, missing = np.flatnonzero(pattern_indices == index), np.flatnonzero(~pattern[owners])
            covariance = linalg.inv(self.precision[np.ix_(missing, missing)], assume_a="pos")
            completed[np.ix_(rows, missing)] = -gradients[np.ix_(rows, missing)] @ covariance
            unexplained = (covariance.trace() - self.ridge * len(missing)) / self.total_variance
            retained = 1 - unexplained - self.residual_variances[~pattern].sum()
            scales[rows] = max(retained, self.variances[pattern].sum(), _MIN_RETAINED_VARIANCE) ** -0.5
        return Embedding(
            scale_rows(stack_columns([*views, completed]), scales), scale_rows(coordinates, scales)
        )


def _compute_basis(X: Matrix, component_count: int, seed: int) -> Array:
    """Return an orthonormal basis of approximately the leading right singular vectors of X."""
    if X.shape[1] <= component_count:
        return np.eye(X.shape[1])
    X = X[:: -(-X.shape[0] // _MAX_BASIS_ROWS)].astype(np.float32)
    if sparse.issparse(X) and X.nnz > 0.02 * X.shape[0] * X.shape[1]:
        X = dense(X)
    basis = randomized_range_finder(X.T, size=min(component_count, X.shape[0]), n_iter=3, random_state=seed)
    return linalg.qr(basis.astype(np.float64), mode="economic")[0]


def _list_owners(bases: list[Array]) -> Array:
    """Return the view index of each component."""
    return np.repeat(np.arange(len(bases)), [basis.shape[1] for basis in bases])


def _project_views(views: list[Matrix], bases: list[Array]) -> Array:
    return np.hstack([view @ basis for view, basis in zip(views, bases, strict=True)])
