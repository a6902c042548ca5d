import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from benchmlml import Comparison, InputError
from benchmlml.analysis.ratings import compute_ratings


def make_comparison(scores, higher_is_better=True):
    scores = np.array(scores, dtype=float)
    algorithms = [f"a{index}" for index in range(scores.shape[1])]
    return Comparison(algorithms, [f"d{index}" for index in range(len(scores))], scores, higher_is_better)


def fit_reference_ratings(scores, prior_games):
    """Bradley-Terry as scikit-learn's unpenalised logistic regression, with one weighted row per result."""
    count = scores.shape[1]
    rows, weights = [], []
    for winner, loser in itertools.permutations(range(count), 2):
        wins = (
            np.sum(scores[:, winner] > scores[:, loser]) + np.sum(scores[:, winner] == scores[:, loser]) / 2
        )
        rows.append(np.eye(count)[winner] - np.eye(count)[loser])
        weights.append(wins + prior_games / (count - 1) / 2)
    X = np.array(rows)[:, 1:]
    model = LogisticRegression(alpha=0, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    model.fit(np.vstack([X, -X]), np.repeat([1, 0], len(X)), sample_weight=np.tile(weights, 2))
    strengths = np.append(0, model.coef_)
    return 1000 + 400 * (strengths - strengths.mean()) / math.log(10)


@pytest.fixture(scope="module")
def scores():
    return (np.random.default_rng(0).normal(size=(20, 7)) + np.linspace(2, 0, 7)).round(1)


def test_ratings_agree_with_logistic_regression(scores):
    elo = compute_ratings(make_comparison(scores)).elo
    assert_allclose(elo, fit_reference_ratings(scores, prior_games=0.1), atol=1e-4)
    assert_allclose(elo, fit_reference_ratings(scores, prior_games=0), atol=1)


def test_two_algorithms_match_the_closed_form():
    ratings = compute_ratings(make_comparison([[1, 0], [1, 0], [1, 0], [0, 1], [1, 1]]))
    assert ratings.elo[0] - ratings.elo[1] == pytest.approx(400 * math.log10(3.55 / 1.55))
    assert_allclose(ratings.win_rates, [[0.5, 0.7], [0.3, 0.5]])


@pytest.mark.parametrize("count", [2, 5, 60])
def test_ratings_are_finite_and_ordered_when_every_dataset_agrees(count):
    ratings = compute_ratings(make_comparison(np.tile(np.arange(count), (40, 1)), higher_is_better=False))
    assert np.isfinite([ratings.elo, ratings.lower, ratings.upper]).all()
    assert (np.diff(ratings.elo) < 0).all()
    assert ratings.elo.mean() == pytest.approx(1000)


def test_intervals_are_seeded(scores):
    first, second, reseeded = (compute_ratings(make_comparison(scores), seed=seed) for seed in (0, 0, 1))
    assert_array_equal(first.lower, second.lower)
    assert (first.lower != reseeded.lower).all()


def test_the_interval_of_two_algorithms_follows_the_binomial_distribution():
    ratings = compute_ratings(make_comparison([[1, 0]] * 60 + [[0, 1]] * 40))
    win_counts = binom.ppf([0.025, 0.975], 100, 0.6)
    expected = 1000 + 200 * np.log10(win_counts / (100 - win_counts))
    assert_allclose([ratings.lower[0], ratings.upper[0]], expected, atol=6)


def test_metrics_divide_a_game_and_a_failure_loses():
    ratings = compute_ratings(make_comparison([[1, 0], [np.nan, 0]]), make_comparison([[1, 0], [1, 0]]))
    assert ratings.win_rates[0, 1] == 0.75
    assert list(ratings.to_frame().index) == ["a0", "a1"]


def test_one_algorithm_on_one_dataset_has_the_mean_rating_and_no_interval():
    ratings = compute_ratings(make_comparison([[0.5]]))
    assert ratings.elo.tolist() == [1000]
    assert np.isnan(ratings.lower).all()


def test_comparisons_of_different_algorithms_are_rejected():
    with pytest.raises(InputError, match="same algorithms"):
        compute_ratings(make_comparison([[1, 0]]), make_comparison([[1, 0, 2]]))
