"""Every registered algorithm passes the conformance checks and some stricter tests."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler

import benchmlml
from benchmlml.checks.fixtures import make_easy_dataset
from benchmlml.kit import SharedWork
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.selection import format_selection
from tests.helpers.deep import SMALL_PARAMETERS

RECORDS = {record.name: record for record in get_registry().algorithms}
pytestmark = pytest.mark.parametrize("name", RECORDS)


def make_estimator(name, views=None, epochs=2, **params):
    """Return the algorithm with at most `epochs` epochs, which suffice to compare two fits."""
    model = benchmlml.make_algorithm(name, **SMALL_PARAMETERS.get(name, {}) | params)
    if "epochs" in model.get_params():
        model.set_params(epochs=min(model.epochs, epochs))
    return model.set_params(views=views) if "views" in model.get_params() else model


def compute_scores(name, X, Y, views=None):
    return make_estimator(name, views).fit(X, Y).decision_function(X)


def test_conforms(name):
    benchmlml.assert_conforms(format_selection(name, SMALL_PARAMETERS.get(name, {})))


def test_dense_equals_sparse(name):
    dataset = make_easy_dataset()
    X = np.hstack([dataset.X, sparse.random_array((200, 300), density=0.02, rng=0).toarray()])
    expected = compute_scores(name, X, dataset.Y, (16, 300))
    assert_allclose(compute_scores(name, sparse.csr_array(X), dataset.Y, (16, 300)), expected, atol=1e-6)


def test_small_integers_are_converted_before_they_can_overflow(name):
    random = np.random.default_rng(0)
    X, Y = (random.random((40, 300)) < 0.9).astype(np.uint8), (random.random((40, 3)) < 0.4).astype(np.uint8)
    X[0] = 1
    assert_allclose(compute_scores(name, X, Y), compute_scores(name, X.astype(float), Y.astype(float)))


def test_four_rows_and_one_feature_give_finite_scores(name):
    X, Y = np.array([[0.1], [0.9], [0.5], [0.7]]), np.array([[1, 0], [0, 1], [1, 1], [0, 1]])
    assert np.isfinite(compute_scores(name, X, Y)).all()


def test_works_in_a_pipeline_under_grid_search(name):
    dataset = make_easy_dataset(90)
    grid = {f"model__{key}": list(values[:2]) for key, values in list(RECORDS[name].grid.items())[:1]}
    search = GridSearchCV(
        Pipeline([("scale", MaxAbsScaler()), ("model", make_estimator(name, dataset.views, epochs=8))]),
        grid,
        cv=2,
        scoring=lambda model, X, Y: label_ranking_average_precision_score(Y, model.decision_function(X)),
        error_score="raise",
    ).fit(dataset.X, dataset.Y)
    assert search.predict(dataset.X).shape == dataset.Y.shape
    assert 0.5 < search.best_score_ <= 1


def test_sharing_work_between_candidates_changes_no_score(name):
    dataset, shared = make_easy_dataset(90), SharedWork()
    grid = RECORDS[name].grid
    for point in [{}, *({key: values[len(values) // 2]} for key, values in grid.items()), {}]:
        unshared = make_estimator(name, dataset.views, **point).fit(dataset.X, dataset.Y)
        sharing = make_estimator(name, dataset.views, **point).fit(dataset.X, dataset.Y, shared=shared)
        assert_allclose(
            sharing.decision_function(dataset.X), unshared.decision_function(dataset.X), atol=1e-8
        )


def test_the_record_is_complete_and_its_grid_valid(name):
    record = RECORDS[name]
    assert record.summary
    assert record.provenance
    assert record.citation or "floor" in record.tags
    for key, values in record.grid.items():
        for value in values:
            benchmlml.make_algorithm(name, **{key: value})
