"""Label powerset: each set of labels seen in training is one class of a multinomial logistic regression.

The prediction is the most probable set. A label's score is the total probability of the sets that contain it.
"""

import warnings
from typing import Any, override

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted
from skmultilearn import problem_transform

from benchmlml.kit import Array, Matrix
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import unit_rows
from benchmlml_baselines.classic._transformation import Transformation


class LabelPowerset(Transformation):
    """A multinomial logistic regression over label sets, on L2-normalised rows.

    Parameters
    ----------
    C : float
        The reciprocal of the weight of the L2 penalty.
    """

    def _partition_labels(self, label_count: int) -> list[Array]:
        """Return the labels of each powerset."""
        return [np.arange(label_count)]

    @override
    def _fit_varying(self, X: Matrix, Y: Array) -> None:
        self._powersets = []
        for group in self._partition_labels(Y.shape[1]):
            class_count = len({row.tobytes() for row in np.packbits(Y[:, group], axis=1)})
            # The solver holds a few values for each row and class, and about 30 copies of the weights.
            require_memory(
                8 * class_count * (3 * len(Y) + 30 * X.shape[1]), f"a model of {class_count:,} label sets"
            )
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                powerset = self._fit_transformation(problem_transform.LabelPowerset, X, Y[:, group])
            label_sets = sparse.csr_array(powerset.inverse_transform(powerset.classifier.classes_))
            self._powersets.append((group, powerset.classifier, label_sets))

    @override
    def _score_varying(self, X: Matrix) -> Array:
        scores = np.empty((X.shape[0], len(self.varying_)))
        for group, classifier, label_sets in self._powersets:
            # scikit-multilearn's `predict_proba` computes this product entry by entry, in Python.
            scores[:, group] = classifier.predict_proba(X) @ label_sets
        return scores

    @override
    def predict(self, X: Any) -> Array:  # type: ignore[override]
        """Predict the most probable label set, which can differ from thresholding the scores.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n, d)
            The features.

        Returns
        -------
        ndarray of shape (n, l)
            The 0/1 predictions.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or the columns differ from those of the fit.
        """
        check_is_fitted(self)
        U = unit_rows(self._validate_features(X))
        predictions = np.tile(self.frequencies_.astype(np.int64), (U.shape[0], 1))
        for group, classifier, label_sets in self._powersets if len(self.varying_) else ():
            predictions[:, self.varying_[group]] = label_sets[
                classifier.predict_proba(U).argmax(axis=1)
            ].toarray()
        return predictions
