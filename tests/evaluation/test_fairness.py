"""Properties that must hold for every shipped algorithm."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

import benchmlml
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.splitters import make_outer_splits
from benchmlml.registry.discovery import get_registry
from tests.helpers.deep import SMALL_PARAMETERS
from tests.helpers.tasks import compute_task_metric, run_task

for_every_algorithm = pytest.mark.parametrize("name", get_registry().algorithms.list_names())
VIEWS = (4, 3, 3)


def make_arrays(row_count=100):
    """Return raw features in mixed units, and labels that depend on them."""
    random = np.random.default_rng(0)
    X = random.normal(size=(row_count, sum(VIEWS)))
    Y = X @ random.normal(size=(sum(VIEWS), 4)) > 0.5
    return (X + 2) * [200, 30, 1, 0.2, 50, 2, 0.01, 9, 9, 0.5], Y


@for_every_algorithm
def test_hidden_values_and_test_labels_change_no_output(name):
    X, Y = make_arrays(60)
    data = benchmlml.Dataset(X, Y, views=VIEWS, missing_views=0.5, missing_labels=0.5)
    (split,) = make_outer_splits(data, Protocol(split="holdout"), 0)
    random = np.random.default_rng(1)
    is_visible = split.label_mask.copy()
    is_visible[split.test_indices] = False
    altered = benchmlml.Dataset(
        np.where(np.repeat(split.view_mask, VIEWS, axis=1), X, random.normal(size=X.shape) * 1e6),
        np.where(is_visible, Y, random.random(Y.shape) < 0.5),
        views=VIEWS,
    )
    expected, actual = (
        run_task(name, rows, split, params=SMALL_PARAMETERS.get(name), threshold="global")
        for rows in (data, altered)
    )
    assert_array_equal(actual.scores, expected.scores)
    assert_array_equal(actual.predictions, expected.predictions)


@for_every_algorithm
def test_the_unit_of_raw_features_does_not_matter(name):
    X, Y = make_arrays()
    expected, *actual = (
        compute_task_metric(
            name, benchmlml.Dataset(X * factor, Y, views=VIEWS), params=SMALL_PARAMETERS.get(name)
        )
        for factor in (1, 1e-9, 1e9)
    )
    assert min(actual) > expected - 0.02


def compute_auc_on_noise(algorithm, copy_count, method="stratified"):
    random = np.random.default_rng(copy_count)
    X, Y = random.normal(size=(120, sum(VIEWS))), random.random((120, 5)) < 0.4
    data = benchmlml.Dataset(np.tile(X, (copy_count, 1)), np.tile(Y, (copy_count, 1)), views=VIEWS)
    split = make_outer_splits(data, Protocol(folds=2, split=method), 0)[0]
    return compute_task_metric(algorithm, data, split, "macro_auc", params=SMALL_PARAMETERS.get(algorithm))


@for_every_algorithm
@pytest.mark.parametrize("copy_count", [1, 3])
def test_nothing_beats_chance_on_random_labels(name, copy_count):
    # The mean AUC of 5 labels on 60 distinct rows has a standard deviation of 0.034 under chance.
    assert compute_auc_on_noise(name, copy_count) < 0.5 + 3.5 * 0.034


def test_copies_would_beat_chance_under_the_random_split():
    assert compute_auc_on_noise(KNeighborsClassifier(1), 3, "random") > 0.8


@pytest.mark.parametrize("options", [{}, {"tune": 3, "threshold": "per-label", "scale": "zscore"}])
def test_fit_model_on_a_folds_training_rows_reproduces_its_stored_outputs(options):
    data = benchmlml.Dataset(*make_arrays(), "raw", views=VIEWS)
    algorithms = ["ridge", "cnsf", "binary-relevance"]
    results = benchmlml.run(algorithms, data, folds=2, jobs=1, progress=False, **options)
    for name in algorithms:
        stored = next(results.result_set.read_outputs(name, "raw"))
        training = data.take_rows(np.delete(np.arange(len(data.Y)), stored.test_indices))
        model = benchmlml.fit_model(name, training, **options)
        assert_array_equal(model.predict_scores(data.X[stored.test_indices]), stored.scores)
        assert_array_equal(model.predict(data.X[stored.test_indices]), stored.predictions)
