"""Nearest neighbours by Euclidean distance, without storing an n x n matrix.

Squared distances that agree to nine digits are tied. A row's result therefore depends neither on
rounding, nor on the other query rows, nor on dense or sparse storage.
"""

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.compilation import compile_loop
from benchmlml.kit.distances import distance_blocks

_TIE_RATIO = 1 + 1e-9


def nearest(X: Matrix, k: int, queries: Matrix | None = None) -> tuple[Array, Array]:
    """Find the k nearest rows of X for each query.

    The nearest row comes first and ties go to the lower index, so the first columns are the result
    for a smaller k. There are fewer than k columns if X has too few rows.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The rows to search.
    k : int
        The number of neighbours.
    queries : ndarray or csr_array of shape (m, d), optional
        By default the rows of `X`, none of which is then its own neighbour.

    Returns
    -------
    indices : ndarray of shape (m, k)
        The neighbours' row indices.
    distances : ndarray of shape (m, k)
        Their squared distances.
    """
    within = queries is None
    shape = ((X if queries is None else queries).shape[0], min(k, X.shape[0] - within))
    indices, distances = np.zeros(shape, dtype=np.int64), np.full(shape, np.inf)
    if indices.size:
        limits = np.full(len(indices), np.inf)
        for rows, block in distance_blocks(X) if within else distance_blocks(queries, X):
            _select_nearest(block, rows.start, within, indices, distances, limits)
    return indices, distances


def neighbour_graph(X: Matrix, k: int, *, duplicates: bool = True) -> Matrix:
    """Build the directed k-nearest-neighbour graph of the rows, including all ties.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The rows.
    k : int
        The number of neighbours.
    duplicates : bool
        If False, copies of a row count towards `k` but get no edge.

    Returns
    -------
    csr_array of shape (n, n)
        1 where row j is no farther from row i than i's k-th nearest other row. The diagonal is 0.
    """
    n = X.shape[0]
    indices, distances = nearest(X, k + 1)
    radii = distances[:, :k].max(axis=1, initial=0) * _TIE_RATIO
    has_extra_ties = (distances[:, k:] <= radii[:, None]).any(axis=1)
    lowest = -1 if duplicates else 0
    sources, positions = np.nonzero((distances[:, :k] > lowest) & ~has_extra_ties[:, None])
    edges = [(sources, indices[sources, positions])]
    if (tied := np.flatnonzero(has_extra_ties)).size:
        for rows, block in distance_blocks(X[tied], X):
            block[np.arange(len(block)), tied[rows]] = np.inf
            positions, targets = np.divmod(np.flatnonzero(block <= radii[tied[rows], None]), n)
            kept = block[positions, targets] > lowest
            edges.append((tied[rows][positions[kept]], targets[kept]))
    sources, targets = np.hstack(edges)
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(n, n))


def warm_up() -> None:
    """Compile the loops, those of the distances included, or load them from numba's cache."""
    nearest(np.eye(2), 1)


@compile_loop()
def _select_nearest(
    block: Array, start: int, within: bool, indices: Array, distances: Array, limits: Array
) -> None:
    """Insert each pair into its query's list and, if `within` is True, into the other row's list.

    Each list receives its candidates in index order. `limits` holds the distance below which a
    candidate enters a list.
    """
    for i in range(start, start + len(block)):
        candidates = block[i - start, :i] if within else block[i - start]
        limit = limits[i]
        for j in range(len(candidates)):
            if candidates[j] < limit:
                limit = _insert_neighbour(indices, distances, i, j, candidates[j])
        limits[i] = limit
        if within:
            for j in range(len(candidates)):
                if candidates[j] < limits[j]:
                    limits[j] = _insert_neighbour(indices, distances, j, i, candidates[j])


@compile_loop()
def _insert_neighbour(indices: Array, distances: Array, query: int, index: int, distance: float) -> float:
    """Insert a candidate into the query's sorted list, after any ties, and return the new limit."""
    position = indices.shape[1] - 1
    while position > 0 and distance * _TIE_RATIO < distances[query, position - 1]:
        indices[query, position] = indices[query, position - 1]
        distances[query, position] = distances[query, position - 1]
        position -= 1
    indices[query, position] = index
    distances[query, position] = distance
    return distances[query, -1] / _TIE_RATIO
