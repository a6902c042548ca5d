"""Seeded datasets of any size. Labels are drawn first, from a Bayesian network, and features from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmlml import Dataset
from benchmlml.kit import Array, Matrix
from benchmlml_datasets.options import check_memory, check_option

_MIN_SPARSE_VIEW_WIDTH = 1000
_MAX_ROWS, _MAX_FEATURES, _MAX_LABELS = 10**8, 2 * 10**7, 10**5
_WORDS_PER_ROW = 40
_WORDS_PER_LABEL = 12


class _LabelNode(NamedTuple):
    """A label of the noisy-OR network: each positive cause activates it with its own probability."""

    label: int
    causes: Array
    activation_probabilities: Array


def generate_causal(
    rows: int = 500, features: int = 40, labels: int = 12, density: float = 1.0, seed: int = 0
) -> Dataset:
    """Return labels that follow `planted_graph(labels, seed)`. A `density` below 1 gives word counts."""
    return _generate_single_view("causal", rows, features, labels, density, seed)


def generate_causal_sparse(
    rows: int = 500, features: int = 400, labels: int = 12, density: float | None = None, seed: int = 0
) -> Dataset:
    """Like `generate_causal`, but by default a row has about 40 words and a density of at most 0.1."""
    check_option("features", features, high=_MAX_FEATURES)
    if density is None:
        density = min(0.1, _WORDS_PER_ROW / features)
    return _generate_single_view("causal-sparse", rows, features, labels, density, seed)


def generate_shared_private(
    rows: int = 500,
    views: Sequence[int] | int = (24, 16, 32),
    labels: int = 12,
    density: float = 0.1,
    seed: int = 0,
) -> Dataset:
    """Return data in which each `shared-*` label affects every view, and each `private-*` label only one.

    `views` holds the column counts. Views of at least 1,000 columns are sparse, with `density`.
    """
    widths = list(views) if isinstance(views, tuple | list) and views else [views]
    for width in widths:
        check_option("views", width, high=_MAX_FEATURES)
    check_option("density", density, 0, 1, integer=False)
    view_shapes = [
        (width, density if width >= _MIN_SPARSE_VIEW_WIDTH else 1) for width in np.array(widths).tolist()
    ]
    _check_size(rows, labels, view_shapes)
    Y, rng = _draw_labels(rows, labels, seed)
    label_indices = np.arange(labels)
    label_views = np.where(label_indices % 2 == 0, -1, label_indices // 2 % len(widths))
    blocks = [
        _draw_features(Y[:, np.isin(label_views, (-1, view))], width, view_density, rng)
        for view, (width, view_density) in enumerate(view_shapes)
    ]
    names = [
        f"shared-{label}" if view < 0 else f"private-{label}-view-{view}"
        for label, view in enumerate(label_views)
    ]
    return Dataset(blocks, Y, name="shared-private", label_names=names, copy=False)


def planted_graph(labels: int = 12, seed: int = 0) -> Array:
    """Return the causal graph of the generated labels.

    Parameters
    ----------
    labels : int, default=12
        The number of labels.
    seed : int, default=0
        The dataset's seed.

    Returns
    -------
    ndarray of int64, shape (labels, labels)
        Entry (i, j) is 1 if label i causes label j.

    Raises
    ------
    InputError
        If an argument is out of range, or the matrix does not fit in memory.
    """
    check_option("labels", labels, high=_MAX_LABELS)
    check_memory(8 * labels**2, f"the graph of labels={labels}")
    graph = np.zeros((labels, labels), dtype=np.int64)
    for node in _draw_network(labels, seed)[0]:
        graph[node.causes, node.label] = 1
    return graph


def _generate_single_view(
    name: str, row_count: int, feature_count: int, label_count: int, density: float, seed: int
) -> Dataset:
    check_option("features", feature_count, high=_MAX_FEATURES)
    check_option("density", density, 0, 1, integer=False)
    _check_size(row_count, label_count, [(feature_count, density)])
    Y, rng = _draw_labels(row_count, label_count, seed)
    return Dataset(_draw_features(Y, feature_count, density, rng), Y, name=name, copy=False)


def _check_size(row_count: int, label_count: int, view_shapes: Sequence[tuple[int, float]]) -> None:
    """Reject options whose peak memory is too large. `view_shapes` holds each view's width and density."""
    check_option("rows", row_count, high=_MAX_ROWS)
    check_option("labels", label_count, high=_MAX_LABELS)
    row_count, label_count = int(row_count), int(label_count)
    feature_bytes = sum(
        16 * int(width) * (row_count + label_count) if density == 1 else 40 * density * width * row_count
        for width, density in view_shapes
    )
    feature_count = sum(width for width, _ in view_shapes)
    check_memory(
        feature_bytes + 7 * row_count * label_count,
        f"rows={row_count}, labels={label_count} and {feature_count} features",
    )


def _draw_network(label_count: int, seed: int) -> tuple[list[_LabelNode], Array]:
    """Return the labels in causal order, and each label's probability of being positive without a cause."""
    check_option("seed", seed, 0)
    rng = np.random.default_rng([seed, 0])
    order = rng.permutation(label_count)
    nodes = []
    for position, label in enumerate(order):
        cause_count = min(position, rng.choice(3, p=[0.2, 0.5, 0.3]))
        causes = order[rng.choice(position, cause_count, replace=False)]
        probabilities = rng.uniform(0.35, 0.55, cause_count)
        nodes.append(_LabelNode(label, np.sort(causes), probabilities[np.argsort(causes)]))
    return nodes, min(0.2, 2 / label_count) * rng.uniform(0.4, 1.6, label_count)


def _draw_labels(row_count: int, label_count: int, seed: int) -> tuple[Array, np.random.Generator]:
    """Sample the noisy-OR network. Return Y, and the generator for the features."""
    nodes, leak_probabilities = _draw_network(label_count, seed)
    rng = np.random.default_rng([seed, 1])
    columns = np.zeros((label_count, row_count), dtype=bool)
    for label, causes, probabilities in nodes:
        columns[label] = rng.random(row_count) < leak_probabilities[label]
        for cause, probability in zip(causes, probabilities, strict=True):
            columns[label] |= columns[cause] & (rng.random(row_count) < probability)
    return np.ascontiguousarray(columns.T, dtype=np.int8), rng


def _draw_features(Y: Array, feature_count: int, density: float, rng: np.random.Generator) -> Matrix:
    # The features omit a tenth of the positive labels and add about as many false ones, so that no
    # number of rows or columns makes the task trivial.
    noisy_labels = sparse.csr_array(
        np.column_stack([rng.random(len(Y)) < np.where(y, 0.9, 0.1 * y.mean()) for y in Y.T])
    )
    if density == 1:
        return _draw_dense_features(noisy_labels, feature_count, rng)
    return _draw_word_counts(noisy_labels, feature_count, density, rng)


def _draw_dense_features(Y: Matrix, feature_count: int, rng: np.random.Generator) -> Array:
    """Shift a random quarter of the features per label, and all of them by three unrelated factors."""
    row_count, label_count = Y.shape
    shape = label_count, feature_count
    loadings = rng.standard_normal(shape) * (rng.random(shape) < 0.25)
    loadings[np.arange(label_count), rng.integers(feature_count, size=label_count)] = 1
    loadings *= 3 / np.linalg.norm(loadings, axis=1, keepdims=True)
    X = rng.standard_normal((row_count, feature_count))
    X += rng.standard_normal((row_count, 3)) @ rng.normal(0, 0.4, (3, feature_count))
    X += Y @ loadings
    return X


def _draw_word_counts(Y: Matrix, feature_count: int, density: float, rng: np.random.Generator) -> Matrix:
    """Draw some words from each positive label's own vocabulary, and the others uniformly."""
    row_count, label_count = Y.shape
    word_count = density * row_count * feature_count
    vocabulary = rng.integers(feature_count, size=(label_count, _WORDS_PER_LABEL))
    rows, labels = Y.nonzero()
    word_probability = min(0.4, word_count / 2 / max(1, len(rows) * _WORDS_PER_LABEL))
    positives, words = np.nonzero(rng.random((len(rows), _WORDS_PER_LABEL)) < word_probability)
    topical = sparse.csr_array(
        (np.ones(len(positives)), (rows[positives], vocabulary[labels[positives], words].astype(rows.dtype))),
        shape=(row_count, feature_count),
    )
    rate = max(word_count - topical.nnz, word_count / 2) / max(1, row_count * feature_count - topical.nnz)
    return topical + _draw_bernoulli_matrix(row_count, feature_count, min(rate, 1), rng)


def _draw_bernoulli_matrix(
    row_count: int, column_count: int, rate: float, rng: np.random.Generator
) -> Matrix:
    """Return a matrix whose cells are each 1 with probability `rate`, drawn as the gaps between the ones."""
    expected_count = rate * row_count * column_count
    cells = rng.geometric(rate, int(expected_count + 8 * expected_count**0.5) + 8).cumsum() - 1
    indptr = np.searchsorted(cells, np.arange(row_count + 1) * column_count)
    index_dtype = sparse.get_index_dtype(maxval=max(indptr[-1], column_count))
    columns = (cells[: indptr[-1]] % column_count).astype(index_dtype)
    return sparse.csr_array(
        (np.ones(len(columns)), columns, indptr.astype(index_dtype)), shape=(row_count, column_count)
    )
