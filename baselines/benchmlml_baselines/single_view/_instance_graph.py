"""The term of LSF-CI and CLML that asks neighbouring rows for similar scores."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from benchmlml.kit import Matrix, dense
from benchmlml.kit.labels import laplacian
from benchmlml.kit.linear import DesignMatrix
from benchmlml.kit.memory import require_memory
from benchmlml.kit.neighbours import neighbour_graph
from benchmlml.kit.spectral import largest_eigenvalue

_SCIPY_COST = 12
"""A multiplication in scipy's sparse product takes as long as this many in a dense one."""


def build_smoothness_matrix(design: DesignMatrix, k: int, *, duplicates: bool) -> tuple[Matrix, float]:
    """Return M = XᵀΛ(A)X for the unsymmetric k-nearest-neighbour graph A, and ‖M‖₂.

    M is a d x d array, or an operator if three products with its factors cost less than one with it.
    """
    X = design.X
    n, d = X.shape
    is_formed = d * d <= _SCIPY_COST * n * (k + 1) + 2 * (
        _SCIPY_COST * X.nnz if sparse.issparse(X) else n * d
    )
    if is_formed:
        require_memory(16 * d * d, "the instance graph's matrix")
    graph = laplacian(neighbour_graph(X, k, duplicates=duplicates))
    if is_formed:
        # A few columns at a time, so that a sparse X is never dense as a whole.
        M = np.hstack([X.T @ (graph @ dense(X[:, start : start + 128])) for start in range(0, d, 128)])
    else:
        M = aslinearoperator(X.T) @ aslinearoperator(graph) @ aslinearoperator(X)
    transposed = M.T
    return M, largest_eigenvalue(lambda vector: transposed @ (M @ vector), d) ** 0.5
