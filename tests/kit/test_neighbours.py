import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from benchmlml.kit.neighbours import nearest, neighbour_graph, warm_up

FORMATS = pytest.mark.parametrize("convert", [np.array, sparse.csr_array])


def make_integer_rows(n, seed):
    """Rows with many ties and copies, whose distances scipy gets exactly. A tenth of them does not."""
    rng = np.random.default_rng(seed)
    return rng.integers(1, 4, (n, 9)) * (rng.random((n, 9)) < np.linspace(0.05, 0.5, 9))


def compute_distances_to_others(X):
    return cdist(X, X, "sqeuclidean") + np.diag(np.full(len(X), np.inf))


@FORMATS
@pytest.mark.parametrize("k", [1, 10])
def test_a_row_is_not_its_own_neighbour_and_ties_go_to_the_lower_index(convert, k):
    X = make_integer_rows(200, 0)
    indices, distances = nearest(convert(X / 10), k)
    assert_array_equal(indices, np.argsort(compute_distances_to_others(X), kind="stable")[:, :k])
    assert_allclose(distances, np.sort(compute_distances_to_others(X))[:, :k] / 100)


@FORMATS
def test_a_query_gets_the_same_neighbours_alone_and_among_others(convert):
    X, queries = make_integer_rows(200, 1), make_integer_rows(70, 2)
    expected = np.argsort(cdist(queries, X, "sqeuclidean"), kind="stable")[:, :7]
    assert_array_equal(nearest(convert(X / 10), 7, convert(queries / 10))[0], expected)
    for row in range(10):
        assert_array_equal(nearest(convert(X / 10), 7, queries[[row]] / 10)[0], expected[[row]])


@FORMATS
@pytest.mark.parametrize("duplicates", [True, False])
@pytest.mark.parametrize(("n", "k"), [(200, 3), (200, 10), (11, 10), (4, 10)])
def test_the_graph_includes_every_tie(convert, duplicates, n, k):
    X = make_integer_rows(n, 3)
    X[1] = X[0]
    distances = compute_distances_to_others(X)
    expected = distances <= np.sort(distances)[:, [min(k, n - 1) - 1]]
    graph = neighbour_graph(convert(X / 10), k, duplicates=duplicates)
    assert_array_equal(graph.toarray(), expected & (duplicates | (distances > 0)))


def test_too_few_rows_give_fewer_neighbours():
    X = np.array([[0.0], [3], [1]])
    assert nearest(X, 10)[0].tolist() == [[2, 1], [2, 0], [0, 1]]
    assert nearest(X, 10, X[:1])[0].tolist() == [[0, 2, 1]]
    assert nearest(X[:1], 10)[0].shape == (1, 0)
    assert neighbour_graph(X[:1], 10).nnz == 0


def test_the_search_holds_no_square_matrix():
    X = np.random.default_rng(4).random((4000, 3))
    warm_up()
    tracemalloc.start()
    neighbour_graph(X, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2
