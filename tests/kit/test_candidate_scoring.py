"""`score_candidates` against one ordinary float64 fit per candidate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import KFold, ParameterGrid

import benchmlml
from benchmlml import make_algorithm
from benchmlml.evaluation.tuning import draw_candidates
from benchmlml.kit import DivergenceError, SharedWork, coupled_lasso, dense
from benchmlml.registry.discovery import get_registry
from benchmlml_baselines.classic.ridge import Ridge
from benchmlml_cnsf.model import CNSF, CSF
from benchmlml_datasets.generated import generate_causal, generate_causal_sparse
from tests.helpers.data import load_real_dataset, make_reference_split

GRIDS = {
    "cnsf": {"alpha": [1e-6, 0.1, 50], "beta": [1e-6, 1], "max_depth": [0, 3]},
    "csf": {"beta": [1e-3, 1], "max_iter": [0, 7]},
    "llsf": {
        "alpha": [1e-3, 0.1],
        "beta": [0.01, 1000],
        "gamma": [0.1, 10],
        "tol": [0, 0.5],
        "max_iter": [100],
    },
    "ridge": {"alpha": np.geomspace(1e-3, 1e3, 14).tolist()},
}
DATASETS = {
    "tall": lambda: generate_causal(rows=150, labels=5),
    "wide dense": lambda: generate_causal(rows=50, features=100, labels=5),
    "sparse": lambda: generate_causal_sparse(rows=150, labels=5),
}


def score_together(models, X, Y, X_test):
    return list(
        type(models[0]).score_candidates([clone(model) for model in models], X, Y, X_test, SharedWork())
    )


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("dataset", DATASETS)
def test_candidates_score_as_they_do_alone(name, dataset, monkeypatch):
    monkeypatch.setattr(coupled_lasso, "_MAX_STACK_COLUMNS", 35)
    X, Y, X_test, _ = make_reference_split(DATASETS[dataset]())
    X, X_test = dense(X).copy(), dense(X_test).copy()
    X[:2] = X_test[:2] = 0
    points = sorted(ParameterGrid(GRIDS[name]), key=lambda point: point.get("max_depth", 0))
    models = [make_algorithm(name, **point) for point in points]
    for model, (scores, predictions) in zip(models, score_together(models, X, Y, X_test), strict=True):
        expected = model.fit(X, Y).decision_function(X_test)
        assert_allclose(scores, expected, rtol=0, atol=1e-9 if name == "ridge" else 1e-3)
        assert (predictions == model.predict(X_test))[abs(expected) > 1e-3].all()


@pytest.mark.parametrize(
    ("name", "params", "error_type"),
    [
        ("llsf", {"alpha": -1}, ValueError),
        ("llsf", {"gamma": 1e-30}, DivergenceError),
        ("ridge", {"alpha": 0}, ValueError),
        ("ridge", {"alpha": 1e-30}, DivergenceError),
    ],
)
def test_a_failing_candidate_does_not_affect_the_others(name, params, error_type):
    X, Y, X_test, _ = make_reference_split(generate_causal(rows=100, labels=5))
    X, X_test = np.tile(X, 2), np.tile(X_test, 2)
    models = [make_algorithm(name, alpha=value) for value in np.linspace(0.01, 0.1, 13)]
    models[0].set_params(**params)
    error, *results = score_together(models, X, Y, X_test)
    assert isinstance(error, error_type)
    assert_allclose(results[0][0], models[1].fit(X, Y).decision_function(X_test), atol=1e-3)


def test_a_subclass_that_changes_the_model_is_fitted_candidate_by_candidate():
    class Negated(Ridge):
        def _scores(self, X):
            return -super()._scores(X)

    assert Negated.score_candidates is None
    assert CSF.score_candidates.__func__ is CNSF.score_candidates.__func__


@pytest.mark.parametrize("name", ["cnsf", "llsf", "ridge"])
@pytest.mark.parametrize("dataset", ["emotions", "birds"])
def test_the_winner_is_within_0_0005_of_the_exact_search(name, dataset):
    data = load_real_dataset(dataset)
    X = dense(data.X) / np.maximum(abs(dense(data.X)).max(axis=0), 1e-12)
    points = draw_candidates(get_registry().algorithms[name].grid, make_algorithm(name).get_params(), 17, 0)
    models = [make_algorithm(name, **point) for point in points]
    screened, exact = np.zeros((2, len(models)))
    for train, test in KFold(3, shuffle=True, random_state=0).split(X):
        shared, Y = SharedWork(), data.Y[test]
        for index, result in enumerate(score_together(models, X[train], data.Y[train], X[test])):
            if isinstance(result, DivergenceError):
                with pytest.raises(DivergenceError):
                    models[index].fit(X[train], data.Y[train], shared)
                screened[index] = exact[index] = -np.inf
                continue
            scores = models[index].fit(X[train], data.Y[train], shared).decision_function(X[test])
            for totals, values in ((screened, result[0]), (exact, scores)):
                totals[index] += benchmlml.score(Y, values, Y, ["average_precision"])["average_precision"] / 3
    assert np.ptp(exact) > 0.01
    assert exact.max() - exact[screened.argmax()] <= 0.0005
