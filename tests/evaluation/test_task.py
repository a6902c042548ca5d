import sys
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import benchmlml
from benchmlml.data.split import Split
from benchmlml.evaluation.protocol import SCALES, Protocol
from benchmlml.evaluation.row_independence import RowDependenceError
from benchmlml.evaluation.splitters import make_outer_splits
from benchmlml.evaluation.tuning import draw_candidates
from benchmlml.kit import dense
from benchmlml.modeling.estimator_spec import EstimatorSpec
from tests.helpers.tasks import run_task

TEST_ROWS = np.arange(0, 60, 5)


class Spy(BaseEstimator):
    """Scores with the first features, times `sign`, and records the arguments of its fits."""

    fits: ClassVar[list] = []
    scored: ClassVar[list] = []

    def __init__(self, sign=-1, views=None, random_state=None):
        self.sign, self.views, self.random_state = sign, views, random_state

    def fit(self, X, Y):
        self.fits.append((X.copy(), Y.copy()))
        if self.sign == "broken":
            raise RuntimeError("invalid sign")
        self.label_count_ = Y.shape[1]
        X *= 0
        return self

    def decision_function(self, X):
        self.scored.append(X.copy())
        return self.sign * dense(X)[:, : self.label_count_]

    def predict(self, X):
        return (self.sign * dense(X)[:, : self.label_count_] > 0.5).astype(int)


class MaskSpy(Spy):
    def fit(self, X, Y, view_mask=None, label_mask=None, validation=None):
        self.fits.append((X.copy(), Y.copy(), view_mask, label_mask, validation))
        self.label_count_, self.history_ = Y.shape[1], {"loss": np.array([2.0, 1.0]), "names": ["a"]}
        return self


@pytest.fixture
def arrays():
    Spy.fits.clear()
    Spy.scored.clear()
    random = np.random.default_rng(0)
    Y = (random.random((60, 3)) < 0.4).astype(np.int32)
    return np.hstack([5 * Y + random.random((60, 3)), random.normal(size=(60, 2))]), Y


def run(algorithm, X, Y, views=(3, 2), **options):
    return run_task(algorithm, benchmlml.Dataset(X, Y, views=views), **options)


@pytest.mark.parametrize("scale", SCALES)
def test_no_test_row_reaches_imputation_scaling_tuning_thresholds_or_fitting(arrays, scale):
    X, Y = arrays
    X[[1, 2, 3], 4] = np.nan
    options = {"grid": {"sign": [1, 2]}, "tune": 3, "scale": scale, "threshold": "per-label"}
    run(Spy, X, Y, **options)
    expected = Spy.fits.copy()
    Spy.fits.clear()
    X[TEST_ROWS], Y[TEST_ROWS] = 1e6, 1 - Y[TEST_ROWS]
    assert run(Spy, X, Y, **options).scores.min() > 1e4
    assert len(Spy.fits) == 3 * 3 + 3 + 1
    np.testing.assert_equal(Spy.fits, expected)


def test_inner_folds_are_scaled_without_their_own_held_out_rows(arrays):
    run(Spy, *arrays, grid={"sign": [1]}, tune=2, scale="zscore")
    assert len(Spy.fits) == 7
    for X, _ in Spy.fits:
        assert np.allclose([X.mean(axis=0), X.std(axis=0)], [[0], [1]])


@pytest.mark.parametrize("metric", ["average_precision", "ranking_loss"])
def test_tuning_follows_the_metrics_direction_and_a_failing_candidate_loses(arrays, metric):
    with pytest.warns(UserWarning, match="1 of 4 candidates failed.*invalid sign"):
        output = run(Spy, *arrays, grid={"sign": ["broken", 1, -2]}, tune_metric=metric, tune=9)
    assert (output.params["sign"], output.candidate_count) == (1, 4)
    assert output.tune_seconds > 0


def test_tuning_uses_the_validation_rows_where_a_split_has_them(arrays):
    split = Split(np.arange(30), np.arange(45, 60), np.arange(30, 45))
    output = run(Spy, *arrays, split=split, grid={"sign": [1]}, tune=2, threshold="global")
    assert output.params["sign"] == 1
    assert [len(Y) for _, Y in Spy.fits] == [30, 30, 30]
    assert_array_equal(output.predictions, arrays[1][45:])


def test_candidates_are_the_defaults_and_then_distinct_seeded_draws():
    grid, defaults = {"a": [1, 2, 3], "b": [1, 2]}, {"a": 1, "b": 1}
    candidates = draw_candidates(grid, defaults, 99, 0)
    assert candidates[0] == {}
    assert sorted(10 * point["a"] + point["b"] for point in candidates[1:]) == [12, 21, 22, 31, 32]
    assert draw_candidates(grid, defaults, 3, 0) == candidates[:3] != draw_candidates(grid, defaults, 3, 1)


def test_work_is_shared_within_an_inner_fold_and_never_with_the_final_fit(arrays):
    row_counts = []

    class Sharing(Spy):
        def fit(self, X, Y, shared=None):
            (shared or benchmlml.kit.SharedWork()).get("gram", lambda: row_counts.append(len(Y)))
            return super().fit(X.copy(), Y)

    data = benchmlml.Dataset(*arrays)
    run_task(Sharing, data, grid={"sign": [1, 2, 3]}, tune=4)
    assert sum(row_counts[:3]) == 2 * 48
    assert row_counts[3:] == [48]


def test_views_and_seed_are_filled_in_unless_the_user_set_them(arrays):
    assert run(Spy, *arrays).params == {"sign": -1, "views": (3, 2), "random_state": 7}
    assert run(Spy, *arrays, params={"random_state": 3}).params["random_state"] == 3
    assert run(Spy(random_state=4), *arrays).params["random_state"] == 4
    nested = EstimatorSpec(make_pipeline(Normalizer(), Spy())).build_for_run((3, 2), 7, None)
    assert (nested[-1].views, nested[-1].random_state) == ((3, 2), 7)


def test_declared_needs_adapt_the_input_or_give_a_reason(arrays):
    class Demanding(Spy):
        needs = ("dense", "non-negative", "multi-view")

    X, Y = arrays
    run(Spy, sparse.csr_array(X), Y, scale="none")
    assert sparse.issparse(Spy.fits[0][0])
    X[0, 3] = -50
    Spy.scored.clear()
    run(Demanding, sparse.csr_array(X), Y, scale="none")
    assert isinstance(Spy.fits[-1][0], np.ndarray)
    assert_allclose(Spy.fits[-1][0][:, 3:].min(axis=0), 0)
    assert Spy.scored[0][0, 3] == 0
    assert run(MultinomialNB(), X, Y[:, :1], scale="zscore").scores.shape == (12, 1)
    with pytest.raises(benchmlml.UnsupportedDataError, match="at least two views"):
        run(Demanding, X, Y, views=(5,))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_an_estimator_gets_the_masks_that_it_names_and_no_hidden_value(arrays, container):
    X, Y = arrays
    data = benchmlml.Dataset(container(X), Y, views=(3, 2), missing_views=0.4, missing_labels=0.5)
    (split,) = make_outer_splits(data, Protocol(split="holdout"), 0)
    output = run_task(MaskSpy, data, split, scale="zscore")
    X_train, Y_train, view_mask, label_mask, validation = MaskSpy.fits[0]
    assert_array_equal(view_mask, split.view_mask[split.train_indices])
    assert_array_equal(Y_train, (Y * split.label_mask)[split.train_indices])
    observed = X[split.train_indices][view_mask[:, 0], :3]
    assert_allclose(dense(X_train)[view_mask[:, 0], :3], (observed - observed.mean(0)) / observed.std(0))
    assert_allclose(dense(X_train)[~view_mask[:, 0], :3], 0, atol=1e-12)
    assert not label_mask.all()
    assert_array_equal(validation.Y, Y[split.validation_indices])
    assert (output.ignored_masks, output.history) == ([], {"loss": [2, 1]})
    assert run_task(Spy, data, split).ignored_masks == ["view_mask", "label_mask"]


def test_hidden_views_of_a_sparse_matrix_hold_the_observed_mean_and_stay_sparse(arrays):
    X = sparse.random_array((60, 40), density=0.05, rng=0, format="csr")
    data = benchmlml.Dataset(X, arrays[1], views=(38, 2))
    view_mask = np.column_stack([np.ones(60, bool), np.arange(60) >= 10])
    run_task(Spy, data, Split(np.arange(50), np.arange(50, 60), view_mask=view_mask), scale="none")
    expected = X.toarray()[:50]
    expected[:10, 38:] = expected[10:, 38:].mean(axis=0)
    assert_allclose(Spy.fits[0][0].toarray(), expected)


@pytest.mark.parametrize("transform", [lambda X: X - X.mean(axis=0), lambda X: X.argsort(0).argsort(0)])
def test_a_task_fails_if_scores_depend_on_other_test_rows(arrays, transform):
    class Transductive(Spy):
        def decision_function(self, X):
            return super().decision_function(transform(X))

    with pytest.raises(RowDependenceError, match="depend on the other test rows"):
        run(Transductive, *arrays)


def test_random_scores_are_not_mistaken_for_row_dependence(arrays):
    class Sampling(Spy):
        def decision_function(self, X):
            return super().decision_function(X + np.random.normal(size=X.shape))

    for algorithm in (Sampling, DummyClassifier(strategy="stratified")):
        assert_array_equal(run(algorithm, *arrays).scores, run(algorithm, *arrays).scores)


@pytest.mark.parametrize("value", [1e154, -1e308])
@pytest.mark.parametrize("row", [0, 1])
def test_a_value_that_would_overflow_is_rejected_with_its_column(arrays, value, row):
    X, Y = arrays
    X[row, 3] = value
    with pytest.raises(benchmlml.InputError, match=r"column 4 .* maximum magnitude of 1e\+150"):
        run(Spy, X, Y)


def test_rows_in_no_part_of_a_split_are_not_read(arrays):
    split = replace(Split.from_test_indices(60, TEST_ROWS), train_indices=np.array([1, 2, 3, 4]))
    run(Spy, *arrays, split=split, scale="none")
    assert_array_equal(Spy.fits[0][0], arrays[0][1:5])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset a process's peak")
def test_peak_memory_is_that_of_the_task_alone(arrays):
    class Allocating(Spy):
        def fit(self, X, Y):
            np.ones(self.sign * 2**17)
            return super().fit(X, Y)

    large, small = (run(Allocating(megabytes), *arrays).peak_memory_mb for megabytes in (200, 1))
    assert 190 < large < 230
    assert small < 20


def test_annotations_that_only_a_type_checker_can_resolve_are_not_evaluated(arrays):
    class Annotated(Spy):
        def fit(self, X: Unimported, Y: Unimported, label_mask: Unimported = None):  # noqa: F821
            return super().fit(X, Y)

    assert run(Annotated, *arrays).scores.shape == (12, 3)
