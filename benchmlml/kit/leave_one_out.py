"""Kernel ridge regression with closed-form leave-one-out predictions, exact or on landmarks.

With M = K + λI and the coefficients A = M⁻¹T, the prediction for training row i from a fit without that
row is T_i − A_i / (M⁻¹)_ii. On landmarks (the Nyström method) it is (F_i − h_i T_i) / (1 − h_i), where F
is the fit and h_i the leverage. The factorisations run in float32 and the predictions in float64.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.backends import Backend, DeviceArray, get_backend

LANDMARK_JITTER = 1e-3
"""Added to the diagonal of the landmarks' kernel, so that its inverse factor is accurate in float32."""

_LOWEST_EXPONENT = -18.0  # Smaller kernel entries are below float32's resolution, and lead to subnormals.
_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class RadialRidge:
    """Ridge regression with the kernel exp(−γ‖a − b‖²) or exp(−γ‖a − b‖).

    Attributes
    ----------
    gamma : float
        The decay rate γ.
    ridge : float
        The ridge weight λ. Below about 0.01, float32 is too inaccurate.
    is_laplacian : bool
        Whether the kernel uses the distance instead of its square.
    """

    gamma: float
    ridge: float
    is_laplacian: bool = False


@dataclass(frozen=True)
class Embedding:
    """Rows whose squared distances are those of `matrix` minus those of `projection`.

    Subtracting a projection replaces a subspace of a sparse matrix without making the matrix dense.

    Attributes
    ----------
    matrix : ndarray or CSR matrix of shape (n, d)
        The coordinates.
    projection : ndarray of shape (n, k), optional
        The coordinates of `matrix` in an orthonormal basis of the subspace to ignore.
    """

    matrix: Matrix
    projection: Array | None = None

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def take_rows(self, rows: Array | slice) -> Embedding:
        """Return the embedding of `rows`, which are indices or a slice."""
        return Embedding(self.matrix[rows], None if self.projection is None else self.projection[rows])


@dataclass(frozen=True)
class LeaveOneOutFit:
    """The result of one regression.

    Attributes
    ----------
    coefficients : ndarray of shape (m, l)
        The weights of the reference rows: all training rows, or the landmarks.
    predictions : ndarray of shape (n, l)
        For each training row, the prediction of the regression on the other rows.
    """

    coefficients: Array
    predictions: Array


def fit_leave_one_out(
    rows: Embedding,
    T: Array,
    regressions: Sequence[RadialRidge],
    landmark_indices: Array | None = None,
    device: str | None = None,
) -> list[LeaveOneOutFit]:
    """Fit several kernel ridge regressions on the same rows and targets.

    Parameters
    ----------
    rows : Embedding
        The n training rows.
    T : ndarray of shape (n, l)
        The targets.
    regressions : sequence of RadialRidge
        The kernels and ridge weights.
    landmark_indices : ndarray of shape (m,), optional
        Restricts the solution to the span of these rows' kernel functions. Time is then linear in n, and
        no matrix is larger than m x m. A landmark stays a basis function when its target is left out.
    device : str, optional
        The CPU by default, or a CUDA device.

    Returns
    -------
    list of LeaveOneOutFit
        One float32 result per regression.

    Raises
    ------
    MemoryError
        If the matrices would exceed the available memory.
    """
    backend = get_backend(device)
    targets = backend.upload(T, np.float32)
    if landmark_indices is not None:
        landmarks = rows.take_rows(landmark_indices)
        backend.require_memory(
            40 * len(landmarks) ** 2, f"the kernel matrices of {len(landmarks):,} landmarks"
        )
        return [_fit_on_landmarks(backend, rows, landmarks, targets, ridge) for ridge in regressions]
    backend.require_memory(8 * len(rows) ** 2, f"the distances and the kernel of {len(rows):,} rows")
    distances = _compute_distances(backend, rows, None, np.float32)
    return [_fit_exactly(backend, distances, targets, ridge) for ridge in regressions]


def predict_radial(
    rows: Embedding,
    reference: Embedding,
    regressions: Sequence[RadialRidge],
    coefficients: Sequence[Array],
    device: str | None = None,
) -> list[Array]:
    """Predict new rows with the results of `fit_leave_one_out`.

    Parameters
    ----------
    rows : Embedding
        The n new rows.
    reference : Embedding
        The m training rows, or the landmarks.
    regressions : sequence of RadialRidge
        The kernels.
    coefficients : sequence of ndarray of shape (m, l)
        The coefficients of each regression.
    device : str, optional
        The CPU by default, or a CUDA device.

    Returns
    -------
    list of ndarray of shape (n, l)
        The predictions of each regression.
    """
    backend = get_backend(device)
    weights = [backend.upload(matrix, np.float64) for matrix in coefficients]
    predictions = [np.empty((len(rows), matrix.shape[1])) for matrix in coefficients]
    for chunk in _iterate_slices(len(rows), _CHUNK_ROWS):
        distances = _compute_distances(backend, rows.take_rows(chunk), reference, np.float64)
        for regression, A, result in zip(regressions, weights, predictions, strict=True):
            result[chunk] = backend.download(_compute_kernel(backend, distances, regression, np.float64) @ A)
    return predictions


def _fit_exactly(
    backend: Backend, distances: DeviceArray, T: DeviceArray, regression: RadialRidge
) -> LeaveOneOutFit:
    kernel = _compute_kernel(backend, distances, regression, np.float32, is_triangle=True)
    inverse = _invert_factor(backend, kernel, regression.ridge)
    A = backend.multiply_triangular(inverse, backend.multiply_triangular(inverse, T), transpose=True)
    diagonal = backend.xp.einsum("ij,ij->j", inverse, inverse)
    return LeaveOneOutFit(backend.download(A), backend.download(T - A / diagonal[:, None]))


def _fit_on_landmarks(
    backend: Backend, rows: Embedding, landmarks: Embedding, T: DeviceArray, regression: RadialRidge
) -> LeaveOneOutFit:
    """Solve ridge regression on the features Φ = W·k(landmarks, rows), where WᵀW inverts their kernel."""

    def iterate_features(transform: DeviceArray) -> Iterator[tuple[slice, DeviceArray]]:
        for chunk in _iterate_slices(len(rows), _CHUNK_ROWS):
            distances = _compute_distances(backend, rows.take_rows(chunk), landmarks, np.float32)
            kernel = _compute_kernel(backend, distances, regression, np.float32)
            yield chunk, backend.multiply_triangular(transform, kernel.T)

    m = len(landmarks)
    distances = _compute_distances(backend, landmarks, None, np.float64)
    kernel = _compute_kernel(backend, distances, regression, np.float64, is_triangle=True)
    W = backend.upload(_invert_factor(backend, kernel, LANDMARK_JITTER), np.float32)
    gram, moments = backend.make_zeros((m, m)), backend.make_zeros((m, T.shape[1]), np.float32)
    for chunk, features in iterate_features(W):
        gram += features @ features.T
        moments += features @ T[chunk]
    inverse = backend.upload(_invert_factor(backend, backend.xp.tril(gram), regression.ridge), np.float32)
    # In the basis `transform` the regularised Gram matrix is I, so that a leverage is a squared norm.
    transform, weights = (
        backend.multiply_triangular(inverse, W),
        backend.multiply_triangular(inverse, moments),
    )
    predictions = np.empty(tuple(T.shape), np.float32)
    for chunk, features in iterate_features(transform):
        leverage = backend.xp.einsum("ij,ij->j", features, features)[:, None]
        predictions[chunk] = backend.download((features.T @ weights - leverage * T[chunk]) / (1 - leverage))
    coefficients = backend.multiply_triangular(transform, weights, transpose=True)
    return LeaveOneOutFit(backend.download(coefficients), predictions)


def _invert_factor(backend: Backend, symmetric: DeviceArray, ridge: float) -> DeviceArray:
    """Return the inverse Cholesky factor of `symmetric` + ridge·I, overwriting `symmetric`."""
    backend.add_to_diagonal(symmetric, ridge)
    return backend.invert_triangular(backend.factorize(symmetric))


def _compute_distances(backend: Backend, A: Embedding, B: Embedding | None, dtype: DTypeLike) -> DeviceArray:
    """Return the squared distances. Without B, only the lower triangle is valid."""
    distances = backend.make_zeros((len(A), len(A if B is None else B)), dtype)
    for rows, block in backend.iterate_distance_blocks(A.matrix, None if B is None else B.matrix):
        distances[rows, : block.shape[1]] = block
    if A.projection is not None:
        for rows, block in backend.iterate_distance_blocks(A.projection, None if B is None else B.projection):
            columns = slice(block.shape[1])
            distances[rows, columns] = (distances[rows, columns] - block).clip(0, None)
    return distances


def _compute_kernel(
    backend: Backend,
    distances: DeviceArray,
    regression: RadialRidge,
    dtype: DTypeLike,
    *,
    is_triangle: bool = False,
) -> DeviceArray:
    xp, kernel = backend.xp, backend.make_zeros(tuple(distances.shape), dtype)
    for rows in _iterate_slices(len(distances), backend.get_block_height(distances.shape[1])):
        columns = slice(rows.stop if is_triangle else None)
        block = distances[rows, columns]
        scaled = regression.gamma * (xp.sqrt(block) if regression.is_laplacian else block)
        xp.clip(scaled, None, -_LOWEST_EXPONENT, out=scaled)
        if dtype is np.float64:  # numpy's exponential is vectorised only in float32.
            kernel[rows, columns] = backend.apply_gaussian(scaled, 1)
        else:
            xp.exp(-scaled, out=kernel[rows, columns])
        if is_triangle:
            kernel[rows, rows] = xp.tril(kernel[rows, rows])
    return kernel


def _iterate_slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
