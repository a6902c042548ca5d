"""The Gaussian kernel k(a, b) = exp(−‖a − b‖²/σ), and kernel ridge regression with it.

Every function takes a `device`, and fitted models hold numpy arrays whatever the device. An estimator
that uses this module calls ``benchmlml.kit.backends.get_backend(device).warm_up()`` in its `warm_up`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.backends import Backend, DeviceArray, get_backend
from benchmlml.kit.estimator import DivergenceError

# Next to a diagonal of 1, entries below exp(-115) = 1e-50 have no effect. They would only lead the
# factorisation into subnormal numbers, which are many times slower.
_LOWEST_EXPONENT = -115.0


@dataclass(frozen=True)
class KernelModel:
    """A fitted kernel regression, with the scores k(X, rows)·coefficients.

    Attributes
    ----------
    rows : ndarray or CSR matrix of shape (n, d)
        The training rows.
    sigma : float
        The kernel width σ.
    coefficients : ndarray of shape (n, l)
        The dual coefficients.
    """

    rows: Matrix
    sigma: float
    coefficients: Array

    def scores(self, X: Matrix, device: str | None = None) -> Array:
        """Compute the scores of new rows, one block of their kernel at a time.

        Parameters
        ----------
        X : ndarray or CSR matrix of shape (m, d)
            The new rows.
        device : str, optional
            The CPU by default, or a CUDA device.

        Returns
        -------
        ndarray of shape (m, l)
            The scores.
        """
        backend = get_backend(device)
        scores, coefficients = (
            np.zeros((X.shape[0], self.coefficients.shape[1])),
            backend.upload(self.coefficients),
        )
        for rows, block in backend.iterate_distance_blocks(X, self.rows):
            scores[rows] = backend.download(backend.apply_gaussian(block, self.sigma) @ coefficients)
        return scores


def kernel_ridge(
    X: Matrix,
    T: Array,
    sigma: float,
    C: float,
    *,
    distances: DeviceArray | None = None,
    parameter_name: str = "C",
    device: str | None = None,
) -> KernelModel:
    """Fit the coefficients (k(X, X) + I/C)⁻¹T. The fitted values are T − coefficients/C.

    Parameters
    ----------
    X : ndarray or CSR matrix of shape (n, d)
        The training rows.
    T : ndarray of shape (n, l)
        The targets.
    sigma : float
        The kernel width σ.
    C : float
        The inverse of the ridge weight.
    distances : array of shape (n, n), optional
        The squared distances between the rows, if they are already computed. They are not modified.
    parameter_name : str, default="C"
        The caller's name for `C`, for the error message.
    device : str, optional
        The CPU by default, or a CUDA device.

    Returns
    -------
    KernelModel
        The fitted regression.

    Raises
    ------
    DivergenceError
        If `C` is so large that the system is singular.
    MemoryError
        If the kernel matrix would exceed the available memory.
    """
    kernel = training_kernel(X, sigma, distances, device=device)
    return KernelModel(X, sigma, ridge_solver(kernel, 1 / C, parameter_name, device=device)(T))


def training_kernel(
    X: Matrix, sigma: float, distances: DeviceArray | None = None, *, device: str | None = None
) -> DeviceArray:
    """Compute the lower triangle of k(X, X).

    Parameters
    ----------
    X : ndarray or CSR matrix of shape (n, d)
        The rows.
    sigma : float
        The kernel width σ.
    distances : array of shape (n, n), optional
        The squared distances between the rows, if they are already computed. They are not modified.
    device : str, optional
        The CPU by default, or a CUDA device.

    Returns
    -------
    ndarray or torch tensor of shape (n, n)
        The kernel on `device`, with zeros above the diagonal.

    Raises
    ------
    MemoryError
        If the matrix would exceed the available memory.
    """
    backend, n = get_backend(device), X.shape[0]
    backend.require_memory(8 * n * n, f"the kernel matrix of {n:,} rows")
    kernel = backend.make_zeros((n, n))
    blocks = (
        backend.iterate_distance_blocks(X) if distances is None else _copy_lower_blocks(backend, distances)
    )
    for rows, block in blocks:
        kernel[rows, : rows.stop] = backend.apply_gaussian(block, sigma, _LOWEST_EXPONENT)
        kernel[rows, rows] = backend.xp.tril(kernel[rows, rows])
    return kernel


def ridge_solver(
    kernel: DeviceArray, ridge: float, parameter_name: str, *, device: str | None = None
) -> Callable[[Array], Array]:
    """Factorise kernel + ridge·I.

    Parameters
    ----------
    kernel : array of shape (n, n)
        A positive semidefinite matrix. Only its lower triangle is read, and it may be overwritten.
    ridge : float
        The ridge weight.
    parameter_name : str
        The parameter that the error message advises to lower.
    device : str, optional
        The CPU by default, or a CUDA device.

    Returns
    -------
    callable
        Maps a numpy array T of shape (n, l) to the numpy array (kernel + ridge·I)⁻¹T.

    Raises
    ------
    DivergenceError
        If the matrix is singular to working precision.
    """
    backend = get_backend(device)
    kernel = backend.upload(kernel)
    backend.add_to_diagonal(kernel, ridge)
    try:
        factor = backend.factorize(kernel)
    except np.linalg.LinAlgError:
        message = f"The kernel matrix is singular to working precision. Lower {parameter_name}."
        raise DivergenceError(message) from None
    return lambda T: backend.download(backend.solve(factor, backend.upload(T)))


def _copy_lower_blocks(backend: Backend, distances: DeviceArray) -> Iterator[tuple[slice, DeviceArray]]:
    n = len(distances)
    height = backend.get_block_height(n)
    for start in range(0, n, height):
        rows = slice(start, min(start + height, n))
        yield rows, backend.xp.asarray(backend.upload(distances[rows, : rows.stop]), copy=True)
