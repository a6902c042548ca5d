"""scikit-learn's own estimator checks, and the limits and probabilities of every shipped algorithm."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from benchmlml import make_algorithm
from benchmlml.errors import UnsupportedDataError
from benchmlml.registry.discovery import get_registry
from tests.helpers.deep import SMALL_PARAMETERS

NAMES = [record.name for record in get_registry().algorithms]
ITERATION_LIMITS = {"epochs": 1, "iterations": 2, "max_iter": 3, "n_estimators": 2}

_VECTOR_TARGET = "The check passes a 1-D target, and a multi-label estimator requires a label matrix."
_OTHER_CLASSES = "The check uses the classes 1 and 2, and a label matrix holds only 0 and 1."
EXPECTED_FAILURES = {
    "check_classifiers_one_label": _VECTOR_TARGET,
    "check_classifiers_classes": _VECTOR_TARGET,
    "check_classifiers_regression_target": _VECTOR_TARGET,
    "check_classifier_not_supporting_multiclass": _VECTOR_TARGET,
    "check_estimators_dtypes": _OTHER_CLASSES,
    "check_classifier_data_not_an_array": _OTHER_CLASSES,
    "check_fit2d_1feature": _OTHER_CLASSES,
    "check_classifiers_train": "The check expects 1-D predictions for one label, not the shape (n, 1).",
}
_TWO_COLUMNS = "The check expects two probability columns for one label, which has one."
EXPECTED_PROBABILITY_FAILURES = {
    "check_decision_proba_consistency": _VECTOR_TARGET,
    "check_estimator_sparse_array": _TWO_COLUMNS,
    "check_estimator_sparse_matrix": _TWO_COLUMNS,
}
_MOST_PROBABLE_SET = {
    "check_classifier_multioutput": "It predicts the most probable label set, not by a threshold."
}
EXPECTED_FAILURES_BY_NAME = {
    "label-powerset": _MOST_PROBABLE_SET,
    "rakel": _MOST_PROBABLE_SET,
    "random-forest": {
        "check_classifiers_multilabel_output_format_predict_proba": (
            "The check excludes the probabilities 0 and 1, which a forest gives when its trees agree."
        )
    },
}


def make_cheap_estimator(name):
    estimator = make_algorithm(name, **SMALL_PARAMETERS.get(name, {}))
    parameters = estimator.get_params()
    return estimator.set_params(
        **{key: value for key, value in ITERATION_LIMITS.items() if key in parameters}
    )


@pytest.mark.parametrize("name", NAMES)
def test_exactly_the_declared_scikit_learn_checks_fail(name):
    estimator = make_cheap_estimator(name)
    expected = EXPECTED_FAILURES | (
        EXPECTED_PROBABILITY_FAILURES if hasattr(estimator, "predict_proba") else {}
    )
    expected |= EXPECTED_FAILURES_BY_NAME.get(name, {})
    results = check_estimator(estimator, expected_failed_checks=expected, on_skip=None, on_fail=None)
    assert {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    } == {}
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == expected.keys()
    check_dataframe_column_names_consistency(name, estimator)


@pytest.mark.parametrize(
    "name",
    [
        *("cnsf", "csf", "nsf", "cnsf-ic", "llsf", "lsf-ci", "lsml", "clml", "acml", "ccsrmc", "glsfl-ldcm"),
        *("vlsf", "cdmm", "tm3l", "imvwl", "icm2l"),
    ],
)
def test_a_method_over_label_pairs_names_its_label_limit(name):
    with pytest.raises(UnsupportedDataError, match="30,000 exceeds the limit of 10,000"):
        make_algorithm(name).fit(np.eye(3), sparse.eye_array(3, 30_000))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("scale", [1e154, 1e308])
def test_huge_features_give_finite_scores_or_an_error_that_names_the_column(name, scale):
    rng = np.random.default_rng(0)
    X, Y = rng.uniform(-1, 1, (30, 4)), rng.integers(2, size=(30, 3))
    X[:, 2] *= scale
    try:
        scores = make_cheap_estimator(name).fit(X, Y).decision_function(X)
    except ValueError as error:
        assert "Column 2" in str(error)
    else:
        assert np.isfinite(scores).all()
