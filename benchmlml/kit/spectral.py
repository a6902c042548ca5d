"""Spectral norms, accurate to rounding and the same on every call."""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal

from benchmlml.kit.arrays import Array

_MAX_DIRECT_SIZE = 200
"""Up to this size a full decomposition is faster than Lanczos."""


def largest_eigenvalue(product: Callable[[Array], Array], size: int) -> float:
    """Compute the largest eigenvalue of a positive semi-definite linear map, by Lanczos iteration.

    Parameters
    ----------
    product : callable
        Maps a vector to its image.
    size : int
        The length of the vectors.

    Returns
    -------
    float
        The eigenvalue.
    """
    vector = np.random.default_rng(0).standard_normal(size)
    vector /= np.linalg.norm(vector)
    previous, length = vector, 0.0
    diagonal: list[float] = []
    off_diagonal: list[float] = []
    # The basis is not stored: a loss of orthogonality only repeats eigenvalues that have converged.
    while True:
        residual = product(vector) - length * previous
        diagonal.append(float(vector @ residual))
        residual -= diagonal[-1] * vector
        length = math.sqrt(residual @ residual)
        last_index = len(off_diagonal)
        values, vectors = eigh_tridiagonal(
            diagonal, off_diagonal, select="i", select_range=(last_index, last_index)
        )
        if length * abs(vectors[-1, 0]) <= 1e-10 * abs(values[0]) or last_index > 2 * size:
            return float(values[0])
        off_diagonal.append(length)
        previous, vector = vector, residual / length


def spectral_norm(A: Array) -> float:
    """Compute ‖A‖₂, the largest singular value.

    Parameters
    ----------
    A : ndarray of shape (m, n)
        The matrix.

    Returns
    -------
    float
        The norm, which is not finite if `A` is not.
    """
    scale = float(np.abs(A).max())
    if not 0 < scale < math.inf:
        return scale
    A = (A.T if len(A) < A.shape[1] else A) / scale
    if A.shape[1] <= _MAX_DIRECT_SIZE:
        return scale * math.sqrt(np.linalg.eigvalsh(A.T @ A)[-1])
    return scale * math.sqrt(largest_eigenvalue(lambda vector: (A @ vector) @ A, A.shape[1]))
