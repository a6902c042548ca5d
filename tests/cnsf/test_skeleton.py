from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmlml_cnsf.skeleton import Skeleton
from benchmlml_datasets.generated import generate_causal, planted_graph
from tests.cnsf.reference import learn_reference_skeleton
from tests.helpers.data import load_real_dataset, load_reference_input, load_reference_scores


def make_confounded_labels(rows, labels, seed):
    """Labels with hidden common causes, so that edges survive to every depth."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 2)) @ rng.normal(0, 1.5, (2, labels)) + rng.normal(size=(rows, labels))
    return (values > rng.normal(1, 1.5, labels)).astype(int)


@given(
    rows=st.sampled_from([1, 5, 63, 64, 65, 128, 700, 3000]),
    labels=st.integers(1, 8),
    seed=st.integers(0, 10_000),
    significance=st.sampled_from([0.001, 0.05, 0.4]),
    depth=st.integers(0, 5),
    test=st.sampled_from([("g2", "gsq"), ("chi2", "chisq")]),
)
def test_equals_causal_learn_on_random_labels(rows, labels, seed, significance, depth, test):
    Y = make_confounded_labels(rows, labels, seed)
    expected = learn_reference_skeleton(Y, significance, test[1], depth)
    np.testing.assert_array_equal(Skeleton(Y, significance, depth, test[0]).adjacent, expected)


@pytest.mark.parametrize(("test", "reference_test"), [("g2", "gsq"), ("chi2", "chisq")])
def test_equals_causal_learn_where_the_fifth_depth_still_removes_edges(test, reference_test):
    rng = np.random.default_rng(1)
    Y = (rng.normal(size=(2500, 1)) + rng.normal(size=(2500, 8)) > 0).astype(int)
    actual = Skeleton(Y, max_depth=5, test=test).adjacent
    assert actual.sum() < Skeleton(Y, max_depth=4, test=test).adjacent.sum()
    np.testing.assert_array_equal(actual, learn_reference_skeleton(Y, test=reference_test, max_depth=5))


@pytest.mark.parametrize("name", ["yeast", "medical"])
def test_equals_causal_learn_on_real_labels(name):
    Y = load_real_dataset(name).Y
    np.testing.assert_array_equal(Skeleton(Y).adjacent, learn_reference_skeleton(Y))


def test_equals_the_skeleton_of_the_authors_program():
    dag = load_reference_scores("cnsf-birds-dag")
    np.testing.assert_array_equal(Skeleton(load_reference_input("birds")[1]).adjacent, dag + dag.T > 0)


@pytest.mark.parametrize("seed", range(3))
def test_recovers_a_planted_graph(seed):
    planted = planted_graph(20, seed)
    Y = generate_causal(rows=20_000, features=1, labels=20, seed=seed).Y
    np.testing.assert_array_equal(Skeleton(Y, significance=0.001).adjacent, planted + planted.T > 0)


def test_constant_labels_have_no_edge_and_copies_have_one():
    label = np.arange(40) % 2
    Y = np.column_stack([label, np.ones(40), np.zeros(40), label])
    assert np.argwhere(Skeleton(Y).adjacent).tolist() == [[0, 3], [3, 0]]


def test_the_order_of_labels_does_not_matter():
    Y = make_confounded_labels(2000, 25, seed=0)
    order = np.random.default_rng(0).permutation(25)
    np.testing.assert_array_equal(Skeleton(Y[:, order]).adjacent, Skeleton(Y).adjacent[order][:, order])


def test_the_graph_is_approximate_exactly_when_a_depth_could_pass_the_bound():
    Y = make_confounded_labels(2000, 25, seed=0)
    degrees = Skeleton(Y, max_depth=0).adjacent.sum(axis=1)
    needed = sum(degree * comb(degree - 1, 1) for degree in degrees if degree)
    assert not Skeleton(Y, max_depth=1, max_tests=needed).approximate
    assert Skeleton(Y, max_depth=1, max_tests=needed - 1).approximate


def test_a_tight_bound_conditions_on_the_strongest_neighbour():
    rng = np.random.default_rng(0)
    hub = rng.random((5000, 1)) < 0.4
    Y = np.hstack([hub ^ (rng.random((5000, 30)) < 0.2), hub])
    bounded = Skeleton(Y, significance=1e-6, max_tests=1)
    assert bounded.approximate
    assert bounded.adjacent[-1, :-1].all()
    assert not bounded.adjacent[:-1, :-1].any()


@pytest.mark.parametrize("name", ["enron", "science", "tmc2007-500"])
def test_the_hardest_catalogue_sets_with_few_labels_stay_exact(name):
    assert not Skeleton(load_real_dataset(name).Y).approximate
