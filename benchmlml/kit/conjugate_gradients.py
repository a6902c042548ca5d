"""Conjugate gradients for many right-hand sides at once, so that an iteration is one pass over the matrix."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from benchmlml.kit.arrays import Array

_MIN_BLOCK_WIDTH, _MAX_BLOCK_WIDTH = 16, 32
"""A sparse product with 16 columns costs as much as one with a single column."""


def solve_conjugate_gradients(
    multiply: Callable[[Array], Array],
    B: Array,
    *,
    tol: float,
    max_iter: int,
    precondition: Callable[[Array], Array] | None = None,
) -> Array | None:
    """Solve AW = B for a positive definite A.

    Parameters
    ----------
    multiply : callable
        Maps a matrix with the shape of `B` to its product with A.
    B : ndarray of shape (d, l)
        The right-hand sides. The iterates have its memory order.
    tol : float
        The norm of each column's residual, relative to that of `B`, at which to stop.
    max_iter : int
        The maximum number of products.
    precondition : callable, optional
        Multiplies by a positive definite approximation of A⁻¹.

    Returns
    -------
    ndarray of shape (d, l) or None
        The solution, or None if `max_iter` iterations do not reach `tol`.
    """
    W, direction, residual = np.zeros_like(B), np.zeros_like(B), B.copy(order="K")
    squares = _compute_column_products(B, B)
    limits, previous = tol**2 * squares, np.ones(B.shape[1])
    for _ in range(max_iter):
        if (solved := squares <= limits).all():
            return W
        preconditioned = precondition(residual) if precondition else residual
        current = _compute_column_products(residual, preconditioned) if precondition else squares
        direction *= np.divide(current, previous, out=np.zeros_like(current), where=~solved)
        direction += preconditioned
        image = multiply(direction)
        step = np.divide(
            current, _compute_column_products(direction, image), out=np.zeros_like(current), where=~solved
        )
        W += step * direction
        residual -= step * image
        previous, squares = current, _compute_column_products(residual, residual)
    return W if (squares <= limits).all() else None


def solve_block_conjugate_gradients(
    multiply: Callable[[Array], Array], B: Array, *, tol: float, max_iter: int
) -> Array | None:
    """Solve AW = B for a positive definite A, with one Krylov space for each block of columns.

    If A has many large eigenvalues, as the Gram matrix of text has, this needs several times fewer
    products than `solve_conjugate_gradients`. Each iteration adds a QR decomposition of the residuals,
    which keeps it stable for linearly dependent columns (Dubrulle, ETNA 12, 2001).

    Parameters
    ----------
    multiply : callable
        Maps a matrix with d rows to its product with A.
    B : ndarray of shape (d, l)
        The right-hand sides.
    tol : float
        The norm of each column's residual, relative to that of `B`, at which to stop.
    max_iter : int
        The maximum number of products for each block.

    Returns
    -------
    ndarray of shape (d, l) or None
        The solution, or None if `max_iter` iterations do not reach `tol`.
    """
    W, rng = np.zeros(B.shape), np.random.default_rng(0)
    for start in range(0, B.shape[1], _MAX_BLOCK_WIDTH):
        columns = slice(start, start + _MAX_BLOCK_WIDTH)
        block = B[:, columns]
        # Random columns widen the Krylov space of a narrow block.
        padding = rng.standard_normal((len(B), max(_MIN_BLOCK_WIDTH - block.shape[1], 0)))
        basis, triangle = _decompose_qr(np.hstack([block, padding]))
        # The residuals are `basis @ coordinates`.
        directions, coordinates = basis, triangle[:, : block.shape[1]]
        limits = tol * np.linalg.norm(coordinates, axis=0)
        for _ in range(max_iter):
            image = multiply(directions)
            try:
                steps = np.linalg.inv(directions.T @ image)
            except np.linalg.LinAlgError:
                return None
            W[:, columns] += directions @ (steps @ coordinates)
            basis, triangle = _decompose_qr(basis - image @ steps)
            directions, coordinates = basis + directions @ triangle.T, triangle @ coordinates
            if (np.linalg.norm(coordinates, axis=0) <= limits).all():
                break
        else:
            return None
    return W


def _decompose_qr(A: Array) -> tuple[Array, Array]:
    return qr(A, mode="economic", overwrite_a=True, check_finite=False)


def _compute_column_products(A: Array, B: Array) -> Array:
    return np.einsum("ij,ij->j", A, B)
