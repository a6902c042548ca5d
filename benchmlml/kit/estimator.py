"""The base class of algorithms. It validates all input, so that a subclass contains only the mathematics."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self, override

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from benchmlml.kit._signatures import list_optional_inputs, restrict_inputs_to
from benchmlml.kit.arrays import Array, Matrix, convert_to_csr
from benchmlml.kit.labels import check_label_count
from benchmlml.kit.sharing import SharedWork
from benchmlml.kit.validation import LabelledRows, check_number, validate_labels, validate_mask

__all__ = ["DivergenceError", "Estimator", "check_number"]

_FEATURE_FORMAT = {"accept_sparse": "csr", "dtype": np.float64}


class DivergenceError(ArithmeticError):
    """A solver diverged. The message names the parameter to change."""


class Estimator(ClassifierMixin, BaseEstimator, ABC):
    """A multi-label scikit-learn classifier. A subclass defines ``__init__``, ``_fit`` and ``_scores``.

    A label is predicted where its score exceeds ``threshold_``. Override ``_decide`` for another rule.

    To use incomplete data, add any of the parameters ``view_mask=None``, ``label_mask=None`` and
    ``validation=None`` to ``_fit``, and ``view_mask=None`` to ``_scores``. The signatures of the public
    methods then name exactly those inputs, which is how the harness knows what to pass.

    Attributes
    ----------
    score_type : {"margin", "probability", "logit"}
        What ``_scores`` returns; a class attribute. The last two provide ``predict_proba``.
    models_label_pairs : bool
        Whether the algorithm stores l x l matrices, which limits the label count; a class attribute.
    threshold_ : float
        The decision threshold on the scores: 0, unless ``_fit`` sets it.
    classes_ : ndarray of shape (l,)
        The label indices.
    n_features_in_ : int
        The feature count.
    feature_names_in_ : ndarray of shape (d,)
        The column names, if the features were a DataFrame with string names.
    """

    score_type: ClassVar[Literal["margin", "probability", "logit"]] = "margin"
    models_label_pairs: ClassVar[bool] = False
    threshold_: float

    @abstractmethod
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        """Learn from X (n x d, float64, dense or CSR) and Y (n x l, float64 0/1). Modify neither."""

    @abstractmethod
    def _scores(self, X: Matrix) -> Array:
        """Return the n x l scores of new rows. A row's scores must not depend on the other rows."""

    def _decide(self, centred: Array) -> Array:
        """Return which labels to predict, from the scores minus `threshold_`."""
        return centred > 0

    def check_params(self) -> None:
        """Validate the parameters. Every fit calls this first.

        Raises
        ------
        ValueError
            If a parameter is invalid for any data.
        """

    def warm_up(self) -> None:
        """Perform slow imports and compilation. The harness calls this before it starts timing."""

    @restrict_inputs_to("_fit")
    def fit(
        self,
        X: Any,
        y: Any,
        shared: SharedWork | None = None,
        *,
        view_mask: Any = None,
        label_mask: Any = None,
        validation: Any = None,
    ) -> Self:
        """Fit the model. The last three parameters exist only for the algorithms that use them.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n, d)
            The features.
        y : array-like or sparse matrix of shape (n, l)
            The 0/1 labels.
        shared : SharedWork, optional
            A cache that is shared with other fits on the same rows and masks.
        view_mask : array-like of shape (n, view_count), optional
            1 where a view is observed.
        label_mask : array-like of shape (n, l), optional
            1 where a label is observed. Hidden labels are set to 0.
        validation : LabelledRows, optional
            Held-out rows: any object with the attributes ``X``, ``Y``, ``view_mask`` and ``label_mask``.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If a parameter or an input is invalid.
        DivergenceError
            If the solver diverges.
        MemoryError
            If the fit would exceed the available memory.
        """
        shared = shared or SharedWork()
        X, Y, label_mask = self._begin_fit(X, y, shared, label_mask)
        inputs = {
            "view_mask": self._validate_view_mask(view_mask, len(Y)),
            "label_mask": label_mask,
            "validation": None if validation is None else self._validate_held_out(validation, Y.shape[1]),
        }
        self._fit(X, Y, shared, **{name: inputs[name] for name in list_optional_inputs(type(self)._fit)})
        self.classes_ = np.arange(Y.shape[1])
        return self

    @restrict_inputs_to("_scores")
    def decision_function(self, X: Any, *, view_mask: Any = None) -> Array:
        """Compute the scores minus ``threshold_``.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n, d)
            The features.
        view_mask : array-like of shape (n, view_count), optional
            1 where a view is observed; only for the algorithms that use it.

        Returns
        -------
        ndarray of shape (n, l)
            Positive where a label is predicted, unless the algorithm has another decision rule.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or the columns differ from those of the fit.
        """
        return self._validate_and_score(X, view_mask) - self.threshold_

    @restrict_inputs_to("_scores")
    def predict(self, X: Any, *, view_mask: Any = None) -> Array:
        """Predict the labels.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n, d)
            The features.
        view_mask : array-like of shape (n, view_count), optional
            1 where a view is observed; only for the algorithms that use it.

        Returns
        -------
        ndarray of shape (n, l)
            The 0/1 predictions.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or the columns differ from those of the fit.
        """
        masks = {} if view_mask is None else {"view_mask": view_mask}
        return self.predict_from_scores(self.decision_function(X, **masks))

    @restrict_inputs_to("_scores", condition=lambda model: model.score_type != "margin")
    def predict_proba(self, X: Any, *, view_mask: Any = None) -> Array:
        """Estimate the probability of each label. Available unless ``score_type`` is "margin".

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n, d)
            The features.
        view_mask : array-like of shape (n, view_count), optional
            1 where a view is observed; only for the algorithms that use it.

        Returns
        -------
        ndarray of shape (n, l)
            The probability that each label is positive.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or the columns differ from those of the fit.
        """
        scores = self._validate_and_score(X, view_mask)
        return expit(scores) if self.score_type == "logit" else scores.clip(0, 1)

    def predict_from_scores(self, centred: Array) -> Array:
        """Predict the labels of rows whose ``decision_function`` is already computed.

        Parameters
        ----------
        centred : ndarray of shape (n, l)
            The result of ``decision_function``.

        Returns
        -------
        ndarray of shape (n, l)
            The 0/1 predictions.
        """
        return self._decide(centred).astype(np.int64)

    def _begin_fit(
        self, X: Any, y: Any, shared: SharedWork, label_mask: Any = None
    ) -> tuple[Matrix, Array, Array | None]:
        """Validate the parameters and the training data, and reset the fitted state."""
        self.check_params()
        self.__dict__.pop("classes_", None)
        features = shared.get(
            "validated features",
            lambda: _standardize_format(check_array(X, input_name="X", estimator=self, **_FEATURE_FORMAT)),
        )
        validate_data(self, X, y, skip_check_array=True)
        if self.models_label_pairs and np.ndim(y) == 2:
            check_label_count(np.shape(y)[1])
        Y, label_mask = shared.get(
            ("validated labels", label_mask is None),
            lambda: validate_labels(y, label_mask, features.shape[0]),
        )
        self.threshold_ = 0.0
        return features, Y, label_mask

    def _validate_features(self, X: Any) -> Matrix:
        """Convert new rows, whose columns must be those of the fit."""
        return _standardize_format(validate_data(self, X, reset=False, **_FEATURE_FORMAT))

    def _validate_view_mask(self, view_mask: Any, row_count: int) -> Array | None:
        views = getattr(self, "views", None)
        return validate_mask("view_mask", view_mask, row_count, None if views is None else len(views))

    def _validate_held_out(self, validation: Any, label_count: int) -> LabelledRows:
        X = self._validate_features(validation.X)
        Y, label_mask = validate_labels(validation.Y, validation.label_mask, X.shape[0])
        if Y.shape[1] != label_count:
            raise ValueError(f"validation.Y has {Y.shape[1]} labels, but Y has {label_count}.")
        return LabelledRows(X, Y, self._validate_view_mask(validation.view_mask, len(Y)), label_mask)

    def _validate_and_score(self, X: Any, view_mask: Any) -> Array:
        check_is_fitted(self)
        X = self._validate_features(X)
        masks = {}
        if view_mask is not None or "view_mask" in list_optional_inputs(type(self)._scores):
            masks["view_mask"] = self._validate_view_mask(view_mask, X.shape[0])
        return np.asarray(self._scores(X, **masks), dtype=np.float64)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    @override
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        tags.classifier_tags.multi_label = True
        tags.classifier_tags.multi_class = False
        return tags


def _standardize_format(X: Matrix) -> Matrix:
    return convert_to_csr(X) if sparse.issparse(X) else X
