import math

import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from scipy import stats

from benchmlml import InputError, compare
from benchmlml.analysis.ranks import compute_nemenyi_quantile, find_pareto_front
from tests.helpers.data import TESTS


def read_published_table(name):
    return pd.read_csv(TESTS / "published" / f"{name}.csv", index_col=0)


def make_random_table(datasets, algorithms, seed=0, decimals=15):
    noise = np.random.default_rng(seed).normal(0, 0.04, (datasets, algorithms))
    scores = (noise + np.linspace(0.6, 0.75, algorithms)).round(decimals)
    return pd.DataFrame(scores, columns=[f"a{j}" for j in range(algorithms)])


@pytest.mark.parametrize(("k", "n", "q", "difference"), [(9, 13, 3.102, 3.332), (8, 7, 3.031, 3.968)])
def test_critical_differences_of_both_papers(k, n, q, difference):
    assert compute_nemenyi_quantile(k, 0.05) == pytest.approx(q, abs=5e-4)
    assert compare(make_random_table(n, k)).critical_difference == pytest.approx(difference, abs=5e-4)


def test_demsars_table():
    c = compare(read_published_table("demsar-2006-auc"))
    assert c.ranks.tolist() == pytest.approx([3.1429, 2.0, 2.9286, 1.9286], abs=5e-5)
    assert c.friedman_f == pytest.approx(3.9867, abs=5e-5)
    assert (c.critical_value, c.critical_difference) == pytest.approx((2.85, 1.25), abs=5e-3)
    assert c.rejects


def test_demsars_table_as_he_ranks_it_from_unrounded_scores():
    table = read_published_table("demsar-2006-auc")
    table.loc["voting", "C4.5+cf"] += 1e-4
    c = compare(table)
    assert c.ranks.tolist() == pytest.approx([3.143, 2.0, 2.893, 1.964], abs=5e-4)
    assert c.friedman_f == pytest.approx(3.69, abs=5e-3)
    assert c.control_difference == pytest.approx(2.394 * math.sqrt(20 / 84), abs=5e-4)
    verdicts = {"C4.5+m+cf": "better", "C4.5+m": "not separated", "C4.5+cf": "not separated"}
    assert c.bonferroni_dunn("C4.5") == verdicts


@pytest.mark.parametrize("k", [2, 3, 17, 40, 200])
@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.1])
def test_quantile_is_scipys(k, alpha):
    tail = stats.studentized_range.sf(compute_nemenyi_quantile(k, alpha) * math.sqrt(2), k, np.inf)
    assert tail == pytest.approx(alpha, rel=1e-7)


@pytest.mark.parametrize(("n", "k"), [(20, 4), (13, 9), (30, 12)])
def test_friedman_is_scipys(n, k):
    table = make_random_table(n, k)
    chi2 = stats.friedmanchisquare(*table.T.to_numpy()).statistic
    f, distribution = (n - 1) * chi2 / (n * (k - 1) - chi2), stats.f(k - 1, (k - 1) * (n - 1))
    c = compare(table)
    assert (c.friedman_f, c.critical_value) == pytest.approx((f, distribution.ppf(0.95)))
    assert c.p_value == pytest.approx(distribution.sf(f))


@pytest.mark.parametrize("seed", range(4))
def test_ranks_and_groups_are_those_of_pandas_and_scikit_posthocs(seed):
    table = make_random_table(14, 7, seed, decimals=2)
    c = compare(table)
    assert c.ranks.to_dict() == pytest.approx(table.rank(axis=1, ascending=False).mean().to_dict())
    p = scikit_posthocs.posthoc_nemenyi_friedman(table)
    for first, second in ((a, b) for a in table for b in table if a < b):
        together = any({first, second} <= set(group) for group in c.groups)
        assert together == (p.loc[first, second] > 0.05)
    assert not any(set(a) < set(b) for a in c.groups for b in c.groups)


def test_accuracy_and_error_give_the_same_ranks():
    accuracy = make_random_table(12, 6, decimals=1)
    assert compare(accuracy).ranks.equals(compare(1 - accuracy, higher_is_better=False).ranks)


def test_rounding_noise_is_a_tie_but_a_tiny_real_gap_is_not():
    assert compare(pd.DataFrame({"a": [0.1 + 0.2], "b": [0.3], "c": [0.3 + 1e-11]})).average_ranks == {
        "c": 1,
        "a": 2.5,
        "b": 2.5,
    }


def test_two_algorithms():
    c = compare(pd.DataFrame({"a": [2] * 9 + [0], "b": [1] * 10}))
    # χ² = (9 − 1)² / 10 = 6.4, so F_F = 9 · 6.4 / 3.6.
    assert (c.friedman_f, c.critical_difference) == pytest.approx((16, 1.959964 / math.sqrt(10)))
    assert c.groups == []


def test_all_values_tied():
    c = compare(pd.DataFrame(0.5, index=range(8), columns=list("abc")))
    assert (c.friedman_f, c.p_value, c.rejects, c.groups) == (0, 1, False, [("a", "b", "c")])
    assert "All algorithms tie on every dataset." in c.notes
    assert [pair.holm_p_value for pair in c.pairs()] == [1, 1, 1]
    assert c.bayesian("a", "b").equivalent == 1


@pytest.mark.parametrize(("n", "rejects"), [(2, False), (5, False), (6, True)])
def test_full_agreement_is_infinite_but_counts_only_on_enough_datasets(n, rejects):
    c = compare(pd.DataFrame({"a": [2] * n, "b": [1] * n}))
    assert (c.friedman_f, c.p_value, c.rejects) == (math.inf, pytest.approx(2.0 ** (1 - n)), rejects)
    assert any("too few for Friedman" in note for note in c.notes) != rejects


@pytest.mark.parametrize(("n", "k", "noun"), [(1, 3, "dataset"), (4, 1, "algorithm")])
def test_one_row_or_column_is_a_plain_statement(n, k, noun):
    c = compare(make_random_table(n, k))
    assert (c.friedman_f, c.p_value, c.critical_value) == (None, None, None)
    assert c.notes == [f"No test is possible with one {noun}."]


def test_four_algorithms_on_three_datasets_get_a_note():
    assert any(
        "CD (2.71) is nearly the largest possible gap (3)" in n
        for n in compare(make_random_table(3, 4)).notes
    )


def test_an_empty_cell_leaves_its_dataset_out_and_says_so():
    table = read_published_table("demsar-2006-auc")
    table.loc["iris", "C4.5+m"] = np.nan
    with pytest.warns(UserWarning, match=r"'iris' is left out: it has no score for C4.5\+m"):
        assert compare(table).ranks.equals(compare(table.drop("iris")).ranks)


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_a_failure_ranks_last_and_is_the_greatest_loss(higher_is_better):
    table = pd.DataFrame({"a": ["timeout", "error"], "b": [0.1, "failed"], "c": [0.1, 0.9]})
    c = compare(table, higher_is_better)
    assert c.dataset_ranks.tolist() == [[3, 1.5, 1.5], [2.5, 2.5, 1]]
    assert [pair[:5] for pair in c.pairs("a")] == [("c", "a", 2, 0, 0), ("b", "a", 1, 1, 0)]
    assert c.bayesian("c", "a").better > 0.8


def test_text_cells_and_a_column_of_names_are_understood():
    c = compare(pd.read_csv(TESTS / "published" / "cdmm-2021-average-precision.csv"))
    assert (c.datasets[0], c.scores[0, 0]) == ("Emotions", 0.78)
    assert c.ranks["CDMM"] == pytest.approx((5 * 1 + 3 + 2) / 7)


def test_bad_arguments_are_rejected():
    with pytest.raises(InputError, match="Did you mean 'a1'"):
        compare(make_random_table(3, 2)).pairs("A1")
    with pytest.raises(InputError, match="alpha"):
        compare(make_random_table(3, 2), alpha=5)
    with pytest.raises(InputError, match="no scores"):
        compare(pd.DataFrame())


def test_pareto_front_keeps_equal_points_and_drops_those_beaten_on_one_criterion():
    costs, ranks = np.array([1.0, 1, 2, 3, 3]), np.array([3.0, 3, 3, 1, 2])
    assert find_pareto_front(costs, ranks).tolist() == [True, True, False, True, False]


def test_two_algorithms_get_the_exact_sign_test():
    c = compare(pd.DataFrame({"a": [2] * 10 + [0] * 3, "b": [1] * 13}))
    assert c.p_value == pytest.approx(stats.binomtest(10, 13).pvalue)
    assert c.friedman_f > c.critical_value
    assert not c.rejects


def test_post_hoc_tests_separate_nothing_unless_friedmans_test_rejects():
    c = compare(pd.DataFrame({"a": [2] * 4, "b": [1] * 4}))
    assert c.critical_difference < 1
    assert (c.groups, c.bonferroni_dunn("b")) == ([("a", "b")], {"a": "not separated"})


def test_a_liberal_f_approximation_is_replaced_by_the_exact_p_value():
    # Friedman's published tables give P(chi2 >= 6) = 0.069 for three algorithms on four datasets.
    c = compare(pd.DataFrame([[3, 2, 1], [3, 2, 1], [3, 1, 2], [3, 1, 2]], columns=list("abc")))
    assert c.friedman_f > c.critical_value
    assert (c.p_value, c.rejects) == (pytest.approx(0.069, abs=5e-4), False)


def test_long_frames_and_frames_with_several_metrics():
    wide = make_random_table(5, 3).set_axis(list("vwxyz")).rename_axis("dataset")
    long = wide.reset_index().melt("dataset", var_name="model", value_name="hamming_loss")
    assert compare(long).ranks.equals(compare(wide, higher_is_better=False).ranks)
    long = long.assign(micro_f1=long.hamming_loss).set_index(["model", "dataset"])
    assert compare(long, metric="micro_f1").ranks.equals(compare(wide).ranks)
    with pytest.raises(InputError, match="several metrics: hamming_loss, micro_f1"):
        compare(long)
