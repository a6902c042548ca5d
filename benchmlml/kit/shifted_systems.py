"""Solutions of (K + λI)A = T for many ridge weights λ, in float32, for screening the candidates of a grid.

The block Krylov space of K and T does not depend on λ, so one basis serves every weight.
"""

from collections.abc import Sequence

import numpy as np

from benchmlml.kit.backends import Backend, DeviceArray

_TOLERANCE = 5e-4
_TYPICAL_ITERATIONS = 25
_CHECK_INTERVAL = 4


def solve_shifted_systems(
    backend: Backend, K: DeviceArray, T: DeviceArray, ridges: Sequence[float]
) -> list[DeviceArray]:
    """Solve (K + λI)A = T for each λ, to a relative residual of about 0.0005.

    Parameters
    ----------
    backend : Backend
        The device of the arrays.
    K : float32 array of shape (n, n)
        A positive semidefinite matrix, with both triangles. It is not modified.
    T : float32 array of shape (n, l)
        The right-hand sides.
    ridges : sequence of float
        The weights λ. Each must be well above float32's rounding error, 6e-8·‖K‖.

    Returns
    -------
    list of float32 arrays of shape (n, l)
        The solution for each weight.
    """
    n, width = T.shape
    # An iteration takes 2n²l operations, at the speed of l = 16 at best; a factorisation takes n³/3.
    max_iterations = min(len(ridges) * n // (8 * max(width, 16)), n // (2 * width))
    if max_iterations >= _TYPICAL_ITERATIONS and (
        projection := _project(backend, K, T, min(ridges), max_iterations)
    ):
        basis, H, coordinates = projection
        solutions = []
        for ridge in ridges:
            factor = _factorize_shifted(backend, H, ridge)
            A = basis.T @ backend.solve(factor, coordinates)
            # The rounding errors of H scale with ‖K‖. One refinement removes them from the predictions.
            solutions.append(A + basis.T @ backend.solve(factor, basis @ (T - K @ A - ridge * A)))
        return solutions
    return [backend.solve(_factorize_shifted(backend, K, ridge), T) for ridge in ridges]


def _project(
    backend: Backend, K: DeviceArray, T: DeviceArray, ridge: float, max_iterations: int
) -> tuple[DeviceArray, DeviceArray, DeviceArray] | None:
    """Return Q (orthonormal rows), QKQᵀ and QT once the system of `ridge` converges, or else None."""
    linalg, (n, width) = backend.xp.linalg, T.shape
    Q = backend.make_zeros((max_iterations * width, n), np.float32)
    H, coordinates = (backend.make_zeros((len(Q), columns), np.float32) for columns in (len(Q), width))
    block, coordinates[:width] = linalg.qr(T)
    for iteration in range(1, max_iterations + 1):
        size = iteration * width
        rows, basis = slice(size - width, size), Q[:size]
        Q[rows] = block.T
        product = Q[rows] @ K
        H[rows, :size] = product @ basis.T
        remainder = product - H[rows, :size] @ basis
        if iteration % _CHECK_INTERVAL == 0:
            solution = backend.solve(_factorize_shifted(backend, H[:size, :size], ridge), coordinates[:size])
            if linalg.norm(remainder.T @ solution[rows]) <= _TOLERANCE * linalg.norm(T):
                return basis, H[:size, :size], coordinates[:size]
        # The second pass restores the orthogonality that cancellation and dependent columns destroy.
        block = linalg.qr(remainder.T)[0]
        block = linalg.qr(block - basis.T @ (basis @ block))[0]
    return None


def _factorize_shifted(backend: Backend, symmetric: DeviceArray, ridge: float) -> DeviceArray:
    shifted = backend.xp.asarray(symmetric, copy=True)
    backend.add_to_diagonal(shifted, ridge)
    return backend.factorize(shifted)
