"""Masks, groups and timestamps of a Dataset, and files of published masks."""

import datetime

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from benchmlml import Dataset, InputError, load_dataset
from benchmlml.data.split import Split
from benchmlml.data.statistics import describe_dataset
from benchmlml.kit import dense
from tests.data.writers import make_cell

X = np.arange(1.0, 13).reshape(4, 3)
Y = np.array([[1, 0], [0, 1], [1, 1], [0, 0]])
VIEW_MASK = np.array([[1, 1], [1, 0], [0, 1], [1, 1]])
LABEL_MASK = np.array([[0, 1], [1, 1], [1, 0], [1, 1]])
IS_VALUE_OBSERVED = VIEW_MASK[:, [0, 1, 1]] == 1
every_storage = pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])


@pytest.mark.parametrize("labels", [Y, 2 * Y - 1])
def test_nan_labels_equal_a_mask_over_any_values(labels):
    from_nan = Dataset(X, np.where(LABEL_MASK, labels, np.nan))
    from_mask = Dataset(X, np.where(LABEL_MASK, labels, 0.37), label_mask=LABEL_MASK)
    assert (from_nan.Y.tolist(), from_nan.label_mask.tolist()) == (
        (Y * LABEL_MASK).tolist(),
        LABEL_MASK.tolist(),
    )
    assert from_nan.checksum == from_mask.checksum != Dataset(X, Y * LABEL_MASK).checksum


@every_storage
def test_hidden_views_are_erased_without_changing_the_input(convert):
    features = convert(np.where(IS_VALUE_OBSERVED, X, np.inf))
    data = Dataset(features, Y, views=(1, 2), view_mask=VIEW_MASK, copy=False)
    assert dense(data.X).tolist() == (X * IS_VALUE_OBSERVED).tolist()
    assert np.isinf(dense(features)).sum() == 3
    assert data.checksum == Dataset(X, Y, views=(1, 2), view_mask=VIEW_MASK).checksum
    assert data.checksum != Dataset(data.X, Y, views=(1, 2)).checksum


@every_storage
def test_a_view_is_missing_only_if_all_its_values_are_nan_and_another_view_is_not(convert):
    features = np.where(IS_VALUE_OBSERVED, X, np.nan)
    features[0, 1] = features[3] = np.nan
    data = Dataset(convert(features), Y, views=(1, 2))
    assert data.view_mask.tolist() == VIEW_MASK.tolist()
    assert data.checksum == data.replace_fields(view_mask=None).checksum
    assert Dataset(convert(features), Y).view_mask is None


def test_a_mask_that_hides_nothing_is_none():
    data = Dataset(X, Y, views=(1, 2), view_mask=np.ones((4, 2)), label_mask=np.ones((4, 2), bool))
    assert (data.view_mask, data.label_mask, data.checksum) == (
        None,
        None,
        Dataset(X, Y, views=(1, 2)).checksum,
    )


def test_a_label_mask_is_aligned_by_column_name():
    mask = pd.DataFrame(LABEL_MASK, columns=["a", "b"])[["b", "a"]]
    assert (
        Dataset(X, pd.DataFrame(Y, columns=["a", "b"]), label_mask=mask).label_mask.tolist()
        == LABEL_MASK.tolist()
    )


@pytest.mark.parametrize(
    "groups", [list("baba"), [9, 2, 9, 2], ["x", 1, "x", 1], pd.Series(list("baba"), dtype="category")]
)
def test_groups_become_codes(groups):
    assert Dataset(X, Y, groups=groups).groups.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    "timestamps",
    [
        [f"2024-01-0{day}" for day in range(1, 5)],
        [datetime.date(2024, 1, day) for day in range(1, 5)],
        pd.Series(pd.date_range("2024-01-01 01:00", periods=4, tz="Etc/GMT-1")),
        np.arange("2024-01-01", "2024-01-05", dtype="datetime64[D]"),
    ],
)
def test_dates_become_datetime64_in_utc(timestamps):
    expected = np.arange("2024-01-01", "2024-01-05", dtype="datetime64[D]")
    assert np.array_equal(Dataset(X, Y, timestamps=timestamps).timestamps, expected)


def test_the_checksum_covers_groups_and_timestamps_but_not_rates_or_splits():
    variants = [{}, {"groups": [0, 0, 1, 1]}, {"groups": [0, 1, 0, 1]}, {"timestamps": [0, 0, 1, 1]}]
    assert len({Dataset(X, Y, **options).checksum for options in variants}) == 4
    assert (
        Dataset(X, Y, missing_labels=0.5, explicit_splits=[Split([0], [1])]).checksum
        == Dataset(X, Y).checksum
    )


def test_rows_are_taken_with_their_masks_groups_and_timestamps():
    data = Dataset(
        X,
        Y,
        views=(1, 2),
        view_mask=VIEW_MASK,
        label_mask=LABEL_MASK,
        groups=list("abba"),
        timestamps=[4, 3, 2, 1],
    )
    statistics, rows = describe_dataset(data), data.take_rows(np.array([2]))
    assert [rows.view_mask.tolist(), rows.label_mask.tolist()] == [[[False, True]], [[True, False]]]
    assert (rows.groups.tolist(), rows.timestamps.tolist()) == ([1], [2])
    assert (statistics["unobserved_view_fraction"], statistics["groups"], statistics["time_range"]) == (
        0.25,
        2,
        "1 to 4",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view_mask": VIEW_MASK.T}, r"view_mask must have shape \(4, 2\)"),
        ({"view_mask": VIEW_MASK * [0, 1]}, "hides every view of row 2"),
        ({"label_mask": LABEL_MASK / 2}, "row 1, column 2 is 0.5"),
        ({"label_mask": 0 * LABEL_MASK}, "no value in any row"),
        ({"groups": [1, 2]}, "one value for each of 4 rows"),
        ({"groups": ["a", float("nan"), "b", "b"]}, "groups has no value in row 2"),
        ({"timestamps": [1, 2, np.nan, 4]}, "timestamps has no value in row 3"),
        ({"timestamps": ["01/02/2024"] * 4}, "row 1 has '01/02/2024'"),
        ({"explicit_splits": [Split([0, 1], [1, 2])]}, "Row index 1 occurs twice"),
        ({"explicit_splits": [Split([0], [4])]}, "from 0 to 3"),
    ],
)
def test_invalid_row_information_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        Dataset(X, Y, views=(1, 2), **options)


def write_mask_file(path, train_count, row_count=40, first_index=1):
    """Write two repeats. Return the permutation, view mask and label mask of the second."""
    rng = np.random.default_rng(0)
    repeats = []
    for _ in range(2):
        order, label_mask = rng.permutation(row_count), np.zeros((row_count, 2))
        label_mask[order[:train_count], rng.integers(2, size=train_count)] = 1
        repeats.append((order, np.eye(2)[rng.integers(2, size=row_count)], label_mask))
    orders, view_masks, label_masks = zip(*repeats, strict=True)
    cells = [
        make_cell(*view_masks),
        make_cell(*label_masks),
        make_cell(*(order + first_index for order in orders)),
    ]
    scipy.io.savemat(path, dict(zip(["folds_data", "folds_label", "folds_sample_index"], cells, strict=True)))
    return repeats[1]


@pytest.mark.parametrize(
    ("name", "labelled_count", "first_index", "boundaries"),
    [
        ("masks.mat", 28, 1, [28, 34]),
        ("masks.mat", 20, 0, [20, 30]),
        ("masks.mat", 40, 1, [28, 34]),
        ("d_MaskRatios_0.5_TraindataRatio_0.8.mat", 40, 1, [32, 36]),
    ],
)
def test_a_mask_file_gives_one_split_per_repeat(name, labelled_count, first_index, boundaries, tmp_path):
    order, view_mask, label_mask = write_mask_file(tmp_path / name, labelled_count, first_index=first_index)
    _, split = load_dataset(
        "shared-private[rows=40,views=(2,3),labels=2]", masks=tmp_path / name
    ).explicit_splits
    parts = [split.train_indices, split.validation_indices, split.test_indices]
    assert [part.tolist() for part in parts] == [sorted(part) for part in np.split(order, boundaries)]
    label_mask[order[boundaries[0] :]] = 1
    assert (split.view_mask.tolist(), split.label_mask.tolist()) == (view_mask.tolist(), label_mask.tolist())


def test_a_mask_file_must_fit_the_dataset(tmp_path, assert_load_fails):
    write_mask_file(path := tmp_path / "masks.mat", 28)
    assert_load_fails(Dataset(X, Y), "masks.mat: .*dataset's 4 row numbers", masks=path)
    assert_load_fails("causal[rows=40,labels=2]", r"folds_data must have shape \(40, 1\)", masks=path)
    scipy.io.savemat(path, {"X": X})
    assert_load_fails("causal", "has no folds_data", masks=path)
    assert_load_fails("causal", "masks=absent.mat is not a file", masks="absent.mat")
