import dataclasses
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from benchmlml import Dataset, InputError
from benchmlml.data.statistics import describe_dataset

X = np.array([[1.0, 0, 2], [0, np.nan, 0], [3, 4, 5], [0, 0, 0]])
Y = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(
    "features",
    [
        X.tolist(),
        np.asfortranarray(X),
        X.astype("f4"),
        sparse.coo_matrix(X),
        pd.DataFrame(X).astype("Float64"),
    ],
)
@pytest.mark.parametrize("labels", [Y.astype(bool), 2.0 * Y - 1, sparse.csc_array(Y), pd.DataFrame(Y)])
def test_every_container_gives_the_same_dataset(features, labels):
    data = Dataset(features, labels)
    assert (data.X.dtype, data.Y.dtype, data.checksum) == (np.float64, np.int32, Dataset(X, Y).checksum)
    assert data.X.indices.dtype == np.int32 if sparse.issparse(data.X) else data.X.flags.c_contiguous


def test_a_list_of_views_is_joined():
    data = Dataset([X[:, :1], sparse.csr_array(X[:, 1:])], pd.DataFrame(Y, columns=list("abc")))
    assert (data.views, data.label_names) == ((1, 2), ("a", "b", "c"))
    assert_array_equal(data.X.toarray(), X)


def test_the_checksum_sees_values_positions_labels_and_views_but_not_names():
    others = [Dataset(2 * X, Y), Dataset(X[::-1], Y), Dataset(X, 1 - Y), Dataset(X, Y, views=(1, 2))]
    assert len({data.checksum for data in [Dataset(X, Y), *others]}) == 5
    assert Dataset(np.where(X == 0, -0.0, X), Y, "other").checksum == Dataset(X, Y).checksum


def test_the_callers_arrays_are_neither_changed_nor_shared():
    repeated = sparse.csr_array((np.array([200, 100, 0], "u1"), [1, 1, 0], [0, 3, 3, 3, 3]), shape=(4, 2))
    assert Dataset(repeated, Y).X.toarray()[0].tolist() == [0, 300]
    assert repeated.data.tolist() == [200, 100, 0]
    features, labels = X.copy(), Y.astype(np.int32)
    data = Dataset(features, labels)
    features[0, 0] = labels[0, 0] = 0
    assert (data.X[0, 0], data.Y[0, 0]) == (1, 1)


def test_dataclasses_replace_discards_a_schema_that_no_longer_fits():
    data = Dataset(pd.DataFrame(X, columns=list("abc")), Y)
    assert dataclasses.replace(data, name="other").schema == data.schema
    assert dataclasses.replace(data, views=(1, 2)).view_count == 2


def test_a_dataset_is_frozen_and_pickles():
    data = Dataset(X, Y, "mine", given_splits=[[3, 1]])
    with pytest.raises(dataclasses.FrozenInstanceError):
        data.name = "other"
    assert pickle.loads(pickle.dumps(data)).given_splits[0].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("features", "labels", "options", "message"),
    [
        (X[:3], Y, {}, "3 rows, but the labels have 4"),
        (X[:, 0], Y, {}, r"shape \(4,\)"),
        (X + 1j, Y, {}, "real numbers"),
        (np.where(X == 4, np.inf, X), Y, {}, "Row 3, column 2 of X is infinite"),
        (pd.DataFrame({"city": list("abcd")}), Y, {}, "column 'city'"),
        (pd.DataFrame(X), pd.DataFrame(Y)[::-1], {}, "different orders"),
        (X, 2 * Y, {}, "'label_1' is 2 in row 1"),
        (X, Y - np.eye(4, 3)[::-1], {}, "mix -1, 0 and 1"),
        (X, Y, {"views": (2, 2)}, "add up to 4 columns, but there are 3"),
        (X, Y, {"views": (1.5, 1.5)}, "positive column counts"),
        (X, Y, {"label_names": ["a", "b", "a"]}, "Two labels are named 'a'"),
        (X, Y, {"given_splits": [[4]]}, "row indices 0 to 3"),
    ],
)
def test_bad_input_is_rejected_with_its_cause(features, labels, options, message):
    with pytest.raises(InputError, match=message):
        Dataset(features, labels, **options)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_describe_gives_the_statistics_counted_by_hand(store):
    expected = {
        "rows": 4,
        "features": 3,
        "nonzero_share": 0.5,
        "missing_values": 1,
        "cardinality": 1,
        "density": 1 / 3,
        "distinct_label_sets": 3,
        "mean_imbalance": 2,
        "max_imbalance": 3,
        "rows_without_label": 1,
        "labels_without_positive": 1,
    }
    statistics = json.loads(json.dumps(describe_dataset(Dataset(store(X), Y)), allow_nan=False))
    assert {key: statistics[key] for key in expected} == expected
