"""Makes any scikit-learn estimator a multi-label classifier.

Tags cannot tell what an estimator supports, since a user's class inherits defaults that deny everything.
So an estimator is first fitted as it is, and is adapted only for the error that it raises.
"""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from benchmlml.errors import UnsupportedDataError
from benchmlml.kit.arrays import Array, Matrix
from benchmlml.kit.memory import require_memory
from benchmlml.kit.sharing import SharedWork
from benchmlml.kit.validation import LabelledRows
from benchmlml.modeling.estimator_outputs import (
    accepts_keyword,
    call_with_named_keywords,
    compute_outputs,
    is_kit_estimator,
)

_SINGLE_OUTPUT_ERROR = re.compile(
    r"y should be a 1d array|bad input shape|Only binary classification|multilabel-indicator"
    r"|[Mm]ulti-?(label|output)\b.{0,40} not supported"
)
_DENSE_INPUT_ERROR = re.compile(r"dense data is required|Cannot center sparse|does not support sparse")
_EXTREME_SCORE = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Adaptation:
    """How the input is changed for an estimator that cannot take it as it is."""

    container: Literal["unchanged", "dense", "csr_matrix"] = "unchanged"
    excludes_constant_labels: bool = False
    is_per_label: bool = False

    def convert_features(self, X: Matrix) -> Matrix:
        """Return X in the container that the estimator takes."""
        if self.container == "unchanged" or not sparse.issparse(X):
            return X
        if self.container == "dense":
            require_memory(8 * X.shape[0] * X.shape[1], "the dense features that the algorithm needs")
        return X.toarray() if self.container == "dense" else sparse.csr_matrix(X)


@dataclass(frozen=True, eq=False)
class EstimatorAdapter:
    """One fitted estimator, or one per label.

    Attributes
    ----------
    estimators : list
    label_indices : list of ndarray
        The labels that each estimator was fitted on.
    constant_labels : ndarray, shape (n_labels,)
        The value of each label that the adapter scores itself because it was constant in training; -1
        for the others.
    adaptation : Adaptation
    """

    estimators: list[Any]
    label_indices: list[Array]
    constant_labels: Array
    adaptation: Adaptation

    @property
    def notes(self) -> list[str]:
        """Sentences for the report on how the estimator was adapted."""
        if self.adaptation.is_per_label:
            return ["The estimator takes one label at a time, so one model was fitted per label."]
        return []

    def compute_outputs(self, X: Matrix, view_mask: Array | None = None) -> tuple[Array, Array]:
        """Return the scores and boolean predictions of preprocessed rows, which are not changed."""
        X = self.adaptation.convert_features(X)
        label_count = len(self.constant_labels)
        is_constant = self.constant_labels >= 0
        if len(self.estimators) == 1 and not is_constant.any():
            return compute_outputs(self.estimators[0], X, label_count, view_mask)
        scores = np.zeros((X.shape[0], label_count))
        predictions = np.zeros(scores.shape, dtype=bool)
        for estimator, labels in zip(self.estimators, self.label_indices, strict=True):
            scores[:, labels], predictions[:, labels] = compute_outputs(estimator, X, len(labels), view_mask)
        # A constant label ranks below or above all others, as it would with a probability of 0 or 1.
        is_positive = self.constant_labels[is_constant] == 1
        is_probability = all(
            hasattr(item, "predict_proba") and not hasattr(item, "decision_function")
            for item in self.estimators
        )
        extremes = (1, 0) if is_probability else (_EXTREME_SCORE, -_EXTREME_SCORE)
        scores[:, is_constant], predictions[:, is_constant] = np.where(is_positive, *extremes), is_positive
        return scores, predictions


def fit_estimator(
    build: Callable[[], Any],
    training: LabelledRows,
    validation: LabelledRows | None = None,
    *,
    shared: SharedWork | None = None,
    measure: Callable[[], AbstractContextManager[object]] = contextlib.nullcontext,
) -> EstimatorAdapter:
    """Fit the estimators that `build` makes. The rows are not changed.

    Each attempt runs inside `measure()`, so that a failed attempt is no part of the last measurement.
    """
    label_count = training.Y.shape[1]
    constant_labels = np.full(label_count, -1, dtype=np.int8)
    estimator, adaptation = build(), Adaptation()
    if is_kit_estimator(estimator):  # Its contract covers constant labels, and it changes no input.
        with measure():
            _call_fit(estimator, training, validation, shared)
        return EstimatorAdapter([estimator], [np.arange(label_count)], constant_labels, adaptation)

    is_constant = np.ptp(training.Y, axis=0) == 0
    constant_labels[is_constant] = training.Y[0, is_constant]
    while True:
        try:
            with _suppress_adapted_warnings():
                return _fit_adapted(build, training, validation, constant_labels, adaptation, shared, measure)
        except (ValueError, TypeError, AttributeError, IndexError, NotImplementedError) as error:
            previous, adaptation = adaptation, _adapt_to_error(adaptation, error, training.X, is_constant)
            if adaptation == previous:
                raise


def _adapt_to_error(adaptation: Adaptation, error: Exception, X: Matrix, is_constant: Array) -> Adaptation:
    """Return the adaptation to try after `error`; the same one if there is none."""
    if isinstance(error, UnsupportedDataError):
        return adaptation
    if _SINGLE_OUTPUT_ERROR.search(str(error)):
        return replace(adaptation, is_per_label=True, excludes_constant_labels=True)
    if sparse.issparse(X) and _DENSE_INPUT_ERROR.search(str(error)):
        return replace(adaptation, container="dense")
    if (
        sparse.issparse(X)
        and isinstance(error, AttributeError)
        and re.search(r"(csr|csc|lil|coo)_array", str(error))
    ):
        return replace(adaptation, container="csr_matrix")
    if is_constant.any() and isinstance(error, ValueError | IndexError):
        return replace(adaptation, excludes_constant_labels=True)
    return adaptation


def _fit_adapted(
    build: Callable[[], Any],
    training: LabelledRows,
    validation: LabelledRows | None,
    constant_labels: Array,
    adaptation: Adaptation,
    shared: SharedWork | None,
    measure: Callable[[], AbstractContextManager[object]],
) -> EstimatorAdapter:
    labels = np.flatnonzero((constant_labels < 0) | (not adaptation.excludes_constant_labels))
    label_indices = list(labels[:, None]) if adaptation.is_per_label else [labels] if len(labels) else []
    estimators = [build() for _ in label_indices]
    shared = shared if adaptation == Adaptation() else None

    def select_labels(rows: LabelledRows, labels: Array) -> LabelledRows:
        X = adaptation.convert_features(rows.X)
        return LabelledRows(
            X if shared and accepts_keyword(estimators[0].fit, "shared") else X.copy(),
            rows.Y[:, labels[0]].copy() if adaptation.is_per_label else rows.Y.take(labels, axis=1),
            None if rows.view_mask is None else rows.view_mask.copy(),
            None if rows.label_mask is None else rows.label_mask.take(labels, axis=1),
        )

    inputs: Any = (
        (select_labels(training, labels), validation and select_labels(validation, labels))
        for labels in label_indices
    )
    inputs = inputs if adaptation.is_per_label else list(inputs)  # One copy is made before the clock starts.
    with measure():
        for estimator, (training_copy, validation_copy) in zip(estimators, inputs, strict=True):
            _call_fit(estimator, training_copy, validation_copy, shared)
    adapter = EstimatorAdapter(estimators, label_indices, constant_labels, adaptation)
    if (constant_labels >= 0).any() or sparse.issparse(training.X):  # Some fail only when they predict.
        adapter.compute_outputs(
            training.X[:2], None if training.view_mask is None else training.view_mask[:2]
        )
    return adapter


def _call_fit(
    estimator: Any, training: LabelledRows, validation: LabelledRows | None, shared: SharedWork | None
) -> None:
    call_with_named_keywords(
        estimator.fit,
        training.X,
        training.Y,
        view_mask=training.view_mask,
        label_mask=training.label_mask,
        validation=validation,
        shared=shared,
    )


@contextlib.contextmanager
def _suppress_adapted_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Label .* is present in all training examples|A column-vector y")
        yield
