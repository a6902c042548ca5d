"""Non-negative least squares for many rows against one basis."""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from benchmlml.kit import Array, Matrix
from benchmlml.kit.compilation import compile_loop

_MIN_PIVOTING_RANK = 48
"""For a smaller basis, scipy's compiled solver is faster."""
_SWEEP_COUNT = 30
_MIN_RECIPROCAL_CONDITION = 1e-5
"""Pivoting solves the normal equations, which square the condition number."""


def compute_codes(X: Matrix, U: Array) -> Array:
    """Return, for each row x of X (n x d), the z ≥ 0 that minimises ‖x − Uz‖, where U is d x k."""
    norms = np.linalg.norm(U, axis=0)
    nonzero = norms > 0
    codes = np.zeros((X.shape[0], U.shape[1]))
    if not nonzero.any():
        return codes
    orthonormal, triangle = np.linalg.qr(U[:, nonzero] / norms[nonzero])
    k, G = triangle.shape[1], triangle.T @ triangle
    # Pivoting tolerates a few nearly equal columns, but not a basis that is ill conditioned throughout.
    use_pivoting = _MIN_PIVOTING_RANK <= k == len(triangle) and np.median(abs(triangle.diagonal())) > 1e-3
    targets = X @ orthonormal
    for code, target, b in zip(codes, targets, targets @ triangle, strict=True):
        z = _solve_by_pivoting(G, b) if use_pivoting else None
        code[nonzero] = (nnls(triangle, target, maxiter=100 * k)[0] if z is None else z) / norms[nonzero]
    return codes


def warm_up() -> None:
    """Compile the loop, or load it from numba's cache."""
    _estimate_support(np.ones((1, 1)), np.ones(1))


def _solve_by_pivoting(G: Array, b: Array) -> Array | None:
    """Minimise ½zᵀGz − bᵀz over z ≥ 0 by block principal pivoting. Return None if that fails."""
    support, tolerance = _estimate_support(G, b), 1e-13 * abs(b).max()
    for _ in range(20):
        z = np.zeros(len(b))
        indices = np.flatnonzero(support)
        rows = G.take(indices, axis=0)
        factor, failed = np.eye(1), False
        if indices.size:
            factor, z[indices], failed = lapack.dposv(
                rows.take(indices, axis=1).T, b[indices], overwrite_a=True
            )
        if failed:
            return None
        infeasible = np.where(support, z < 0, z[indices] @ rows < b - tolerance)
        if not infeasible.any():
            return z if lapack.dtrcon(factor)[0] > _MIN_RECIPROCAL_CONDITION else None
        support ^= infeasible
    return None


@compile_loop(fastmath={"contract"})
def _estimate_support(G: Array, b: Array) -> Array:
    """Return the positive entries after a few sweeps of coordinate descent. G has a unit diagonal."""
    z, residual = np.zeros(len(b)), b.copy()
    for _ in range(_SWEEP_COUNT):
        for i in range(len(b)):
            change = max(residual[i], -z[i])
            if change != 0:
                z[i] += change
                for j in range(len(b)):
                    residual[j] -= change * G[i, j]
    return z > 0
