import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.stats import rankdata
from sklearn.metrics import f1_score

from benchmlml.modeling.output_validation import round_scores
from benchmlml.modeling.threshold_rules import fit_threshold_rule, make_fixed_rule


@given(st.integers(0, 999), st.sampled_from([1, 1e-60, 1e60]))
def test_rounding_keeps_every_order_and_tie_in_rows_and_columns(seed, magnitude):
    random = np.random.default_rng(seed)
    scores = (random.integers(30, size=(9, 7)) / 7 + random.integers(3, size=(9, 7)) * 1e-12) * magnitude
    for axis in (0, 1):
        assert_array_equal(rankdata(round_scores(scores), axis=axis), rankdata(scores, axis=axis))


def test_ordinary_scores_become_float32():
    scores = np.random.default_rng(0).normal(size=(50, 8))
    assert_array_equal(round_scores(scores), scores.astype(np.float32))


@given(st.integers(0, 999))
def test_fitted_thresholds_reach_the_best_f1_of_an_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    Y = np.vstack([np.ones((5, 2)), random.random((15, 2)) < 0.3])
    scores = random.integers(4, size=Y.shape) + Y + np.array([0, 2])

    def find_best_f1(y, values):
        return max(2 * (y * (values > cut)).sum() / (y.sum() + (values > cut).sum()) for cut in range(-1, 8))

    predictions = fit_threshold_rule("global", scores, Y, None).apply(scores, None)
    assert f1_score(Y, predictions, average="micro") == pytest.approx(find_best_f1(Y, scores))
    predictions = fit_threshold_rule("per-label", scores, Y, None).apply(scores, None)
    assert f1_score(Y, predictions, average=None) == pytest.approx(
        [find_best_f1(Y[:, j], scores[:, j]) for j in (0, 1)]
    )


def test_thresholds_ignore_hidden_labels_and_at_least_one_adds_the_best_label():
    scores, Y = np.array([[0.9, 0.8], [0.7, 0.1], [0.8, 0.8]]), np.array([[1, 0], [1, 0], [0, 0]])
    rule = fit_threshold_rule("at-least-one", scores, Y, scores != 0.8)
    assert rule.thresholds == pytest.approx([0.4, 0.4])
    assert rule.apply(np.array([[0.1, 0.2], [0.5, 0.6]]), None).tolist() == [[False, True], [True, True]]


def test_top_k_predicts_exactly_k_labels():
    scores = np.array([[0.1, 0.5, 0.3], [-1, -3, -2]])
    assert make_fixed_rule("top-2").apply(scores, None).tolist() == [[0, 1, 1], [1, 0, 1]]
    assert make_fixed_rule("top-9").apply(scores, None).all()
