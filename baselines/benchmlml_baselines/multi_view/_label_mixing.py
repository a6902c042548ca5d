"""Low-rank label mixing by the Maxide solver (Xu, Jin and Zhou, NIPS 2013), for TM3L and iMvWL."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack, svd

from benchmlml.kit import Array
from benchmlml.kit.proximal import accelerate, compute_inner_product, extrapolate


def solve_label_mixing(VtV: Array, VtY: Array, W: Array, zero_error: float, weight: float) -> Array:
    """Return a l x l matrix S that roughly minimises ½‖VWS − Y‖² + weight·‖S‖_*.

    The scores VW are given by VᵀV (k x k), VᵀY and W (both k x l), and `zero_error` is ‖Y‖². At the
    end, negative entries of S become 0 and its diagonal 1.
    """
    VtV, VtY = VtV.astype(float, copy=False), VtY.astype(float, copy=False)
    if len(W) < W.shape[1]:
        # Every iterate is (a basis of W's rows)·(k x k)·(a basis of VᵀY's rows)ᵀ, so solve for the middle.
        (left, A), (right, B) = np.linalg.qr(W.T), np.linalg.qr(VtY.T)
        S = left @ _run_maxide(A @ VtV @ A.T, A @ B.T, zero_error, weight) @ right.T
    else:
        S = _run_maxide(W.T @ VtV @ W, W.T @ VtY, zero_error, weight)
    S = np.maximum(S, 0)
    np.fill_diagonal(S, 1)
    return S


def _run_maxide(G: Array, R: Array, zero_error: float, weight: float) -> Array:
    """Take at most 60 steps on ½⟨S, GS⟩ − ⟨S, R⟩ + weight·‖S‖_* from S = 0, doubling L from 1 as needed."""
    # The first step's direction does not depend on L, so one decomposition determines its doublings.
    direction, _ = _shrink_singular_values(R, weight)
    L = 1.0
    while compute_inner_product(direction, G @ direction) > L * compute_inner_product(direction, direction):
        L *= 2

    def take_step(current: Array, previous: Array, momentum: float) -> tuple[Array, float]:
        nonlocal L
        M = extrapolate(current, previous, momentum)
        gradient = G @ M - R
        while True:
            S, nuclear_norm = _shrink_singular_values(M - gradient / L, weight / L)
            change = S - M
            image = G @ change
            if not compute_inner_product(change, image) > L * compute_inner_product(change, change):
                error = compute_inner_product(S, gradient + image - R) + zero_error
                return S, error / 2 + weight * nuclear_norm
            L *= 2

    def has_converged(J: Sequence[float]) -> bool:
        return len(J) > 1 and abs(J[-1] - J[-2]) < 1e-5 * J[-1]

    return accelerate(np.zeros(R.shape), take_step, 60, has_converged).result


def _shrink_singular_values(A: Array, tau: float) -> tuple[Array, float]:
    """Return A with each singular value s replaced by max(s − tau, 0), and the sum of the new values."""
    # LAPACK is called directly, since the wrappers take as long as a small decomposition itself.
    U, values, Vt, failed = lapack.dgesdd(A, full_matrices=False)
    if failed:
        U, values, Vt = svd(A, full_matrices=False, lapack_driver="gesvd")
    values = np.maximum(values - tau, 0)
    return (U * values) @ Vt, float(values.sum())
