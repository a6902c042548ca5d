import lightgbm
import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from scipy import sparse

from benchmlml import make_algorithm

RNG = np.random.default_rng(0)
X, X_TEST = np.split(RNG.random((150, 5)).astype(np.float32).astype(float), [120])
Y = X[:, :2] + 0.2 * RNG.normal(size=(120, 2)) > 0.6
PARAMETERS = {"n_estimators": 10, "learning_rate": 0.2, "colsample_bytree": 1.0, "reg_lambda": 2.0}
LIBRARY_PARAMETERS = PARAMETERS | {"max_bin": 63, "min_child_weight": 0.01, "n_jobs": 1}
LIBRARY_MODELS = {
    "xgboost": xgboost.XGBClassifier(**LIBRARY_PARAMETERS, max_depth=6),
    "lightgbm": lightgbm.LGBMClassifier(
        **LIBRARY_PARAMETERS, num_leaves=16, min_child_samples=5, verbosity=-1
    ),
}
both_libraries = pytest.mark.parametrize("name", LIBRARY_MODELS)


@both_libraries
def test_each_label_gets_the_probabilities_of_the_library_classifier(name):
    probabilities = make_algorithm(name, **PARAMETERS).fit(X, Y).predict_proba(X_TEST)
    for label, y in enumerate(Y.T):
        expected = LIBRARY_MODELS[name].fit(X, y).predict_proba(X_TEST)[:, 1]
        assert_allclose(probabilities[:, label], expected, atol=1e-5)


@both_libraries
@pytest.mark.parametrize("factor", [2.0**-300, 2.0**300])
def test_features_outside_the_range_of_float32_give_the_same_model(name, factor):
    model = make_algorithm(name, **PARAMETERS)
    expected = model.fit(X, Y).predict_proba(X_TEST)
    assert_allclose(model.fit(X * factor, Y).predict_proba(X_TEST * factor), expected)


@both_libraries
def test_a_model_of_sparse_rows_predicts_dense_rows_alike(name):
    rows = sparse.csr_array(X * (X > 0.9))
    model = make_algorithm(name, **PARAMETERS).fit(rows, X[:, :2] > 0.9)
    assert_allclose(model.predict_proba(rows.toarray()), model.predict_proba(rows))
    assert np.array_equal(model.predict(rows), X[:, :2] > 0.9)


@both_libraries
def test_constant_features_and_labels_give_smoothed_frequencies(name):
    model = make_algorithm(name).fit(np.ones((3, 2)), [[0, 1, 1], [0, 1, 0], [0, 1, 0]])
    assert_allclose(model.predict_proba([[1, 2]]), [[0.5 / 4, 3.5 / 4, 1.5 / 4]])
