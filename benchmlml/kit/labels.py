"""Relations between labels, and targets derived from labels."""

import numpy as np
from scipy import sparse

from benchmlml.errors import UnsupportedDataError
from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.memory import require_memory

MAX_PAIRWISE_LABELS = 10_000
"""The largest label count for algorithms that store and decompose l x l matrices."""


def check_label_count(label_count: int) -> None:
    """Check that an algorithm can afford matrices over all pairs of labels.

    Parameters
    ----------
    label_count : int
        The number of labels, l.

    Raises
    ------
    UnsupportedDataError
        If `label_count` exceeds `MAX_PAIRWISE_LABELS`.
    MemoryError
        If five l x l matrices exceed the available memory.
    """
    if label_count > MAX_PAIRWISE_LABELS:
        raise UnsupportedDataError(
            f"The label count {label_count:,} exceeds the limit of {MAX_PAIRWISE_LABELS:,} for an algorithm "
            "that models all pairs of labels."
        )
    require_memory(5 * 8 * label_count**2, f"the matrices over all pairs of {label_count:,} labels")


def compute_label_frequencies(Y: Array, label_mask: Array | None = None) -> Array:
    """Compute the fraction of each label's observed entries that are positive.

    Parameters
    ----------
    Y : ndarray of shape (n, l)
        The 0/1 labels, with 0 where hidden.
    label_mask : ndarray of shape (n, l), optional
        True where a label is observed.

    Returns
    -------
    ndarray of shape (l,)
        The frequencies; 0 for a label that is never observed.
    """
    return Y.sum(axis=0) / (len(Y) if label_mask is None else np.maximum(label_mask.sum(axis=0), 1))


def column_cosine(T: Array) -> Array:
    """Compute the cosine similarities between columns.

    Parameters
    ----------
    T : ndarray of shape (n, l)
        The matrix.

    Returns
    -------
    ndarray of shape (l, l)
        The cosines. A zero column has the cosine 0 with every column.
    """
    products = T.T @ T
    norms = np.sqrt(products.diagonal())
    norms[norms == 0] = 1
    return products / np.outer(norms, norms)


def label_cosine(Y: Array) -> Array:
    """Compute the cosine similarities between labels.

    Parameters
    ----------
    Y : ndarray of shape (n, l)
        The 0/1 labels. A label without a positive row counts as always positive.

    Returns
    -------
    ndarray of shape (l, l)
        The cosines.
    """
    return column_cosine(np.where(Y.any(axis=0), Y, 1.0))


def laplacian(A: Matrix) -> Matrix:
    """Compute the graph Laplacian diag(row sums of A) − A.

    Parameters
    ----------
    A : ndarray or sparse array of shape (m, m)
        The edge weights, which need not be symmetric.

    Returns
    -------
    ndarray or sparse array of shape (m, m)
        The Laplacian, which is sparse if `A` is.
    """
    make_diagonal = sparse.diags_array if sparse.issparse(A) else np.diag
    return make_diagonal(A.sum(axis=1, dtype=np.float64)) - A


def density_targets(Y: Array) -> Array:
    """Compute GLSFL-LDCM's targets: 1 + p/Σp for a positive entry and −(1 + q/Σq) for a negative one.

    Parameters
    ----------
    Y : ndarray of shape (n, l)
        The 0/1 labels. p and q count a label's positive and negative rows, and the sums run over labels.

    Returns
    -------
    ndarray of shape (n, l)
        The targets.
    """
    positives = Y.sum(axis=0)
    negatives = len(Y) - positives
    return np.where(Y > 0, 1 + positives / max(positives.sum(), 1), -1 - negatives / max(negatives.sum(), 1))
