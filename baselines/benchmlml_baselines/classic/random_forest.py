"""A random forest whose trees each predict all labels; a score is the mean over the trees' leaves.

The trees are regression trees. On 0/1 labels their squared error is half the Gini impurity, so they
split as classification trees do, with half the memory and no special case for a constant label.
"""

from typing import override

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import check_magnitude
from benchmlml.kit.sparse_products import convert_to_fastest_format


class RandomForest(Estimator):
    """scikit-learn's random forest, with every tree predicting all labels.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : {"sqrt", "log2"} or float
        The number of features tried at each split, or their fraction.
    min_samples_leaf : int
        The minimum number of rows in a leaf.
    random_state : int or None
        The seed.
    """

    score_type = "probability"

    def __init__(
        self,
        n_estimators: int = 100,
        max_features: str | float = "sqrt",
        min_samples_leaf: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    @override
    def check_params(self) -> None:
        check_number("n_estimators", self.n_estimators, 1, integer=True)
        check_number("min_samples_leaf", self.min_samples_leaf, 1, integer=True)
        if self.max_features not in ("sqrt", "log2"):
            check_number('max_features, unless "sqrt" or "log2",', self.max_features, 0, 1, exclusive=True)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        check_magnitude(X, float(np.finfo(np.float32).max))
        n, label_count = Y.shape
        # A tree has about n / min_samples_leaf nodes, each with 64 bytes and a mean for every label.
        require_memory(self.n_estimators * n / self.min_samples_leaf * (64 + 8 * label_count), "the forest")
        max_features = self.max_features if isinstance(self.max_features, str) else float(self.max_features)
        forest = RandomForestRegressor(**self.get_params() | {"max_features": max_features})
        # The format decides which of equally good splits wins, so it must not depend on the storage.
        rows = shared.get("forest rows", lambda: _convert_indices(convert_to_fastest_format(X)))
        self.forest_ = forest.fit(rows, Y if label_count > 1 else Y[:, 0])
        self.threshold_ = 0.5

    @override
    def _scores(self, X: Matrix) -> Array:
        return self.forest_.predict(_convert_indices(X)).reshape(X.shape[0], -1)


def _convert_indices(X: Matrix) -> Matrix:
    """Return X with 32-bit indices, which scikit-learn's trees require."""
    if not sparse.issparse(X):
        return X
    return sparse.csr_array((X.data, *sparse.safely_cast_index_arrays(X, np.int32)), X.shape)
