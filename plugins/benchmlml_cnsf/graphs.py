"""Label graphs. In `oriented`, entry (i, j) is 1 for i → j; an edge of unknown direction has both."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from benchmlml.kit import Array
from benchmlml_cnsf.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class KnownGraph:
    """A graph whose edge directions are given."""

    oriented: Array
    approximate: bool = False

    @property
    def adjacent(self) -> Array:
        """The symmetric Boolean adjacency matrix."""
        return (self.oriented | self.oriented.T) == 1


@dataclass(init=False, eq=False)
class PCGraph(Skeleton):
    """A skeleton that is oriented on request. It is a dataclass so that saved models may contain it."""

    adjacent: Array
    approximate: bool

    @cached_property
    def oriented(self) -> Array:
        from benchmlml_cnsf.orientation import orient_edges

        return orient_edges(self)


def build_ges_graph(Y: Array) -> KnownGraph:
    """Learn the graph of the labels Y (n x l) by greedy equivalence search."""
    from benchmlml_cnsf.orientation import run_greedy_equivalence_search

    return KnownGraph(run_greedy_equivalence_search(Y))


def check_graph(structure: Any) -> Array:
    """Return a user's graph as an integer array, or raise ValueError."""
    graph = np.asarray(structure, dtype=object)
    if graph.ndim != 2 or len(graph) != graph.shape[1] or not ((graph == 0) | (graph == 1)).all():
        raise ValueError(
            "structure must be 'pc', 'ges' or a square array of 0 and 1, with one row per label."
        )
    if graph.diagonal().any():
        raise ValueError("structure must have a zero diagonal: a label cannot cause itself.")
    return graph.astype(np.int64)
