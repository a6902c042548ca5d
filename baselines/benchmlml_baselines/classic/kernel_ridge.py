"""Gaussian kernel ridge regression on L2-normalised rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Self, override

import numpy as np

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number
from benchmlml.kit.backends import DeviceArray, get_backend
from benchmlml.kit.kernels import kernel_ridge
from benchmlml.kit.scaling import unit_rows
from benchmlml.kit.shifted_systems import solve_shifted_systems

_MAX_ROUNDING_DISTANCE = 1e-24  # Normalised rows this close differ by rounding alone.
_MIN_FLOAT32_RIDGE_PER_ROW = 2.0**-20  # ‖K‖ is at most n, and the ridge must exceed its rounding error.
_LOWEST_FLOAT32_EXPONENT = -25.0  # Smaller kernel entries have no effect, and lead to subnormal numbers.
_THRESHOLD = 0.5


class KernelRidge(Estimator):
    """Kernel ridge regression on the labels minus their frequencies f.

    The scores are k(X*, X)·(k(X, X) + I/C)⁻¹(Y − f) + f, with k(a, b) = exp(−‖a − b‖²/σ) on L2-normalised
    rows. A label is predicted above 0.5.

    Parameters
    ----------
    width : float, default=1.0
        σ as a multiple of the median squared distance between two training rows.
    C : float, default=2.0
        The inverse of the ridge weight.
    device : str, optional
        Where the kernel arithmetic runs: the CPU by default, or a CUDA device.

    Attributes
    ----------
    frequencies_ : ndarray of shape (l,)
        The label frequencies f.
    model_ : KernelModel
        The training rows, σ and the coefficients.
    """

    def __init__(self, width: float = 1.0, C: float = 2.0, device: str | None = None) -> None:
        self.width = width
        self.C = C
        self.device = device

    @override
    def check_params(self) -> None:
        check_number("width", self.width, exclusive=True)
        check_number("C", self.C, exclusive=True)

    @override
    def warm_up(self) -> None:
        get_backend(self.device).warm_up()

    @classmethod
    def score_candidates(
        cls, estimators: Sequence[Self], X_train: Any, Y_train: Any, X_test: Any, shared: SharedWork
    ) -> Iterator[tuple[Array, Array] | Exception]:
        """Score many candidates for tuning. Those of one `width` are solved together, in float32.

        Parameters
        ----------
        estimators : sequence of KernelRidge
            The candidates.
        X_train, Y_train : array-like of shape (n, d) and (n, l)
            The training rows.
        X_test : array-like of shape (m, d)
            The rows to score.
        shared : SharedWork
            The cache for the training rows.

        Yields
        ------
        tuple of ndarray or Exception
            For each candidate, its ``decision_function`` to within about 0.005 and its predictions,
            both of shape (m, l), or the error that its fit raises.
        """
        groups: dict[tuple[float, str | None], list[Self]] = {}
        for estimator in estimators:
            # A subclass may define another model. An invalid candidate raises its error in the loop below.
            with suppress(ValueError):
                estimator.check_params()
                if cls is KernelRidge and estimator.C * len(Y_train) * _MIN_FLOAT32_RIDGE_PER_ROW <= 1:
                    groups.setdefault((estimator.width, estimator.device), []).append(estimator)
        screened: dict[int, Array] = {}
        for group in groups.values():
            with suppress(ValueError, MemoryError):
                scores = group[0]._screen_ridges(
                    [1 / member.C for member in group], X_train, Y_train, X_test, shared
                )
                screened.update(zip(map(id, group), scores, strict=True))
        for estimator in estimators:
            try:
                if id(estimator) in screened:
                    centred = screened.pop(id(estimator)).astype(np.float64) - _THRESHOLD
                else:
                    centred = estimator.fit(X_train, Y_train, shared).decision_function(X_test)
            except Exception as error:
                yield error
            else:
                yield centred, estimator.predict_from_scores(centred)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        U, distances, median = self._get_geometry(X, shared)
        self.frequencies_ = Y.mean(axis=0)
        self.model_ = kernel_ridge(
            U, Y - self.frequencies_, self.width * median, self.C, distances=distances, device=self.device
        )
        self.threshold_ = _THRESHOLD

    @override
    def _scores(self, X: Matrix) -> Array:
        return self.model_.scores(unit_rows(X), self.device) + self.frequencies_

    def _get_geometry(self, X: Matrix, shared: SharedWork) -> tuple[Matrix, DeviceArray, float]:
        return shared.get(("kernel ridge geometry", self.device), lambda: _compute_geometry(X, self.device))

    def _screen_ridges(
        self, ridges: list[float], X_train: Any, Y_train: Any, X_test: Any, shared: SharedWork
    ) -> list[Array]:
        """Return the float32 scores of `X_test` for this width and each ridge weight."""
        backend, (X, Y, _) = get_backend(self.device), self._begin_fit(X_train, Y_train, shared)
        U, distances, median = self._get_geometry(X, shared)
        backend.require_memory(8 * len(Y) * (len(Y) + X_test.shape[0]), f"the kernels of {len(Y):,} rows")

        def compute_test_distances() -> tuple[Any, DeviceArray]:
            result = backend.make_zeros((X_test.shape[0], len(Y)), np.float32)
            for rows, block in backend.iterate_distance_blocks(unit_rows(self._validate_features(X_test)), U):
                result[rows] = block
            return X_test, result  # The reference keeps the id in the cache key unique.

        def compute_kernel(squared: DeviceArray) -> DeviceArray:
            exponents = backend.upload(squared, np.float32) * (-1 / (self.width * median))
            backend.xp.clip(exponents, _LOWEST_FLOAT32_EXPONENT, None, out=exponents)
            return backend.xp.exp(exponents, out=exponents)

        f = Y.mean(axis=0, dtype=np.float32)
        solutions = solve_shifted_systems(
            backend, compute_kernel(distances), backend.upload(Y - f, np.float32), ridges
        )
        _, test_distances = shared.latest(
            "kernel ridge test rows", (id(X_test), self.device), compute_test_distances
        )
        scores = backend.download(compute_kernel(test_distances) @ backend.xp.hstack(solutions))
        return [part + f for part in np.hsplit(scores, len(ridges))]


def _compute_geometry(X: Matrix, device: str | None) -> tuple[Matrix, DeviceArray, float]:
    """Return the normalised rows, their squared distances and the median, over unequal rows if it is 0."""
    backend, n = get_backend(device), X.shape[0]
    backend.require_memory(16 * n * n, f"the distances and the kernel of {n:,} rows")
    U = unit_rows(X)
    distances = backend.compute_squared_distances(U)
    pairs = backend.get_pairs(distances)
    if 2 * backend.xp.count_nonzero(is_unequal := pairs > _MAX_ROUNDING_DISTANCE) <= len(pairs):
        pairs = pairs[is_unequal]
    return U, distances, backend.compute_median(pairs) if len(pairs) else 1.0
