"""RAkEL in its disjoint form: label powerset on each part of a random partition into parts of k labels."""

from typing import override

import numpy as np
from sklearn.utils import check_random_state

from benchmlml.kit import Array, check_number
from benchmlml_baselines.classic.label_powerset import LabelPowerset


class RAkEL(LabelPowerset):
    """Label powerset on each part of a random partition of the labels.

    Parameters
    ----------
    k : int
        The number of labels per part.
    C : float
        The reciprocal of the weight of the L2 penalty.
    random_state : int or None
        The seed of the partition.
    """

    def __init__(self, k: int = 3, C: float = 10.0, random_state: int | None = 0) -> None:
        super().__init__(C)
        self.k = k
        self.random_state = random_state

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("k", self.k, 1, integer=True)

    @override
    def _partition_labels(self, label_count: int) -> list[Array]:
        order = check_random_state(self.random_state).permutation(label_count)
        return np.split(order, range(self.k, label_count, self.k))
