import inspect
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

from benchmlml.kit import DivergenceError, Estimator, LabelledRows, check_number

X = np.array([[0.0, 1], [2, 3], [-1, 0]])
Y = np.array([[1, 0], [1, 1], [0, 1]])
MASK = np.array([[1, 0], [1, 1], [0, 1]])


class Identity(Estimator):
    def _fit(self, X, Y, shared):
        if X.max() > 100:
            raise DivergenceError

    def _scores(self, X):
        return X


class Masked(Estimator):
    views = (1, 1)

    def _fit(self, X, Y, shared, label_mask=None, validation=None):
        self.inputs_ = Y, label_mask, validation

    def _scores(self, X, view_mask=None):
        return X if view_mask is None else X * view_mask


def list_parameters(method):
    return list(inspect.signature(method).parameters)


def test_signatures_name_only_the_inputs_in_use():
    assert list_parameters(Identity().fit) == ["X", "y", "shared"]
    assert list_parameters(Identity().decision_function) == ["X"]
    assert list_parameters(Masked().fit) == ["X", "y", "shared", "label_mask", "validation"]
    assert list_parameters(Masked().predict) == ["X", "view_mask"]


def test_an_unused_mask_is_rejected():
    with pytest.raises(TypeError, match="does not use label_mask"):
        Identity().fit(X, Y, label_mask=MASK)


def test_hidden_labels_are_erased_and_the_validation_set_is_converted():
    held_out = SimpleNamespace(X=sparse.coo_matrix(X), Y=Y.tolist(), view_mask=MASK, label_mask=None)
    model = Masked().fit(X, y=np.where(MASK, 1, np.nan), label_mask=MASK, validation=held_out)
    labels, label_mask, validation = model.inputs_
    np.testing.assert_array_equal(labels, MASK)
    assert label_mask.dtype == validation.view_mask.dtype == bool
    assert isinstance(validation.X, sparse.csr_array)
    np.testing.assert_array_equal(model.predict(X, view_mask=MASK), [[0, 0], [1, 1], [0, 0]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"label_mask": MASK[:2]}, r"label_mask must have the shape \(3, 2\)"),
        ({"label_mask": 2 * MASK}, "label_mask must hold only 0 and 1"),
        ({"validation": LabelledRows(X, Y[:, :1])}, "validation.Y has 1 labels"),
        ({"validation": LabelledRows(X, Y, MASK[:, :1])}, "view_mask must have the shape"),
    ],
)
def test_invalid_optional_inputs_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Masked().fit(X, Y, **arguments)


def test_reordered_columns_are_rejected():
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        Identity().fit(frame, Y).predict(frame[["b", "a"]])


def test_a_failed_refit_leaves_the_estimator_unfitted():
    model = Identity().fit(X, Y)
    with pytest.raises(DivergenceError):
        model.fit(1000 * X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_predict_proba_follows_the_score_type():
    class Logits(Identity):
        score_type = "logit"

    assert not hasattr(Identity(), "predict_proba")
    np.testing.assert_allclose(Logits().fit(X, Y).predict_proba([[0, np.log(3)]]), [[0.5, 0.75]])


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (1.5, {"integer": True}, "k must be an integer of at least 0, not 1.5"),
        (0, {"exclusive": True, "high": 1}, "k must be a number above 0 and at most 1, not 0"),
        (True, {}, "not True"),
        (np.nan, {}, "not nan"),
    ],
)
def test_check_number_names_the_bounds(value, options, message):
    with pytest.raises(ValueError, match=message):
        check_number("k", value, **options)
