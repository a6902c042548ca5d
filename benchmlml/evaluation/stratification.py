"""Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011), of rows or of groups of rows."""

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array


def assign_stratified_folds(Y: Array, groups: Array | None, fold_count: int, seed: int) -> Array:
    """Return each row's fold. Every label is spread evenly, no fold is empty, and no group is divided.

    `groups` holds the codes 0 to n_groups - 1, and n_groups must be at least `fold_count`.
    """
    # With its complement beside it, a single label has both of its classes spread evenly.
    labels = np.hstack([Y != 0, Y == 0]) if Y.shape[1] == 1 else Y != 0
    random = np.random.RandomState(seed)
    if groups is None:
        folds = _stratify_rows(labels, fold_count, random)
    else:
        folds = _stratify_groups(labels, groups, fold_count, random)
    for empty_fold in np.setdiff1d(np.arange(fold_count), folds):  # Possible with very few rows.
        folds[np.argmax(folds == np.bincount(folds).argmax())] = empty_fold
    return folds if groups is None else folds[groups]


def _stratify_rows(labels: Array, fold_count: int, random: np.random.RandomState) -> Array:
    from iterstrat.ml_stratifiers import IterativeStratification

    order = random.permutation(len(labels))
    folds = np.empty(len(labels), dtype=np.int64)
    folds[order] = IterativeStratification(labels[order], np.full(fold_count, 1 / fold_count), random)
    return folds


def _stratify_groups(labels: Array, groups: Array, fold_count: int, random: np.random.RandomState) -> Array:
    """Give each group, rarest label first, to the fold with the least of that label and of the rows."""
    row_count, sizes = len(groups), np.bincount(groups)
    membership = sparse.csr_array((np.ones(row_count), (groups, np.arange(row_count))))
    totals = np.append(labels.sum(axis=0), np.inf)  # The last column stands for "no label".
    counts = membership @ sparse.csr_array(np.column_stack([labels, ~labels.any(axis=1)]))
    counts.eliminate_zeros()
    by_rarity = np.lexsort((random.rand(len(totals)), totals))
    rarity = np.minimum.reduceat(np.argsort(by_rarity)[counts.indices], counts.indptr[:-1])
    # Large groups go first, while the folds can still be balanced around them.
    large_sizes = np.where(sizes > row_count / (5 * fold_count), sizes, 0)
    label_fractions, row_fractions = np.zeros((len(totals), fold_count)), random.rand(fold_count) * 1e-12
    folds = np.empty(len(sizes), dtype=np.int64)
    for group in np.lexsort((random.rand(len(sizes)), -sizes, rarity, -large_sizes)):
        folds[group] = fold = np.argmin(label_fractions[by_rarity[rarity[group]]] + row_fractions)
        stored = slice(counts.indptr[group], counts.indptr[group + 1])
        label_fractions[counts.indices[stored], fold] += counts.data[stored] / totals[counts.indices[stored]]
        row_fractions[fold] += sizes[group] / row_count
    return folds
