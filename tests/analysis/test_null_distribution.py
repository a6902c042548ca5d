"""Under the null hypothesis, no verdict is wrong more often than its level allows."""

import itertools

import numpy as np
import pytest
from scipy import stats

from benchmlml import Comparison
from benchmlml.analysis.friedman import compute_permutation_p_value


def compute_verdicts(scores):
    """Return whether Friedman's, Nemenyi's, the Bonferroni-Dunn and the Wilcoxon-Holm test find anything."""
    names = [f"a{index}" for index in range(scores.shape[1])]
    comparison = Comparison(names, list(map(str, range(len(scores)))), scores)
    return (
        comparison.rejects,
        comparison.groups != [tuple(comparison.average_ranks)],
        set(comparison.bonferroni_dunn(names[0]).values()) != {"not separated"},
        min(pair.holm_p_value for pair in comparison.pairs()) < comparison.alpha,
    )


def simulate_error_rates(algorithm_count, dataset_count, tied, table_count):
    generator = np.random.default_rng([algorithm_count, dataset_count, tied])
    tables = generator.normal(size=(table_count, dataset_count, algorithm_count))
    return np.mean([compute_verdicts(table.round() if tied else table) for table in tables], axis=0)


@pytest.mark.parametrize("dataset_count", range(3, 21))
def test_the_exact_error_rate_of_two_algorithms(dataset_count):
    wins = np.arange(dataset_count + 1)
    tables = [np.eye(2)[(np.arange(dataset_count) < count).astype(int)] for count in wins]
    rates = stats.binom.pmf(wins, dataset_count, 0.5) @ np.array(list(map(compute_verdicts, tables)))
    assert rates.max() <= 0.05


@pytest.mark.parametrize("dataset_count", [3, 4, 5, 9])
def test_the_exact_error_rate_of_three_algorithms(dataset_count):
    orders = list(itertools.permutations([1.0, 2.0, 3.0]))
    rates = np.zeros(4)
    for rows in itertools.combinations_with_replacement(orders, dataset_count):
        probability = stats.multinomial.pmf(list(map(rows.count, orders)), dataset_count, [1 / 6] * 6)
        rates += probability * np.array(compute_verdicts(np.array(rows)))
    assert 0 < rates.max() <= 0.05


@pytest.mark.parametrize(("algorithm_count", "dataset_count"), [(2, 13), (3, 20), (4, 4), (6, 5), (10, 3)])
@pytest.mark.parametrize("tied", [False, True])
def test_the_simulated_error_rate(algorithm_count, dataset_count, tied):
    rates = simulate_error_rates(algorithm_count, dataset_count, tied, table_count=100)
    assert rates.max() <= stats.binom.ppf(0.999, 100, 0.05) / 100


@pytest.mark.parametrize(("algorithm_count", "dataset_count", "tolerance"), [(4, 4, 1e-12), (8, 2, 0.01)])
def test_the_permutation_p_value_equals_full_enumeration(algorithm_count, dataset_count, tolerance):
    scores = np.random.default_rng(1).normal(size=(dataset_count, algorithm_count))
    first, *others = ranks = stats.rankdata((scores + np.linspace(0, 2, algorithm_count)).round(), axis=1)
    sums = first[None]
    for row in others:
        sums = (sums[:, None] + list(itertools.permutations(row))).reshape(-1, algorithm_count)
    expected = np.mean((sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum())
    assert compute_permutation_p_value(ranks) == pytest.approx(expected, abs=tolerance)
