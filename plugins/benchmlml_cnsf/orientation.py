"""causal-learn's orientation rules and GES. Importing this module takes longer than most fits.

The rules run unchanged. The graph classes under them are replaced where they compare all pairs of
edges or rebuild all paths for each edge, which takes minutes on a hundred labels.
"""

from typing import Any, override

import numpy as np
from causallearn.graph.GeneralGraph import GeneralGraph
from causallearn.graph.GraphClass import CausalGraph
from causallearn.graph.GraphNode import GraphNode
from causallearn.search.ScoreBased.GES import ges
from causallearn.utils.PCUtils.Meek import meek
from causallearn.utils.PCUtils.UCSepset import uc_sepset
from scipy.sparse.csgraph import breadth_first_order

from benchmlml.kit import Array
from benchmlml_cnsf.skeleton import Skeleton

_TAIL = -1  # causal-learn marks i's end of an edge at (i, j): −1 for a tail, 1 for an arrowhead.
_EXISTING_COLLIDERS_WIN = 2  # The rule for conflicts that causal-learn's `pc` takes by default.
_MIN_GES_NODES = 4  # With fewer, the prior of causal-learn's BDeu score does not penalise an edge.


class _LazyPathGraph(GeneralGraph):
    """Follows directed paths when asked, instead of keeping them all."""

    @override
    def adjust_dpath(self, i: int, j: int) -> None:
        pass

    @override
    def remove_edge(self, edge: Any) -> None:
        i, j = self.node_map[edge.get_node1()], self.node_map[edge.get_node2()]
        self.graph[i, j] = self.graph[j, i] = 0

    @override
    def is_ancestor_of(self, node1: Any, node2: Any) -> bool:
        reached = breadth_first_order(
            self.graph < self.graph.T, self.node_map[node1], return_predecessors=False
        )
        return self.node_map[node2] in reached


class _PatternGraph(CausalGraph):
    """Lists the same triples, triangles and kites in the same order, on which conflicts depend."""

    def __init__(self, skeleton: Skeleton) -> None:
        super().__init__(0)
        adjacent = skeleton.adjacent
        self.G = _LazyPathGraph([GraphNode(str(label)) for label in range(len(adjacent))])
        self.G.graph[adjacent] = _TAIL
        nonadjacent_pairs = np.argwhere(np.triu((adjacent @ adjacent) & ~adjacent, 1))
        self.sepset = {
            (x, y): (tuple(np.flatnonzero(members).tolist()),)
            for (x, y), members in zip(
                nonadjacent_pairs.tolist(), skeleton.find_separating_labels(nonadjacent_pairs), strict=True
            )
        }

    def _list_two_edge_paths(self, *, closed: bool) -> list[tuple[int, int, int]]:
        edges = np.array(self.find_adj(), dtype=int).reshape(-1, 2)
        successors = [edges[edges[:, 0] == label, 1].tolist() for label in range(self.G.num_vars)]
        linked = (self.G.graph != 0).tolist()
        return [
            (i, j, k) for i, j in edges.tolist() for k in successors[j] if k != i and linked[i][k] == closed
        ]

    @override
    def find_unshielded_triples(self) -> list[tuple[int, int, int]]:
        return self._list_two_edge_paths(closed=False)

    @override
    def find_triangles(self) -> list[tuple[int, int, int]]:
        return self._list_two_edge_paths(closed=True)

    @override
    def find_kites(self) -> list[tuple[int, int, int, int]]:
        triangles = self.find_triangles()
        middles: dict[tuple[int, int], list[int]] = {}
        for i, j, end in triangles:
            middles.setdefault((i, end), []).append(j)
        return [
            (i, j, k, end)
            for i, j, end in triangles
            for k in middles[i, end]
            if j < k and not self.G.graph[j, k]
        ]


def orient_edges(skeleton: Skeleton) -> Array:
    """Direct the colliders that the separating sets reveal, then what Meek's rules imply."""
    graph = meek(uc_sepset(_PatternGraph(skeleton), _EXISTING_COLLIDERS_WIN))
    return (graph.G.graph == _TAIL).astype(np.int64)


def run_greedy_equivalence_search(Y: Array) -> Array:
    """Return the graph of GES with the BDeu score. A constant label has no edge."""
    varying = np.flatnonzero(np.ptp(Y, axis=0))
    varying_count = len(varying)
    oriented = np.zeros((Y.shape[1], Y.shape[1]), dtype=np.int64)
    if varying_count > 1:
        columns = np.pad(Y[:, varying].astype(np.int8), ((0, 0), (0, max(0, _MIN_GES_NODES - varying_count))))
        graph = ges(columns, "local_score_BDeu")["G"].graph
        oriented[np.ix_(varying, varying)] = graph[:varying_count, :varying_count] == _TAIL
    return oriented
