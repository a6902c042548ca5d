"""Reads scores and predictions from a fitted estimator, whichever scikit-learn convention it follows."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmlml.kit.arrays import Array, Matrix
from benchmlml.modeling.output_validation import validate_labels, validate_scores

_PER_LABEL_ATTRIBUTES = {"MultiOutputClassifier": "estimators_", "BinaryRelevance": "classifiers_"}


def accepts_keyword(method: Callable[..., Any], name: str) -> bool:
    """Return True if the signature of `method` names the parameter."""
    return name in inspect.signature(method, annotation_format=Format.FORWARDREF).parameters


def call_with_named_keywords(method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call `method` with those of `keywords` that are not None and that its signature names."""
    return method(
        *arguments,
        **{
            name: value
            for name, value in keywords.items()
            if value is not None and accepts_keyword(method, name)
        },
    )


def is_kit_estimator(estimator: Any) -> bool:
    """Return True if `estimator` has the contract of `benchmlml.kit.Estimator`."""
    from benchmlml.kit.estimator import Estimator  # Planning a run does not import scikit-learn.

    return isinstance(estimator, Estimator)


def compute_outputs(
    estimator: Any, X: Matrix, label_count: int, view_mask: Array | None
) -> tuple[Array, Array]:
    """Return the validated scores and predictions, each of shape (n_rows, label_count). X is not changed."""
    from sklearn.base import RegressorMixin

    shape = (X.shape[0], label_count)

    def call(method: Callable[..., Any], X: Matrix = X) -> Any:
        return call_with_named_keywords(
            method, X.copy(), view_mask=None if view_mask is None else view_mask.copy()
        )

    if _has_kit_predict(estimator):
        scores = validate_scores(
            call_with_named_keywords(estimator.decision_function, X, view_mask=view_mask), shape
        )
        predictions = estimator.predict_from_scores(scores)
        scores = scores + estimator.threshold_ if estimator.score_type == "probability" else scores
    elif isinstance(_get_final_step(estimator), RegressorMixin) and not hasattr(
        estimator, "decision_function"
    ):
        scores = validate_scores(_ensure_columns(call(estimator.predict), label_count), shape)
        predictions = scores > 0.5
    else:
        scores = validate_scores(_compute_scores(estimator, X, label_count, call), shape)
        predictions = _ensure_columns(call(estimator.predict), label_count)
    return scores, validate_labels("predictions", predictions, shape)


def _has_kit_predict(estimator: Any) -> bool:
    """Return True if `predict` is the kit's, so that one pass gives the scores and the predictions."""
    from benchmlml.kit.estimator import Estimator

    return all(
        inspect.getattr_static(estimator, name, None) is inspect.getattr_static(Estimator, name)
        for name in ("predict", "decision_function")
    )


def _get_final_step(estimator: Any) -> Any:
    if hasattr(estimator, "best_estimator_"):
        return _get_final_step(estimator.best_estimator_)
    return _get_final_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def _compute_scores(estimator: Any, X: Matrix, label_count: int, call: Callable[..., Any]) -> Any:
    if hasattr(estimator, "decision_function"):
        return _ensure_columns(call(estimator.decision_function, X), label_count)
    per_label = getattr(estimator, _PER_LABEL_ATTRIBUTES.get(type(estimator).__name__, ""), ())
    if hasattr(estimator, "predict_proba") and all(hasattr(part, "predict_proba") for part in per_label):
        return _get_positive_probabilities(estimator, call(estimator.predict_proba, X), label_count)
    if len(per_label):
        return np.column_stack([_compute_scores(part, X, 1, call) for part in per_label])
    if hasattr(estimator, "best_estimator_"):
        return _compute_scores(estimator.best_estimator_, X, label_count, call)
    if hasattr(estimator, "steps"):
        transformed = estimator[:-1].transform(X.copy()) if len(estimator) > 1 else X
        return _compute_scores(estimator[-1], transformed, label_count, call)
    raise TypeError(
        f"{type(estimator).__name__} gives no scores: it needs decision_function or predict_proba."
    )


def _get_positive_probabilities(estimator: Any, output: Any, label_count: int) -> Any:
    if isinstance(output, list) and np.ndim(output[0]) == 2:  # One rows x classes array per label.
        # A label that had one class in training has one column.
        classes = getattr(estimator, "classes_", [(0, 1)] * len(output))
        return np.column_stack(
            [
                by_class[:, 1]
                if by_class.shape[1] == 2
                else np.full(len(by_class), float(np.ravel(names)[0]))
                for by_class, names in zip(output, classes, strict=True)
            ]
        )
    if label_count == 1 and np.shape(output)[1:] == (2,):
        return output[:, [1]]
    return _ensure_columns(output, label_count)


def _ensure_columns(output: Any, label_count: int) -> Any:
    """Undo scikit-learn's flattening of a single label."""
    return np.reshape(output, (-1, 1)) if label_count == 1 and np.ndim(output) == 1 else output
