import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import benchmlml
from benchmlml.kit import dense, split_views
from benchmlml_datasets import digits, generated

LOADERS = {
    "digits": digits.load_pixels,
    "digits-mv": digits.load_views,
    "causal": generated.generate_causal,
    "causal-sparse": generated.generate_causal_sparse,
    "shared-private": generated.generate_shared_private,
}
GENERATORS = [generated.generate_causal, generated.generate_causal_sparse, generated.generate_shared_private]


def compute_test_auc(X, Y):
    train = np.arange(len(Y)) % 5 != 0
    scores = Ridge(10).fit(X[train], Y[train]).predict(X[~train])
    return roc_auc_score(Y[~train], scores, average=None)


def test_digits_carry_the_segments_of_a_display():
    # The usual codes of a seven-segment decoder: bit 0 is segment a (top), bit 6 is g (middle).
    codes = np.array([0x3F, 0x06, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 0x07, 0x7F, 0x6F])
    expected = (codes[load_digits().target, None] >> np.arange(7)) & 1
    np.testing.assert_array_equal(digits.load_pixels().Y, expected)
    np.testing.assert_array_equal(digits.load_views().Y, expected)


def test_a_digit_s_views_do_not_depend_on_other_rows():
    full = digits.load_views()
    assert tuple(full.views) == (16, 32, 24)
    np.testing.assert_allclose(digits.load_views(rows=30).X, full.X[:30])


@pytest.mark.parametrize("name", LOADERS)
def test_defaults_are_learnable_but_not_trivial(name):
    data = LOADERS[name]()
    assert data.name == name
    assert 0.75 < compute_test_auc(data.X, data.Y).mean() < 0.995


@pytest.mark.parametrize("generate", GENERATORS)
def test_the_seed_decides_the_data(generate):
    first, again, other = generate(seed=3), generate(seed=3), generate(seed=4)
    np.testing.assert_array_equal(dense(first.X), dense(again.X))
    np.testing.assert_array_equal(first.Y, again.Y)
    assert (first.Y != other.Y).any()


def test_planted_graph_is_acyclic_and_its_causes_raise_their_effects():
    graph, Y = generated.planted_graph(15, seed=2), generated.generate_causal(rows=5000, labels=15, seed=2).Y
    assert graph.sum() >= 10
    assert not np.linalg.matrix_power(graph, 15).any()
    for cause, effect in np.argwhere(graph):
        assert Y[Y[:, cause] == 1, effect].mean() > Y[Y[:, cause] == 0, effect].mean() + 0.1


def test_a_private_label_is_best_learnt_from_its_own_view():
    data = generated.generate_shared_private(rows=4000)
    auc = np.array([compute_test_auc(view, data.Y) for view in split_views(data.X, data.views)])
    for name, by_view in zip(data.label_names, auc.T, strict=True):
        if name.startswith("shared"):
            assert by_view.min() > 0.75
        else:
            assert by_view.argmax() == int(name[-1])


@pytest.mark.parametrize("density", [0.002, 0.05, 0.3])
def test_density_is_the_fraction_of_non_zero_cells(density):
    X = generated.generate_causal_sparse(rows=2000, features=1500, density=density).X
    assert X.nnz / np.prod(X.shape) == pytest.approx(density, rel=0.05)


def test_only_wide_views_are_sparse():
    data = generated.generate_shared_private(rows=300, views=(20, 4096), labels=30)
    narrow, wide = split_views(data.X, data.views)
    assert narrow.nnz == 300 * 20
    assert wide.nnz / (300 * 4096) == pytest.approx(0.1, rel=0.05)


def test_sparse_data_is_never_held_dense():
    tracemalloc.start()
    data = generated.generate_causal_sparse(rows=10_000, features=50_000, labels=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sparse.issparse(data.X)
    assert peak < 10_000 * 50_000 / 10


@pytest.mark.parametrize("generate", [generated.generate_causal, generated.generate_causal_sparse])
def test_the_smallest_sizes_work(generate):
    data = generate(rows=3, features=1, labels=1)
    assert (data.X.shape, data.Y.shape) == ((3, 1), (3, 1))


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("digits", "rows", 2000),
        ("causal", "rows", 0),
        ("causal", "labels", "many"),
        ("causal", "seed", -1),
        ("causal-sparse", "features", 0),
        ("causal-sparse", "density", 0),
        ("shared-private", "views", (4, 0)),
        ("shared-private", "views", ()),
        ("shared-private", "density", 2),
    ],
)
def test_a_bad_option_is_named(name, option, value):
    with pytest.raises(benchmlml.InputError, match=option):
        LOADERS[name](**{option: value})


@pytest.mark.parametrize(
    "selection",
    [
        "causal[rows=10000000000]",
        "causal[rows=100000000,features=1000]",
        "causal[labels=1000000000]",
        "causal-sparse[features=1000000000000]",
        "causal-sparse[rows=50000000,labels=5000]",
        "shared-private[rows=10000000,views=(900,900)]",
    ],
)
def test_a_size_beyond_the_limits_is_rejected_before_any_work(selection):
    with pytest.raises(benchmlml.InputError, match=r"limit is 16 GB|(rows|labels|features).*must be"):
        benchmlml.load_dataset(selection)
