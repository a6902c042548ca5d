import itertools

import baycomp
import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from scipy import stats

from benchmlml import compare
from benchmlml.analysis.paired import compute_corrected_t_test, compute_wilcoxon_p_value


@pytest.mark.parametrize("n", [2, 7, 14, 51, 120])
def test_wilcoxon_without_ties_is_scipys_exact_test(n):
    differences = np.random.default_rng(n).normal(0.8, 3, n)
    expected = stats.wilcoxon(differences, method="exact").pvalue
    assert compute_wilcoxon_p_value(differences) == pytest.approx(expected)


@pytest.mark.parametrize("n", [2, 7, 9, 16])
def test_wilcoxon_with_ties_equals_the_enumeration_of_all_signs(n):
    differences = np.random.default_rng(n).normal(0.8, 3, n).round()
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(np.abs(nonzero))
    sums = np.array(list(itertools.product((-1, 1), repeat=len(ranks)))) @ ranks
    expected = np.mean(np.abs(sums) >= abs(np.sign(nonzero) @ ranks))
    assert compute_wilcoxon_p_value(differences) == pytest.approx(expected)


@pytest.mark.parametrize(("wins", "losses", "ties"), [(4, 0, 10), (5, 0, 300), (38, 22, 0), (170, 130, 5)])
def test_wilcoxon_on_equal_magnitudes_is_the_sign_test(wins, losses, ties):
    differences = np.repeat([0.1, -0.1, 0], [wins, losses, ties])
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert compute_wilcoxon_p_value(differences) == pytest.approx(expected, rel=0.01)


def test_differences_that_are_equal_on_paper_tie():
    a, b = np.array([0.768, 0.966, 0.3, 0.5, 0.9, 0.41]), np.array([0.763, 0.971, 0.295, 0.49, 0.91, 0.4])
    [pair] = compare(pd.DataFrame({"a": a, "b": b})).pairs()
    assert pair.p_value == pytest.approx(stats.wilcoxon([5, -5, 5, 10, -10, 10]).pvalue)


@pytest.mark.parametrize("seed", range(3))
def test_wilcoxon_holm_is_scikit_posthocs(seed):
    scores = np.random.default_rng(seed).normal(np.linspace(0, 2, 5), 1, (15, 5))
    table = pd.DataFrame(scores, columns=list("abcde"))
    expected = scikit_posthocs.posthoc_wilcoxon(table.melt(), "value", "variable", p_adjust="holm")
    pairs = compare(table).pairs()
    assert len(pairs) == 10
    for pair in pairs:
        assert pair.holm_p_value == pytest.approx(expected.loc[pair.first, pair.second])
        wins = (table[pair.first] > table[pair.second]).sum()
        assert (pair.wins, pair.ties, pair.losses) == (wins, 0, 15 - wins)


@pytest.mark.parametrize(("seed", "rope"), [(0, 0.01), (1, 0.01), (2, 0.005), (3, 0)])
def test_bayesian_signed_rank_is_baycomps(seed, rope):
    a, b = np.random.default_rng(seed).normal([[0.704], [0.7]], 0.015, (2, 12))
    expected = baycomp.SignedRankTest.probs(a, b, rope=rope, nsamples=10_000, random_state=0)
    actual = compare(pd.DataFrame({"a": a, "b": b})).bayesian("a", "b", rope)
    assert actual == pytest.approx(expected if rope else (expected[0], 0, expected[1]), abs=0.02)


def test_interval_is_that_of_baycomps_correlated_t_test():
    differences = np.random.default_rng(0).normal(0.01, 0.02, 10)
    posterior = baycomp.CorrelatedTTest(np.zeros(10), differences, runs=2)
    expected = stats.t.ppf(0.975, posterior.df) * np.sqrt(posterior.var)
    result = compute_corrected_t_test(differences, size_ratio=1 / 4)
    assert result.margin == pytest.approx(expected)
    assert result.p_value == pytest.approx(2 * min(posterior.probs()))
    assert compute_corrected_t_test(differences[:1], 1 / 4) == (differences[0], None, None)


def test_equal_differences_are_not_infinitely_significant():
    assert compute_corrected_t_test(np.full(3, 0.1), 0.5).p_value == pytest.approx(0.25)
    assert compute_corrected_t_test(np.zeros(3), 0.5).p_value == 1
