"""The array operations that kernel methods need, behind one interface for the CPU and for CUDA.

A symmetric or triangular matrix is stored as its lower triangle. Arrays of either backend support
``@``, ``.T``, slicing and arithmetic, so that an algorithm is written once. The CPU backend does not
import torch.
"""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg
from scipy.spatial.distance import squareform

from benchmlml.kit import dense_loops, distances
from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.devices import resolve_device
from benchmlml.kit.memory import require_memory

type DeviceArray = Any
"""A numpy array on the CPU, or a torch tensor on a GPU."""


class Backend:
    """The CPU backend, on BLAS and LAPACK, and the interface that the CUDA backend overrides.

    Attributes
    ----------
    xp : module
        ``numpy`` or ``torch``, for the element-wise functions that both have.
    """

    xp: ModuleType = np

    def warm_up(self) -> None:
        """Compile the loops or initialise the device, so that the first fit is not charged for it."""
        distances.warm_up()
        dense_loops.warm_up()

    def upload(self, array: Array | DeviceArray, dtype: DTypeLike | None = None) -> DeviceArray:
        """Return `array` on the device, converted to the numpy `dtype` if given. It may share memory."""
        return np.asarray(array, dtype)

    def download(self, array: DeviceArray) -> Array:
        """Return `array` as a numpy array. It may share memory."""
        return np.asarray(array)

    def require_memory(self, byte_count: float, purpose: str) -> None:
        """Raise ``MemoryError``, naming `purpose`, if the device cannot allocate `byte_count` bytes."""
        require_memory(byte_count, purpose)

    def make_zeros(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> DeviceArray:
        """Return an array of zeros with `shape` and the numpy `dtype`."""
        return np.zeros(shape, dtype)

    def get_block_height(self, column_count: int) -> int:
        """Return how many rows of `column_count` entries an element-wise pass should process at once."""
        return max(1, 2**17 // column_count)

    def iterate_distance_blocks(
        self, A: Matrix, B: Matrix | None = None
    ) -> Iterator[tuple[slice, DeviceArray]]:
        """Yield the blocks of ``distances.distance_blocks(A, B)`` on the device."""
        return distances.distance_blocks(A, B)

    def compute_squared_distances(self, X: Matrix) -> DeviceArray:
        """Return the n x n squared distances between the rows of `X`, on the device."""
        return distances.squared_distances(X)

    def get_pairs(self, symmetric: DeviceArray) -> DeviceArray:
        """Return a vector with a copy of the entries on one side of the diagonal of a full matrix."""
        return squareform(symmetric, checks=False)

    def compute_median(self, values: DeviceArray) -> float:
        """Return the median of the non-empty vector `values`, which may be reordered."""
        # One partition is several times faster than the three of np.median.
        values.partition(len(values) // 2)
        return float(values[: (len(values) + 1) // 2].max() + values[len(values) // 2]) / 2

    def apply_gaussian(self, squared: DeviceArray, sigma: float, lowest: float = -708.0) -> DeviceArray:
        """Overwrite the contiguous float64 `squared` with exp(−`squared`/`sigma`), and return it.

        An exponent below `lowest` gives 0.
        """
        return dense_loops.apply_gaussian(squared, sigma, squared, lowest=lowest)

    def add_to_diagonal(self, matrix: DeviceArray, value: float) -> None:
        """Add `value` to the diagonal of the square `matrix`, in place."""
        matrix.flat[:: len(matrix) + 1] += value

    def factorize(self, symmetric: DeviceArray) -> DeviceArray:
        """Return the Cholesky factor L of `symmetric`, which may be overwritten.

        If `symmetric` has zeros above its diagonal, so has L. Raises ``numpy.linalg.LinAlgError`` if
        the matrix is not positive definite.
        """
        factor, status = _get_lapack("potrf", symmetric)(symmetric.T, overwrite_a=True, clean=False)
        if status:
            raise np.linalg.LinAlgError(f"The leading minor of order {status} is not positive definite.")
        return factor.T

    def solve(self, factor: DeviceArray, B: DeviceArray) -> DeviceArray:
        """Return (LLᵀ)⁻¹B for the Cholesky `factor` L."""
        return linalg.cho_solve((factor.T, False), B, check_finite=False)

    def invert_symmetric(self, factor: DeviceArray) -> DeviceArray:
        """Return the lower triangle of (LLᵀ)⁻¹ for the Cholesky `factor` L, which may be overwritten."""
        return _get_lapack("potri", factor)(factor.T, overwrite_c=True)[0].T

    def invert_triangular(self, factor: DeviceArray) -> DeviceArray:
        """Return L⁻¹ for the lower triangular `factor` L, which may be overwritten."""
        return _get_lapack("trtri", factor)(factor.T, overwrite_c=True)[0].T

    def multiply_triangular(self, L: DeviceArray, B: DeviceArray, *, transpose: bool = False) -> DeviceArray:
        """Return LB, or LᵀB with `transpose`, for a lower triangular L with zeros above its diagonal."""
        multiply = linalg.get_blas_funcs("trmm", (L,))
        if B.flags.f_contiguous:
            return multiply(1, L.T, B, trans_a=not transpose)
        return multiply(1, L.T, B.T, side=1, trans_a=transpose).T

    def multiply_symmetric(self, symmetric: DeviceArray, B: DeviceArray) -> DeviceArray:
        """Return the product of `symmetric`, of which only the lower triangle is read, and the matrix B."""
        if B.shape[1] == 1:
            return linalg.get_blas_funcs("symv", (symmetric,))(1, symmetric.T, B[:, 0])[:, None]
        return linalg.get_blas_funcs("symm", (symmetric,))(1, symmetric.T, B)


def get_backend(device: str | None) -> Backend:
    """Return the backend of a device.

    Parameters
    ----------
    device : str or None
        None or ``"cpu"``, or a CUDA device such as ``"cuda"`` or ``"cuda:1"``.

    Returns
    -------
    Backend
        The operations on that device.

    Raises
    ------
    ValueError
        If the machine does not have `device`, or if it is neither the CPU nor a CUDA device.
    """
    name = resolve_device(device)
    if name == "cpu":
        return Backend()
    if not name.startswith("cuda"):
        raise ValueError(f"device={device!r} cannot be used: kernel methods run on 'cpu' or 'cuda' only.")
    from benchmlml.kit.torch_backend import TorchBackend

    return TorchBackend(name)


def _get_lapack(name: str, matrix: Array) -> Any:
    return linalg.get_lapack_funcs(name, (matrix,))
