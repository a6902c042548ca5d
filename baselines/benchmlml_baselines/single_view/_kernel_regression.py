"""Gaussian kernel ridge regression for GLSFL-LDCM and FF-MLLA, whose kernels are wide.

A wide kernel is close to its first-order Taylor expansion, which has the rank d + 1. With that as the
preconditioner, conjugate gradients need about a dozen passes over the kernel matrix, in place of the
n³/3 operations of a Cholesky factorisation.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from benchmlml.kit import Array, Matrix, dense_loops, distances, gram
from benchmlml.kit.backends import get_backend
from benchmlml.kit.conjugate_gradients import solve_conjugate_gradients
from benchmlml.kit.kernels import ridge_solver
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import append_ones, compute_squared_norms, divide_rows
from benchmlml.kit.sparse_products import convert_to_fastest_format

_TOLERANCE = 1e-8
_MIN_ITERATIVE_ROWS = 1500
_MIN_ITERATIONS = 20
"""Conjugate gradients are tried only if this many iterations cost less than the factorisation."""
_MIN_EXPONENT = -115.0
"""Kernel entries below exp(−115) = 1e-50 become 0, which keeps slow subnormal numbers out of the solvers."""


class KernelSolver:
    """Solves (K + I/C)A = T for kernels K = exp(−squared distance/σ) on one set of rows, in one buffer."""

    def __init__(self, X: Matrix, sigma: float, C: float, device: str | None = None) -> None:
        n, d = X.shape
        require_memory(8 * n * n, f"the kernel matrix of {n:,} rows")
        self._X, self._sigma, self._ridge, self._device = X, sigma, 1 / C, device
        self._kernel = np.zeros((n, n))
        self._iterative = device in (None, "cpu") and n >= max(_MIN_ITERATIVE_ROWS, 2 * d)
        if self._iterative:
            X = convert_to_fastest_format(X)
            self._centred = X if sparse.issparse(X) else X - X.mean(axis=0)

    def solve(self, T: Array, columns: Array | None = None, base_distances: Array | None = None) -> Array:
        """Return A. If `columns` is given, their squared distances are added to `base_distances`."""
        for rows, block in distances.distance_blocks(self._X if columns is None else self._X[:, columns]):
            offset = None if base_distances is None else base_distances[rows]
            dense_loops.apply_gaussian(block, self._sigma, self._kernel[rows], offset, _MIN_EXPONENT)
        # This many iterations take about as long as the factorisation.
        max_iter = len(T) // (40 + 8 * T.shape[1])
        if (
            self._iterative
            and max_iter >= _MIN_ITERATIONS
            and (precondition := self._make_preconditioner(columns))
        ):
            solution = solve_conjugate_gradients(
                self._multiply,
                np.asfortranarray(T),
                tol=_TOLERANCE,
                max_iter=max_iter,
                precondition=precondition,
            )
            if solution is not None:
                return solution
            self._iterative = False
        return ridge_solver(self._kernel, self._ridge, "C", device=self._device)(T)

    def _multiply(self, V: Array) -> Array:
        return dense_loops.multiply_symmetric(np.ascontiguousarray(V.T), self._kernel).T + self._ridge * V

    def _make_preconditioner(self, doubled_columns: Array | None) -> Callable[[Array], Array] | None:
        """Return the inverse of FFᵀ + D by Woodbury's identity, or None if it is numerically singular.

        For rows a and b scaled by √(2/σ), K is exp(−‖a‖²/2)·exp(⟨a, b⟩)·exp(−‖b‖²/2).
        FFᵀ has 1 + ⟨a, b⟩ as the middle factor, and the diagonal D restores the diagonal of K + I/C.
        """
        scales = np.full(self._X.shape[1], np.sqrt(2 / self._sigma))
        if doubled_columns is not None:
            scales[doubled_columns] *= np.sqrt(2)
        Z = self._centred.copy()
        if sparse.issparse(Z):
            Z.data *= scales[Z.indices]
        else:
            Z *= scales
        squared_norms = np.minimum(compute_squared_norms(Z), -_MIN_EXPONENT)
        remainder = np.maximum(1 - np.exp(-squared_norms) * (1 + squared_norms), 0)
        roots = np.sqrt(remainder + self._ridge)[:, None]
        operator = gram.Gram(divide_rows(append_ones(Z), np.exp(squared_norms / 2) * roots[:, 0]))
        F, transposed = operator.X, operator.X.T
        try:
            factor = cho_factor(
                (operator.matrix + np.eye(F.shape[1])).T, overwrite_a=True, check_finite=False
            )
        except LinAlgError:
            return None

        def apply_inverse(R: Array) -> Array:
            R = R / roots
            return np.asfortranarray((R - F @ cho_solve(factor, transposed @ R, check_finite=False)) / roots)

        return apply_inverse


def compute_kernel_scores(
    X: Matrix, rows: Matrix, sigma: float, coefficients: Array, base_distances: Array | None = None
) -> Array:
    """Return exp(−(the squared distances from X to `rows` + `base_distances`)/σ) times `coefficients`."""
    scores = np.empty((X.shape[0], coefficients.shape[1]))
    for block_rows, block in distances.distance_blocks(X, rows):
        offset = None if base_distances is None else base_distances[block_rows]
        scores[block_rows] = dense_loops.apply_gaussian(block, sigma, block, offset) @ coefficients
    return scores


def warm_up(device: str | None) -> None:
    """Compile the loops, or load them from numba's cache."""
    for module in (dense_loops, distances, gram, get_backend(device)):
        module.warm_up()
