"""k-means as the authors' programs call it: one plain k-means++ start, then batch iterations."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from benchmlml.kit import Array, Matrix, dense
from benchmlml.kit.scaling import compute_squared_norms


def _sample_initial_centres(X: Matrix, k: int, rng: np.random.Generator) -> Array:
    """Return k rows by k-means++. scikit-learn's is ten times slower on a sparse X."""
    squared_norms, centres = compute_squared_norms(X), np.empty((k, X.shape[1]))
    min_distances = np.full(len(squared_norms), np.inf)
    row = int(rng.integers(len(squared_norms)))
    for centre in centres:
        centre[:] = dense(X[row : row + 1])
        min_distances = np.minimum(
            min_distances, np.maximum(squared_norms - 2 * (X @ centre) + squared_norms[row], 0)
        )
        cumulative = min_distances.cumsum()
        row = int(cumulative.searchsorted(rng.random() * cumulative[-1]))
    return centres


def fit_k_means(X: Matrix, k: int, max_iter: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the k centres and each row's cluster. With fewer than k distinct rows, some stay empty."""
    if sparse.issparse(X):
        X = sparse.csr_array((X.data, *sparse.safely_cast_index_arrays(X)), X.shape)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = KMeans(k, init=_sample_initial_centres(X, k, rng), n_init=1, max_iter=max_iter, tol=0).fit(X)
    return model.cluster_centers_, model.labels_
