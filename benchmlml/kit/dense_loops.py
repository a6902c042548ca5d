"""Compiled float64 loops for the dense operations on which BLAS and numpy are slow.

BLAS repacks its large operand in every call, which dominates a product with few vectors, and numpy's
exponential is vectorised only with AVX-512.
"""

import math

import numpy as np

from benchmlml.kit.arrays import Array
from benchmlml.kit.compilation import compile_loop

_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDING_SHIFT = 1.5 * 2**52
"""Adding this rounds a float64 to an integer, which ends up in the low bits of the mantissa."""
_TAYLOR_COEFFICIENTS = tuple(1 / math.factorial(order) for order in range(14))


def apply_gaussian(
    squared: Array, sigma: float, out: Array, offset: Array | None = None, lowest: float = -708.0
) -> Array:
    """Compute exp(−(`squared` + `offset`)/`sigma`), with a relative error of about 2e-16.

    Parameters
    ----------
    squared : ndarray of shape (n, m)
        Non-negative float64 values. All three arrays should be C-ordered.
    sigma : float
        The kernel width.
    out : ndarray of shape (n, at least m)
        Its first m columns receive the result. It may be `squared`.
    offset : ndarray of shape (n, at least m), optional
        Its first m columns are added to `squared`.
    lowest : float
        A smaller exponent gives 0. It must be at least −708.

    Returns
    -------
    ndarray
        `out`.
    """
    _apply_gaussian(
        squared, squared if offset is None else offset, offset is not None, -1 / sigma, lowest, out
    )
    return out


def warm_up() -> None:
    """Compile the loops, or load them from numba's cache."""
    ones = np.ones((1, 1))
    multiply_rows(ones, apply_gaussian(ones, 1, ones.copy()))
    multiply_symmetric(ones, ones)


@compile_loop(fastmath={"contract"})
def _apply_gaussian(
    squared: Array, offset: Array, has_offset: bool, factor: float, lowest: float, out: Array
) -> None:
    exponents, c = np.empty(squared.shape[1]), _TAYLOR_COEFFICIENTS
    for i in range(len(squared)):
        for j in range(len(exponents)):
            exponents[j] = factor * (squared[i, j] + offset[i, j] if has_offset else squared[i, j])
        for j in range(len(exponents)):
            # exp(x) = 2^k · exp(r), with the integer k = round(x / ln 2) and |r| ≤ ln(2)/2.
            x = exponents[j]
            shifted = x * _LOG2_E + _ROUNDING_SHIFT
            k = shifted - _ROUNDING_SHIFT
            r = x - k * _LN2_HIGH - k * _LN2_LOW
            # Estrin's scheme: its dependency chain is a third as long as Horner's.
            r2 = r * r
            r4 = r2 * r2
            low = (c[2] + c[3] * r) + (c[4] + c[5] * r) * r2
            middle = (c[6] + c[7] * r) + (c[8] + c[9] * r) * r2
            high = (c[10] + c[11] * r) + (c[12] + c[13] * r) * r2
            series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
            power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
            out[i, j] = 0.0 if x < lowest else series * power


@compile_loop(fastmath={"contract", "reassoc"})
def multiply_rows(V: Array, A: Array) -> Array:
    """Compute VAᵀ in blocks of 3 x 4 inner products. It beats BLAS if V has a few dozen rows at most.

    Parameters
    ----------
    V : ndarray of shape (l, d)
        C-ordered.
    A : ndarray of shape (m, d)
        C-ordered.

    Returns
    -------
    ndarray of shape (l, m)
        The product.
    """
    out = np.empty((len(V), len(A)))
    for i0 in range(0, len(A), 4):
        i1, i2, i3 = min(i0 + 1, len(A) - 1), min(i0 + 2, len(A) - 1), min(i0 + 3, len(A) - 1)
        for j0 in range(0, len(V), 3):
            j1, j2 = min(j0 + 1, len(V) - 1), min(j0 + 2, len(V) - 1)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = 0.0
            for k in range(A.shape[1]):
                a, b, c = V[j0, k], V[j1, k], V[j2, k]
                a0, b0, c0 = a0 + a * A[i0, k], b0 + b * A[i0, k], c0 + c * A[i0, k]
                a1, b1, c1 = a1 + a * A[i1, k], b1 + b * A[i1, k], c1 + c * A[i1, k]
                a2, b2, c2 = a2 + a * A[i2, k], b2 + b * A[i2, k], c2 + c * A[i2, k]
                a3, b3, c3 = a3 + a * A[i3, k], b3 + b * A[i3, k], c3 + c * A[i3, k]
            out[j0, i0], out[j0, i1], out[j0, i2], out[j0, i3] = a0, a1, a2, a3
            out[j1, i0], out[j1, i1], out[j1, i2], out[j1, i3] = b0, b1, b2, b3
            out[j2, i0], out[j2, i1], out[j2, i2], out[j2, i3] = c0, c1, c2, c3
    return out


@compile_loop(fastmath={"contract", "reassoc"})
def multiply_symmetric(V: Array, A: Array) -> Array:
    """Compute VA for a symmetric A, in one pass over its lower triangle.

    Parameters
    ----------
    V : ndarray of shape (l, n)
        C-ordered.
    A : ndarray of shape (n, n)
        C-ordered. The entries above the diagonal are not read.

    Returns
    -------
    ndarray of shape (l, n)
        The product.
    """
    n = len(A)
    out = np.zeros(V.shape)
    for i in range(0, n, 4):
        for row in range(len(V)):
            v, product = V[row], out[row]
            blocked = i if i + 4 <= n else 0
            if blocked:
                v0, v1, v2, v3 = v[i], v[i + 1], v[i + 2], v[i + 3]
                sum0 = sum1 = sum2 = sum3 = 0.0
                for j in range(blocked):
                    a0, a1, a2, a3, x = A[i, j], A[i + 1, j], A[i + 2, j], A[i + 3, j], v[j]
                    sum0, sum1, sum2, sum3 = sum0 + a0 * x, sum1 + a1 * x, sum2 + a2 * x, sum3 + a3 * x
                    product[j] += a0 * v0 + a1 * v1 + a2 * v2 + a3 * v3
                product[i], product[i + 1], product[i + 2], product[i + 3] = sum0, sum1, sum2, sum3
            for k in range(i, min(i + 4, n)):
                for j in range(blocked, k):
                    product[k] += A[k, j] * v[j]
                    product[j] += A[k, j] * v[k]
                product[k] += A[k, k] * v[k]
    return out
