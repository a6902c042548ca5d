import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmlml.kit import dense
from benchmlml.kit.scaling import (
    append_ones,
    check_magnitude,
    column_moments,
    column_range,
    min_max,
    unit_rows,
)

pytestmark = pytest.mark.parametrize("convert", [np.array, sparse.csr_array])


def make_half_zero_matrix(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(30, 6)) * (rng.random((30, 6)) < 0.5)


def test_rows_get_unit_length_and_a_zero_row_becomes_constant(convert):
    rows = [[3.0, 0, 4, 0], [0, 0, 0, 0], [0, -2, 0, 0]]
    X = convert(rows)
    scaled = unit_rows(X)
    assert type(scaled) is type(X)
    assert_array_equal(dense(scaled), [[0.6, 0, 0.8, 0], [0.5] * 4, [0, -1, 0, 0]])
    assert_array_equal(dense(X), rows)


def test_the_range_counts_zeros_that_are_not_stored(convert):
    low, high = column_range(convert([[2.0, -1, 0, 5], [0, 0, 0, 7]]))
    assert (low.tolist(), high.tolist()) == ([0, -1, 0, 5], [2, 0, 0, 7])


def test_moments_agree_with_scikit_learn_even_far_from_zero(convert):
    X = make_half_zero_matrix(0)
    X[:, 0] += 1e9
    mean, deviation = column_moments(convert(X))
    peer = StandardScaler().fit(X)
    assert_allclose(mean, peer.mean_)
    assert_allclose(deviation, peer.scale_)


def test_a_constant_column_has_its_exact_value_and_deviation_one(convert):
    mean, deviation = column_moments(convert(np.tile([0.1, 0.0], (7, 1))))
    assert (mean.tolist(), deviation.tolist()) == ([0.1, 0], [1, 1])


@pytest.mark.parametrize("signs", [np.abs, np.array])
def test_min_max_agrees_with_scikit_learn(convert, signs):
    train, new = signs(make_half_zero_matrix(1)), 2 * make_half_zero_matrix(2)
    train[:, 0] = 0.5
    train[:, 1] += 9
    scaled = min_max(convert(new), *column_range(convert(train)))
    assert_allclose(dense(scaled), MinMaxScaler(clip=True).fit(train).transform(new), atol=1e-15)
    assert sparse.issparse(scaled) == (convert is sparse.csr_array and signs is np.abs)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e154, 4e307])
def test_scaling_does_not_depend_on_the_magnitude(convert, scale):
    X = np.array([[3.0, -4, 0], [0, 0, 0], [-4, 2, 4], [1, 2, 2]])
    scaled = convert(scale * X)
    assert_allclose(dense(unit_rows(scaled)), [[0.6, -0.8, 0], [3**-0.5] * 3, X[2] / 6, X[3] / 3])
    assert_allclose(np.array(column_moments(scaled)) / scale, [X.mean(axis=0), X.std(axis=0)], atol=1e-15)
    assert_allclose(
        dense(min_max(scaled, *column_range(scaled))), MinMaxScaler().fit_transform(X), atol=1e-15
    )


def test_a_value_that_is_too_large_is_reported_with_its_column(convert):
    check_magnitude(convert([[0, 1e139]]))
    with pytest.raises(ValueError, match=r"Column 1 of X .* 1e\+154"):
        check_magnitude(convert([[5, 0, 0], [0, -1e154, 0]]))


def test_ones_are_appended_to_empty_rows_too(convert):
    assert dense(append_ones(convert([[0.0, 0], [2, 0], [0, 0]]))).tolist() == [
        [0, 0, 1],
        [2, 0, 1],
        [0, 0, 1],
    ]
