"""The skeleton of the label graph, by the order-independent PC algorithm."""

import bisect

import numpy as np
from scipy.special import chdtri, comb, xlogy

from benchmlml.kit import Array
from benchmlml_cnsf.independence import allocate_buffers, pack_labels, separate_pairs

TESTS = ("g2", "chi2")
MAX_TESTS = 40_000_000
MAX_DEPTH = 10
"""The largest `max_depth`: a test has 2^depth strata."""


class Skeleton:
    """The undirected graph that remains when every edge between conditionally independent labels is removed.

    Parameters
    ----------
    Y : ndarray of shape (n, l)
        The 0/1 labels.
    significance, max_depth, test, max_tests
        As in `CNSF`.

    Attributes
    ----------
    adjacent : ndarray of shape (l, l)
        The symmetric Boolean adjacency matrix.
    approximate : bool
        Whether some depth could have needed more than `max_tests` tests, and therefore conditioned only on
        each edge's most strongly associated neighbours.
    """

    def __init__(
        self,
        Y: Array,
        significance: float = 0.05,
        max_depth: int = 3,
        test: str = "g2",
        max_tests: int = MAX_TESTS,
    ) -> None:
        row_count, label_count = Y.shape
        values = np.asarray(Y, dtype=np.float64)
        counts = np.arange(row_count + 1.0)
        # With no degree of freedom there is no evidence of dependence, so any statistic is too small.
        critical = np.append(np.inf, chdtri(np.arange(1, 2**max_depth + 1), significance))
        self._bits = pack_labels(Y)
        self._test = (values.T @ values).astype(np.int64), xlogy(counts, counts), critical, test == "chi2"
        self._strength = np.zeros((label_count, label_count))
        self._depths: list[tuple[Array, int]] = []
        self.adjacent = ~np.eye(label_count, dtype=bool)
        self.approximate = False
        for depth in range(max_depth + 1):
            degrees = self.adjacent.sum(axis=1)
            max_neighbours = int(degrees.max()) - 1
            if max_neighbours < depth:
                break
            limit = _compute_neighbour_limit(degrees, depth, max_tests) if depth else max_neighbours
            self.approximate |= limit < max_neighbours
            self._depths.append((self.adjacent.copy(), limit))
            pairs = np.argwhere(np.triu(self.adjacent))
            x, y = pairs[self._test_pairs(pairs, depth, np.empty((0, 0), dtype=bool))].T
            self.adjacent[x, y] = self.adjacent[y, x] = False

    def find_separating_labels(self, pairs: Array) -> Array:
        """For each pair without an edge, mark the labels of all the sets that could have removed it."""
        members = np.zeros((len(pairs), len(self.adjacent)), dtype=bool)
        removed_at = sum(adjacent[pairs[:, 0], pairs[:, 1]].astype(int) for adjacent, _ in self._depths) - 1
        for depth in range(1, len(self._depths)):
            at_depth = removed_at == depth
            depth_members = members[at_depth]
            self._test_pairs(pairs[at_depth], depth, depth_members)
            members[at_depth] = depth_members
        return members

    def _test_pairs(self, pairs: Array, depth: int, members: Array) -> Array:
        adjacent, limit = self._depths[depth]
        separated = np.zeros(len(pairs), dtype=bool)
        buffers = allocate_buffers(len(adjacent), self._bits.shape[1], depth, limit)
        pairs = np.ascontiguousarray(pairs)
        separate_pairs(self._bits, *self._test, pairs, adjacent, self._strength, buffers, separated, members)
        return separated


def _compute_neighbour_limit(degrees: Array, depth: int, max_tests: int) -> int:
    """Return how many neighbours each end of an edge may draw from: at least enough for one set."""

    def count_tests(limit: int) -> int:
        return round(degrees @ comb(np.minimum(degrees - 1, limit), depth))

    max_neighbours = int(degrees.max()) - 1
    if count_tests(max_neighbours) <= max_tests:
        return max_neighbours
    return depth + bisect.bisect_right(range(depth + 1, max_neighbours), max_tests, key=count_tests)
