"""The classic methods: their times, and how close they come to bare algebra and to a reference ML-kNN."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmlml import make_algorithm
from benchmlml.kit import dense
from benchmlml_baselines.classic import ALGORITHMS
from tests.baselines.classic.reference import compute_ml_knn_scores
from tests.benchmarks.conftest import measure_seconds
from tests.benchmarks.test_single_view import (
    assert_beats_prior,
    make_cholesky_calls,
    make_gram_call,
    make_product_call,
    select_fastest,
)
from tests.helpers.data import load_real_dataset, make_reference_split

DATASETS = ["arts", "rcv1s1"]


@pytest.mark.parametrize("name", [algorithm.name for algorithm in ALGORITHMS])
@pytest.mark.parametrize("dataset", DATASETS)
def test_time(benchmark, figure, dataset, name):
    X, Y, X_test, _ = make_reference_split(load_real_dataset(dataset))
    model = make_algorithm(name)
    model.warm_up()
    with threadpool_limits(1):
        seconds = benchmark.pedantic(measure_seconds, (lambda: model.fit(X, Y).decision_function(X_test),))
    figure("Classic methods, fit and predict", f"{name} on {dataset}", seconds, "s")
    if name != "prior":
        assert_beats_prior(model, dataset)


@pytest.mark.parametrize("name", ["ridge", "kernel-ridge"])
@pytest.mark.parametrize("dataset", DATASETS)
def test_against_bare_algebra(side_by_side, dataset, name):
    X, Y, _, _ = make_reference_split(load_real_dataset(dataset))
    (n, d), labels, A = X.shape, Y.shape[1], dense(X)
    if name == "ridge":
        steps = [
            make_gram_call(A.T),
            make_product_call(A.T, Y.astype(float)),
            *make_cholesky_calls(d, labels),
        ]
    else:
        steps = [make_gram_call(A), *make_cholesky_calls(n, labels)]
    side_by_side(
        "Classic methods, against their bare products and factorisations",
        f"{name} on {dataset}",
        lambda: make_algorithm(name).fit(X, Y),
        lambda: [step() for step in steps],
        at_most=2,
        rounds=10 if name == "ridge" else 2,
    )
    assert_beats_prior(make_algorithm(name).fit(X, Y), dataset)


@pytest.mark.parametrize("dataset", [*DATASETS, "yeast"])
def test_ml_knn(side_by_side, dataset):
    X, Y, X_test, _ = make_reference_split(load_real_dataset(dataset))
    dense_inputs = dense(X), Y, dense(X_test)
    side_by_side(
        "ML-kNN, against NearestNeighbors on its faster format",
        dataset,
        lambda: make_algorithm("ml-knn").fit(X, Y).decision_function(X_test),
        select_fastest(
            lambda: compute_ml_knn_scores(X, Y, X_test), lambda: compute_ml_knn_scores(*dense_inputs)
        ),
        at_least=2,
    )
    # The two break ties between distances differently, so they are compared on perturbed rows.
    X = dense(X) + np.random.default_rng(0).normal(0, 0.01, X.shape)
    actual = make_algorithm("ml-knn").fit(X, Y).predict_proba(X_test)
    np.testing.assert_allclose(actual, compute_ml_knn_scores(X, Y, dense(X_test)), atol=1e-12)
