"""Finds feature columns that repeat the labels."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from benchmlml.data.tabular.label_columns import can_hold_tags, has_tag_lists, read_tags
from benchmlml.data.tabular.table import Column, Table, decode_cells
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix, dense

_MIN_ROWS = 8
_SAMPLE_SIZE = 100


def find_label_copies(
    table: Table, indices: Sequence[int], Y: Matrix, label_names: Sequence[str], from_tags: bool
) -> tuple[list[int], dict[int, str]]:
    """Compare the columns `indices` with the observed entries of the labels `Y`.

    Parameters
    ----------
    table : Table
    indices : sequence of int
    Y : ndarray or sparse array, shape (n_rows, n_labels)
    label_names : sequence of str
    from_tags : bool
        Whether `Y` was read from a column of tag lists.

    Returns
    -------
    copies : list of int
        The columns that are the labels in another form: their tag lists, their vector, the binary
        columns of every tag, or a binary column that has a label's values and name.
    matches : dict
        The name of the label that each other column equals or negates.
    """
    has_enough_rows = table.row_count >= _MIN_ROWS
    starts_binary = np.isin(np.nan_to_num(dense(table.cells[:_SAMPLE_SIZE])), (-1, 0, 1)).all(axis=0)
    matches: dict[int, list[int]] = {}
    covers_labels = False
    if binary := [index for index in indices if starts_binary[index]]:
        cells = table.take_columns(binary)
        # -1 and empty cells count as 0.
        equal, covers_labels = _match_labels(
            cells.maximum(0) if sparse.issparse(cells) else np.fmax(cells, 0), Y
        )
        matches = {binary[column]: labels for column, labels in equal.items()}
    copies = {
        index
        for index, labels in matches.items()
        if (from_tags and covers_labels and has_enough_rows)
        or any(_are_related_names(table.names[index], label_names[j]) for j in labels)
    }
    if not has_enough_rows:
        return sorted(copies), {}
    copies.update(index for index in indices if len(label_names) > 1 and _is_list_of_labels(table, index, Y))
    return sorted(copies), {
        index: label_names[labels[0]] for index, labels in matches.items() if index not in copies
    }


def _match_labels(X: Matrix, Y: Matrix) -> tuple[dict[int, list[int]], bool]:
    """Find the columns of `X` that equal or negate a label with both classes, where it is observed.

    Returns the matching labels by column, and whether there are such labels and all of them match.
    """
    matches: dict[int, list[int]] = {}
    if np.isnan(Y.sum()):
        is_positive, is_negative = dense(Y) > 0, dense(Y) <= 0
        positive_counts, negative_counts = is_positive.sum(axis=0), is_negative.sum(axis=0)
        varying = np.flatnonzero(np.minimum(positive_counts, negative_counts))
        positives, negatives = X.T @ is_positive[:, varying], X.T @ is_negative[:, varying]
        is_equal = (positives == positive_counts[varying]) & (negatives == 0)
        is_negation = (positives == 0) & (negatives == negative_counts[varying])
        for column, label in np.argwhere(is_equal | is_negation).tolist():
            matches.setdefault(column, []).append(int(varying[label]))
    else:
        # Equal 0/1 columns have equal sums under random weights. Integer weights keep the sums exact.
        weights = np.random.default_rng(0).integers(1, 2**26, (2, Y.shape[0])).astype(np.float64)
        totals, label_sums = weights.sum(axis=1), _compute_weighted_sums(Y > 0, weights)
        varying = np.flatnonzero((label_sums[:, 0] > 0) & (label_sums[:, 0] < totals[0]))
        labels_by_sums: dict[bytes, list[int]] = {}
        for label in varying.tolist():
            for sums in (label_sums[label], totals - label_sums[label]):
                labels_by_sums.setdefault(sums.tobytes(), []).append(label)
        for column, sums in enumerate(_compute_weighted_sums(X, weights)):
            if labels := labels_by_sums.get(sums.tobytes()):
                matches[column] = labels
    return matches, 0 < len(varying) == len(set().union(*matches.values()))


def _compute_weighted_sums(X: Matrix, weights: Array) -> Array:
    """Return `X.T @ weights.T`. A dense `X` is converted to floats in blocks, which bounds the copy."""
    if sparse.issparse(X):
        return X.T @ weights.T
    with np.errstate(invalid="ignore", over="ignore"):
        return np.sum([X[i : i + 4096].T @ weights.T[i : i + 4096] for i in range(0, len(X), 4096)], axis=0)


def _are_related_names(first: str, second: str) -> bool:
    """Return True if the words of one name are among those of the other, as in ``rust`` and ``has_rust``."""
    first_words, second_words = (set(re.findall(r"[^\W_]+", name.casefold())) for name in (first, second))
    return bool(first_words and second_words) and (first_words <= second_words or second_words <= first_words)


def _is_list_of_labels(table: Table, index: int, Y: Matrix) -> bool:
    """Return True if column `index`, read as tag lists or vectors, reproduces every label."""
    column = table.columns[index]
    if column.type != "vector" and not (len(column.values) > 2 and can_hold_tags(column)):
        return False
    # A sample from the whole table rejects long text cheaply.
    for rows in (slice(None, None, 1 + table.row_count // _SAMPLE_SIZE), slice(None)):
        try:
            tags = np.nan_to_num(_read_indicators(column, table.get_cells(index)[rows]))
        except InputError:
            return False
        if not _match_labels(tags, Y[rows])[1]:
            return False
    # Text whose keywords determine the labels also has other words, and is a legitimate feature.
    return bool(tags.shape[1] <= Y.shape[1]) or has_tag_lists(column)


def _read_indicators(column: Column, codes: Array) -> Array:
    if column.parsed is not None and np.isin(column.parsed, (0, 1)).all():
        return decode_cells(codes, column.parsed)
    if not column.values:
        return np.zeros((len(codes), 0))
    observed = ~np.isnan(codes)
    used, new_codes = np.unique(codes[observed].astype(np.intp), return_inverse=True)
    codes = codes.copy()
    codes[observed] = new_codes
    subset = Column(column.name, tuple(column.values[code] for code in used), "text")
    return read_tags(Table([subset], codes[:, None], [len(codes)]), 0)[0]
