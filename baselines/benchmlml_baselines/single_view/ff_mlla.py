"""FF-MLLA: a lazy learner whose neighbours attract by the firefly law.

A reconstruction from the abstract and second-hand descriptions: no program or full text was found.
"""

from typing import override

import numpy as np
from scipy import sparse

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number, neighbours
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import check_magnitude
from benchmlml_baselines.single_view import _kernel_regression


class FFMLLA(Estimator):
    """Lazy learning with firefly attraction (Cheng et al., 2019). A reconstruction.

    Kernel ridge regression from c(x) = Σ exp(−‖x − z‖²/h)·y(z) to 2Y − 1, where z runs over the k nearest
    training rows, and h is the mean of ‖x − z‖² on the training rows.

    Parameters
    ----------
    k : int
        The number of neighbours.
    C : float
        The reciprocal of the ridge weight.
    sigma : float
        The width σ of the kernel exp(−‖a − b‖²/σ).
    device : str or None
        Where the kernel matrices are factorised: the CPU by default, or a CUDA device.
    """

    def __init__(self, k: int = 15, C: float = 1, sigma: float = 100, device: str | None = None) -> None:
        self.k = k
        self.C = C
        self.sigma = sigma
        self.device = device

    @override
    def check_params(self) -> None:
        check_number("k", self.k, 1, integer=True)
        check_number("C", self.C, exclusive=True)
        check_number("sigma", self.sigma, exclusive=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        check_magnitude(X)
        # Checked before the slow neighbour search.
        require_memory(8 * len(Y) ** 2, f"the kernel matrix of {len(Y):,} rows")
        indices, squared = shared.get(("nearest", self.k), lambda: neighbours.nearest(X, self.k))
        self.rows_, self.labels_ = X.copy(), Y
        self.width_ = float(squared.mean()) if squared.any() else 1.0
        self.counts_ = self._count_labels(indices, squared)
        solver = _kernel_regression.KernelSolver(self.counts_, self.sigma, self.C, self.device)
        self.coefficients_ = solver.solve(2 * Y - 1)

    def _count_labels(self, indices: Array, squared: Array) -> Array:
        n, k = indices.shape
        weights = np.exp(-squared.ravel() / self.width_)
        attraction = sparse.csr_array(
            (weights, indices.ravel(), k * np.arange(n + 1)), (n, len(self.labels_))
        )
        return attraction @ self.labels_

    @override
    def _scores(self, X: Matrix) -> Array:
        counts = self._count_labels(*neighbours.nearest(self.rows_, self.k, X))
        return _kernel_regression.compute_kernel_scores(counts, self.counts_, self.sigma, self.coefficients_)

    @override
    def warm_up(self) -> None:
        neighbours.warm_up()
        _kernel_regression.warm_up(self.device)
