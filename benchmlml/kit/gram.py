"""The Gram matrix G = XᵀX as an operator, with the cheapest algorithm for the shape and density of X."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_factor, cho_solve, eigh
from scipy.linalg.blas import dgemm

from benchmlml.kit import dense_loops, sparse_products
from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.conjugate_gradients import solve_block_conjugate_gradients, solve_conjugate_gradients
from benchmlml.kit.estimator import DivergenceError
from benchmlml.kit.memory import require_memory
from benchmlml.kit.proximal import compute_inner_product
from benchmlml.kit.sparse_products import SparseOperator, convert_to_fastest_format
from benchmlml.kit.spectral import largest_eigenvalue

_SPARSE_COST = 3
"""A multiplication in a sparse product takes as long as this many in a dense one."""
_MAX_FORMED_SIZE = 8192
"""No larger square matrix (512 MB) is formed from a sparse X, unless `matrix` is requested."""
_MAX_NARROW_COLUMNS = 48
"""Up to this column count, `multiply_rows` is faster than BLAS."""
_MAX_FACTOR_BYTES = 2**28
_MAX_ITERATIVE_CONDITION = 20
"""Up to this condition number, conjugate gradients need fewer operations than a factorisation."""
_MIN_PATH_LENGTH = 12
"""An eigendecomposition takes as long as this many Cholesky solves."""
_MAX_PATH_CONDITION = 1e10
_TOLERANCE, _MAX_ITER = 1e-12, 10_000
_MIN_ITER = 30
"""Block iterations are tried only if this many cost less than a factorisation."""


class Gram:
    """The operator G = XᵀX. ``gram @ W`` returns GW as a new array. Intermediate results are cached.

    Parameters
    ----------
    X : ndarray or sparse matrix of shape (n, d)
        The features.

    Attributes
    ----------
    X : ndarray or csr_array of shape (n, d)
        The features, in the format with the fastest products.
    """

    def __init__(self, X: Matrix) -> None:
        self.X = convert_to_fastest_format(X)
        n, d = X.shape
        self._sparse = SparseOperator(self.X) if sparse.issparse(self.X) else None
        if self._sparse:
            self._formed = d <= _MAX_FORMED_SIZE and d * d <= 2 * _SPARSE_COST * self.X.nnz
        else:
            self._formed = d <= 2 * n
        self._iterative = self._sparse is not None and min(n, d) > _MAX_FORMED_SIZE
        self._dual = d > n
        self._factors: dict[float, tuple[Array, bool]] = {}

    def __matmul__(self, W: Array) -> Array:
        if self._formed and W.ndim == 2 and W.shape[1] <= _MAX_NARROW_COLUMNS:
            return dense_loops.multiply_rows(np.ascontiguousarray(W.T, float), self.matrix).T
        # BLAS is a fifth faster with the few columns of W as rows.
        if self._formed:
            return (W.T @ self.matrix).T
        if self._sparse:
            return self._sparse.multiply_gram(W)
        return ((W.T @ self.X.T) @ self.X).T

    @cached_property
    def matrix(self) -> Array:
        """G itself, of shape (d, d)."""
        require_memory(8 * self.X.shape[1] ** 2, "the features' Gram matrix")
        return self._sparse.compute_gram() if self._sparse else self.X.T @ self.X

    @cached_property
    def norm(self) -> float:
        """The spectral norm ‖G‖₂."""
        X, transposed = self.X, self.X.T
        multiply = self.matrix.dot if self._formed else lambda vector: transposed @ (X @ vector)
        return largest_eigenvalue(multiply, X.shape[1])

    def compute_quadratic_form(self, W: Array) -> float:
        """Compute ⟨W, GW⟩ = ‖XW‖², without forming G for this purpose.

        Parameters
        ----------
        W : ndarray of shape (d, l)
            The weights.

        Returns
        -------
        float
            The squared norm.
        """
        if self._sparse or "matrix" in vars(self):
            return compute_inner_product(W, self @ W)
        scores = self.X @ W
        return compute_inner_product(scores, scores)

    def make_hessian(self, D: Array) -> Callable[[Array], Array]:
        """Return the linear map W ↦ GW + WD.

        Parameters
        ----------
        D : ndarray of shape (l, l)
            The coupling of the labels.

        Returns
        -------
        callable
            Maps a matrix of shape (d, l) to a new one.
        """

        def apply_hessian(W: Array) -> Array:
            product = self @ W
            # BLAS accumulates in place only into a Fortran-ordered array.
            if product.flags.f_contiguous:
                return dgemm(1, W, D, 1, product, overwrite_c=True)
            return dgemm(1, D.T, W.T, 1, product.T, overwrite_c=True).T

        return apply_hessian

    def make_float32_product(self) -> Callable[[Array], Array]:
        """Return the map W ↦ GW in single precision, for a W with many columns.

        Returns
        -------
        callable
            Maps a C-ordered float32 matrix of shape (d, l) to a new one.
        """
        if self._formed:
            return self.matrix.astype(np.float32).__matmul__
        if self._sparse:
            return SparseOperator(self.X, np.float32).multiply_gram
        X = self.X.astype(np.float32)
        return lambda W: X.T @ (X @ W)

    def ridge(self, T: Array, weight: float, B: Array | None = None) -> Array:
        """Solve the ridge regression (G + `weight`·I)⁻¹XᵀT.

        Parameters
        ----------
        T : ndarray of shape (n, l)
            The targets.
        weight : float
            The positive weight of the penalty.
        B : ndarray of shape (d, l), optional
            XᵀT, if it is already computed.

        Returns
        -------
        ndarray of shape (d, l)
            The weights. They are exactly 0 for a feature that is 0 in every row.

        Raises
        ------
        DivergenceError
            If the system is numerically singular.
        """
        is_well_conditioned = (
            self._sparse is not None and not self._formed and _MAX_ITERATIVE_CONDITION * weight > self.norm
        )
        if self._dual and not is_well_conditioned:
            return self._multiply_transposed(self._solve_smaller_system(T, weight))
        B = np.ascontiguousarray(self.X.T @ T if B is None else B, dtype=float)
        if is_well_conditioned:
            W = solve_conjugate_gradients(
                lambda V: self @ V + weight * V, B, tol=_TOLERANCE, max_iter=_MAX_ITER
            )
            return _require_solution(W, weight)
        W = self._solve_smaller_system(B, weight)
        if self._sparse:  # Block iterations leave rounding errors in the weights of all-zero features.
            W[np.bincount(self.X.indices, self.X.data != 0, len(W)) == 0] = 0
        return W

    def iterate_ridge_path(self, T: Array, weights: Sequence[float]) -> Iterator[Array | DivergenceError]:
        """Solve the ridge regression for many weights, with one eigendecomposition where that is cheaper.

        Parameters
        ----------
        T : ndarray of shape (n, l)
            The targets.
        weights : sequence of float
            The positive weights of the penalty.

        Yields
        ------
        ndarray of shape (d, l) or DivergenceError
            For each weight, the result of `ridge` or the error that it raises.
        """
        B, min_weight = self.X.T @ T, np.inf
        if len(weights) >= _MIN_PATH_LENGTH and not self._iterative:
            values, vectors = self._compute_eigenpairs()
            projected = (T if self._dual else B).T @ vectors
            min_weight = values[-1] / _MAX_PATH_CONDITION
        for weight in weights:
            if weight > min_weight:
                solution = (projected / (values + weight) @ vectors.T).T
                yield self._multiply_transposed(solution) if self._dual else solution
                continue
            try:
                yield self.ridge(T, weight, B)
            except DivergenceError as error:
                yield error

    def compute_principal_directions(self, count: int) -> Array:
        """Compute the leading eigenvectors of G, which are the right singular vectors of X.

        Parameters
        ----------
        count : int
            The maximum number of vectors.

        Returns
        -------
        ndarray of shape (d, at most count)
            Orthonormal columns, by descending eigenvalue. Those with the eigenvalue 0 are omitted.
        """
        values, vectors = self._compute_eigenpairs()
        kept = np.flatnonzero(values > len(values) * np.finfo(float).eps * values[-1])[::-1][:count]
        return self.X.T @ (vectors[:, kept] / np.sqrt(values[kept])) if self._dual else vectors[:, kept]

    def solve(self, B: Array, weight: float) -> Array:
        """Solve the system (G + `weight`·I)W = B.

        Parameters
        ----------
        B : ndarray of shape (d, l)
            Any right-hand sides.
        weight : float
            The positive shift.

        Returns
        -------
        ndarray of shape (d, l)
            The solution W.

        Raises
        ------
        DivergenceError
            If the system is numerically singular.
        """
        if self._dual:
            solution = self._solve_smaller_system(self.X @ B, weight, is_repeated=True)
            return (B - self._multiply_transposed(solution)) / weight
        return self._solve_smaller_system(B, weight, is_repeated=True)

    def _multiply_transposed(self, V: Array) -> Array:
        return self._sparse.multiply_transposed(V) if self._sparse else self.X.T @ V

    @cached_property
    def _smaller_operator(self) -> SparseOperator:
        """The operator whose Gram matrix is `_smaller_gram`, for a sparse X."""
        assert self._sparse
        return SparseOperator(self.X.T) if self._dual else self._sparse

    @cached_property
    def _smaller_gram(self) -> Array:
        """XXᵀ in the dual form, and otherwise XᵀX."""
        if not self._dual:
            return self.matrix
        require_memory(8 * self.X.shape[0] ** 2, "the rows' Gram matrix")
        return self._smaller_operator.compute_gram() if self._sparse else self.X @ self.X.T

    def _compute_eigenpairs(self) -> tuple[Array, Array]:
        """Return the ascending eigenvalues of `_smaller_gram`, and its eigenvectors."""
        require_memory(3 * self._smaller_gram.nbytes, "the eigenvectors of the Gram matrix")
        return eigh(self._smaller_gram, driver="evd", check_finite=False)

    def _count_affordable_iterations(self, column_count: int) -> int:
        """Return how many block iterations take as long as forming and factorising `_smaller_gram`."""
        if not self._sparse or self._formed or self._factors:
            return 0
        size = min(self.X.shape)
        entry_counts = np.bincount(self.X.indices) if self._dual else np.diff(self.X.indptr)
        direct_nanoseconds = 0.75 * np.square(entry_counts, dtype=float).sum() + size**3 / 100
        return int(direct_nanoseconds / (math.ceil(column_count / 16) * (10 * self.X.nnz + 1000 * size)))

    def _solve_iteratively(self, B: Array, weight: float, max_iter: int) -> Array | None:
        multiply_gram = self._smaller_operator.multiply_gram
        return solve_block_conjugate_gradients(
            lambda V: multiply_gram(V) + weight * V, B, tol=_TOLERANCE, max_iter=max_iter
        )

    def _solve_smaller_system(self, B: Array, weight: float, *, is_repeated: bool = False) -> Array:
        """Solve with `_smaller_gram` + weight·I. For a repeated system, a factorisation is preferred."""
        if self._iterative:
            return _require_solution(self._solve_iteratively(B, weight, _MAX_ITER), weight)
        max_iter = 0 if is_repeated else self._count_affordable_iterations(B.shape[1])
        if max_iter >= _MIN_ITER and (solution := self._solve_iteratively(B, weight, max_iter)) is not None:
            return solution
        if weight not in self._factors:
            byte_count = self._smaller_gram.nbytes
            if len(self._factors) * byte_count > _MAX_FACTOR_BYTES:
                self._factors.clear()
            require_memory(byte_count, "a Cholesky factor")
            system = self._smaller_gram.copy()
            system.flat[:: len(system) + 1] += weight
            try:
                self._factors[weight] = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
            except LinAlgError:
                raise _make_singular_error(weight) from None
        return cho_solve(self._factors[weight], B, check_finite=False)


def warm_up() -> None:
    """Compile the loops that `Gram` uses, or load them from numba's cache."""
    sparse_products.warm_up()
    Gram(np.ones((1, 1))) @ np.ones((1, 1))


def _require_solution(solution: Array | None, weight: float) -> Array:
    if solution is None:
        raise _make_singular_error(weight)
    return solution


def _make_singular_error(weight: float) -> DivergenceError:
    return DivergenceError(
        f"X.T @ X + weight * I is numerically singular for the ridge weight {weight:g}. Increase the weight."
    )
