import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmlml.evaluation.protocol import SCALES
from benchmlml.kit import dense
from tests.helpers.data import scale_split


def make_matrices(seed):
    random = np.random.default_rng(seed)
    X = random.normal(3, 5, (30, 7)) * (random.random((30, 7)) < [1, 1, 0.3, 0.3, 0.3, 0.3, 0.3])
    X[20:, 0] *= random.random(10) < 0.5
    X[2:][random.random((28, 7)) < 0.1] = np.nan
    return X[:20], X[20:]


def test_auto_scales_by_view_and_by_whether_a_feature_has_zeros():
    train = np.array([[0.5, 0, 10, 0.2, 7], [-1, -4, 30, 0.4, 7]])
    test = np.array([[3.0, 8, 0, 0.3, 9]])
    scaled_train, scaled_test = scale_split(train, test, (1, 4), "auto")
    assert_allclose(scaled_train, [[0.5, 0, 0, 0, 0], [-1, -1, 1, 1, 0]])
    assert_allclose(scaled_test, [[3, 2, -0.5, 0.5, 2]])


@pytest.mark.parametrize(("method", "scaler"), [("minmax", MinMaxScaler), ("zscore", StandardScaler)])
def test_methods_agree_with_scikit_learn(method, scaler):
    train, test = make_matrices(0)
    pipeline = make_pipeline(SimpleImputer(), scaler()).fit(train)
    for actual, part in zip(scale_split(*make_matrices(0), None, method), (train, test), strict=True):
        assert_allclose(actual, pipeline.transform(part), atol=1e-12)


@given(st.integers(0, 10**6), st.sampled_from(SCALES), st.booleans())
def test_sparse_storage_gives_the_dense_result(seed, method, has_missing):
    parts = [part if has_missing else np.nan_to_num(part, nan=1) for part in make_matrices(seed)]
    stored = [sparse.csr_array(part) for part in parts]
    for actual, expected in zip(
        scale_split(*stored, (2, 5), method), scale_split(*parts, (2, 5), method), strict=True
    ):
        assert_allclose(dense(actual), expected, atol=1e-12)
        assert method not in ("auto", "none") or sparse.issparse(actual)


@pytest.mark.parametrize("method", ["minmax", "zscore"])
def test_a_constant_column_with_missing_values_stays_constant_and_an_empty_one_is_zero(method):
    train = np.array([[0.1, np.nan]] * 3 + [[np.nan, np.nan]])
    assert_array_equal(scale_split(train, train, None, method)[0], 0)


@pytest.mark.parametrize("factor", [1e-3, 1e-4, 1e-9, 1e9])
def test_auto_gives_raw_features_the_same_values_in_any_unit(factor):
    raw = np.random.default_rng(0).random((20, 5)) * [200, 3, 1, 0.5, 0.01]
    expected = MinMaxScaler().fit_transform(raw)
    assert_allclose(scale_split(raw * factor, raw[:1] * factor, None, "auto")[0], expected, atol=1e-9)


def test_auto_leaves_normalised_rows_alone_although_their_values_are_small():
    rows = np.random.default_rng(0).random((10, 2000))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert_array_equal(scale_split(rows.copy(), rows[:1].copy(), None, "auto")[0], rows)
