"""The CUDA implementation of `benchmlml.kit.backends.Backend`. Importing this module imports torch."""

from collections.abc import Iterator
from typing import override

import numpy as np
import torch
from numpy.typing import DTypeLike
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.backends import Backend, DeviceArray
from benchmlml.kit.distances import CANCELLATION_RATIO, check_squared_norm
from benchmlml.kit.scaling import compute_column_density

_BLOCK_ENTRIES = 2**26


class TorchBackend(Backend):
    """The kernel operations on a torch device.

    Parameters
    ----------
    device : str
        A torch device that supports float64.
    """

    xp = torch

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)

    @override
    def warm_up(self) -> None:
        super().warm_up()
        for dtype in (np.float32, np.float64):
            matrix = self.upload(self.apply_gaussian(self.compute_squared_distances(np.eye(2)), 1), dtype)
            factor = self.factorize(matrix)
            self.download(self.solve(factor, self.invert_triangular(factor)))

    @override
    def upload(self, array: Array | DeviceArray, dtype: DTypeLike | None = None) -> DeviceArray:
        if isinstance(array, torch.Tensor):
            return array.to(self.device, None if dtype is None else _convert_dtype(dtype))
        return torch.as_tensor(np.require(array, dtype, ["C", "W"]), device=self.device)

    @override
    def download(self, array: DeviceArray) -> Array:
        return array.cpu().numpy()

    @override
    def require_memory(self, byte_count: float, purpose: str) -> None:
        """Do nothing: torch's allocator fails at once, and its error states the size."""

    @override
    def make_zeros(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> DeviceArray:
        return torch.zeros(shape, dtype=_convert_dtype(dtype), device=self.device)

    @override
    def get_block_height(self, column_count: int) -> int:
        return max(1, _BLOCK_ENTRIES // column_count)

    @override
    def iterate_distance_blocks(
        self, A: Matrix, B: Matrix | None = None
    ) -> Iterator[tuple[slice, DeviceArray]]:
        columns = np.flatnonzero(compute_column_density(A) + (0 if B is None else compute_column_density(B)))
        right = self._upload_rows(A if B is None else B, columns)
        centre = right.mean(0)
        right = right - centre
        right_norms = _compute_squared_norms(right)
        height = self.get_block_height(max(right.shape))
        for start in range(0, A.shape[0], height):
            rows = slice(start, min(start + height, A.shape[0]))
            left = right[rows] if B is None else self._upload_rows(A[rows], columns) - centre
            stop, left_norms = rows.stop if B is None else len(right), _compute_squared_norms(left)[:, None]
            block = torch.addmm(right_norms[:stop], left, right[:stop].T, alpha=-2).add_(left_norms)
            cancelling_pairs = torch.nonzero(block < CANCELLATION_RATIO * left_norms)
            for pairs in torch.split(cancelling_pairs, height):
                i, j = pairs.T
                block[i, j] = (left[i] - right[j]).square_().sum(1)
            yield rows, block

    @override
    def compute_squared_distances(self, X: Matrix) -> DeviceArray:
        distances = self.make_zeros((X.shape[0], X.shape[0]))
        for rows, block in self.iterate_distance_blocks(X):
            distances[rows, : rows.stop] = block
        return distances.tril_() + distances.T

    @override
    def get_pairs(self, symmetric: DeviceArray) -> DeviceArray:
        return symmetric[torch.ones_like(symmetric, dtype=torch.bool).tril_(-1)]

    @override
    def compute_median(self, values: DeviceArray) -> float:
        # torch returns the lower of the two middle values.
        return float(values.median() - (-values).median()) / 2

    @override
    def apply_gaussian(self, squared: DeviceArray, sigma: float, lowest: float = -708.0) -> DeviceArray:
        exponents = squared.mul_(-1 / sigma)
        return exponents.masked_fill_(exponents < lowest, -torch.inf).exp_()

    @override
    def add_to_diagonal(self, matrix: DeviceArray, value: float) -> None:
        matrix.diagonal().add_(value)

    @override
    def factorize(self, symmetric: DeviceArray) -> DeviceArray:
        factor, status = torch.linalg.cholesky_ex(symmetric)
        if status:
            raise np.linalg.LinAlgError(f"The leading minor of order {int(status)} is not positive definite.")
        return factor

    @override
    def solve(self, factor: DeviceArray, B: DeviceArray) -> DeviceArray:
        return torch.cholesky_solve(B.reshape(len(B), -1), factor).reshape(B.shape)

    @override
    def invert_symmetric(self, factor: DeviceArray) -> DeviceArray:
        return torch.cholesky_inverse(factor)

    @override
    def invert_triangular(self, factor: DeviceArray) -> DeviceArray:
        identity = torch.eye(len(factor), dtype=factor.dtype, device=self.device)
        return torch.linalg.solve_triangular(factor, identity, upper=False)

    @override
    def multiply_triangular(self, L: DeviceArray, B: DeviceArray, *, transpose: bool = False) -> DeviceArray:
        return (L.T if transpose else L) @ B

    @override
    def multiply_symmetric(self, symmetric: DeviceArray, B: DeviceArray) -> DeviceArray:
        strict_triangle = symmetric.tril(-1)
        return strict_triangle @ B + strict_triangle.T @ B + symmetric.diagonal()[:, None] * B

    def _upload_rows(self, X: Matrix, columns: Array) -> DeviceArray:
        """Return the `columns` of X as a dense float64 tensor. Sparse X is expanded on the device."""
        X = X if len(columns) == X.shape[1] else X[:, columns]
        if not sparse.issparse(X):
            return self.upload(X, np.float64)
        entries = X.tocoo()
        indices = tuple(self.upload(index).long() for index in entries.coords)
        values = self.upload(entries.data, np.float64)
        return self.make_zeros(X.shape).index_put_(indices, values, accumulate=True)


def _convert_dtype(dtype: DTypeLike) -> torch.dtype:
    return getattr(torch, np.dtype(dtype).name)


def _compute_squared_norms(rows: DeviceArray) -> DeviceArray:
    norms = rows.square().sum(1)
    check_squared_norm(float(norms.max()))
    return norms
