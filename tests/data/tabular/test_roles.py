"""The rule that assigns a role to each column."""

import re
import shlex
import uuid

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from benchmlml import InputError, load_dataset
from tests.helpers.tables import load_as_csv, make_noise_frame, make_ticket_frame

IDENTIFIERS = {
    "counter": lambda n, generator: np.arange(n),
    "offset counter": lambda n, generator: np.arange(n) + 20240001,
    "descending counter": lambda n, generator: np.arange(n)[::-1],
    "counter with gaps": lambda n, generator: np.cumsum(generator.integers(1, 40, n)),
    "shuffled counter": lambda n, generator: generator.permutation(n) + 1,
    "shuffled counter with gaps": lambda n, generator: generator.permutation(n + n // 2)[:n],
    "shuffled multiples": lambda n, generator: 10 * generator.permutation(n),
    "restarting counter": lambda n, generator: np.arange(n) % (2 * n // 3),
    "counter of floats": lambda n, generator: np.arange(n, dtype=float),
    "counter with a missing cell": lambda n, generator: np.where(np.arange(n) == 5, np.nan, np.arange(n)),
    "codes": lambda n, generator: [f"S-{number:04}" for number in generator.permutation(n)],
    "captions": lambda n, generator: [f"Sample number {number}" for number in range(n)],
    "file names": lambda n, generator: [f"my {'cats' if i < 9 else 'dogs'}/img {i}.jpg" for i in range(n)],
    "uuids": lambda n, generator: [str(uuid.UUID(bytes=generator.bytes(16))) for _ in range(n)],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("identifier", IDENTIFIERS)
def test_adding_an_identifier_column_changes_no_result(identifier, seed, tmp_path):
    generator = np.random.default_rng(seed)
    frame = (make_ticket_frame if seed == 2 else make_noise_frame)(int(generator.integers(60, 200)), seed)
    expected = load_as_csv(frame, tmp_path)
    position = int(generator.integers(0, frame.shape[1] + 1))
    frame.insert(position, "extra", IDENTIFIERS[identifier](len(frame), generator))
    actual = load_as_csv(frame, tmp_path)
    # Splits and cache keys depend on a dataset only through its checksum.
    assert (actual.checksum, actual.label_names) == (expected.checksum, expected.label_names)
    assert set(actual.left_out) == {*expected.left_out, "extra"}
    assert any("'extra'" in note for note in actual.notes)


@pytest.mark.parametrize("row_count", [12, 60, 2000])
def test_integer_measurements_are_features(row_count):
    generator = np.random.default_rng(row_count)
    frame = make_noise_frame(row_count).assign(
        age=generator.integers(18, 90, row_count),
        population=generator.integers(0, 10**7, row_count),
        hour=np.arange(row_count) % (24 if row_count > 12 else 4),
        year=np.sort(generator.integers(2015, 2024, row_count)),
        id=generator.poisson(0.2, row_count),  # The count of the word "id".
    )
    assert load_dataset(frame).left_out == ()


def test_keep_makes_a_counter_a_feature():
    data = load_dataset(make_noise_frame().assign(step=np.arange(60)), keep="step")
    assert_array_equal(data.X[:, 2], np.arange(60))


@pytest.mark.parametrize(
    ("name", "make_value"),
    [
        ("patient_id", lambda group: 1000 + 37 * group),
        ("customerId", lambda group: f"c{group}"),
        ("user_id", lambda group: "guest" if group < 15 else f"u{group}"),
        ("Subject", lambda group: group),
        ("mrn", lambda group: f"P{7 * group:04}"),
        ("case", lambda group: (group * 7919) % 1009),
    ],
)
def test_repeated_identifier_needs_an_option(name, make_value):
    groups = np.arange(60) // 3
    frame = make_noise_frame().assign(**{name: [make_value(group) for group in groups]})
    with pytest.raises(InputError, match=f"groups={name}.*keep={name}.*drop={name}"):
        load_dataset(frame)
    grouped = load_dataset(frame, groups=name)
    assert_array_equal(pd.factorize(grouped.groups)[0], pd.factorize(frame[name])[0])
    assert (grouped.X.shape[1], load_dataset(frame, drop=name).X.shape[1]) == (2, 2)
    assert load_dataset(frame, keep=name).X.shape[1] > 2


def test_groups_ignore_spelling_and_do_not_join_missing_values():
    frame = make_noise_frame(6).assign(site=["Oslo", "oslo ", "Bergen", None, None, "Bergen"])
    groups = load_dataset(frame, groups="site").groups
    assert pd.factorize(groups)[0].tolist() == [0, 0, 1, 2, 3, 1]


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("split", "train", "test"),
        ("usage", "Training set", "TEST"),
        ("part", "train", "dev"),
        ("is_test", 0, 1),
        ("is_train", True, False),
        ("in_test_set", "no", "yes"),
    ],
)
def test_split_column_becomes_the_given_split(name, train, test, tmp_path):
    frame = make_noise_frame(12).assign(**{name: [train, train, test] * 4})
    data = load_as_csv(frame, tmp_path)
    assert (data.X.shape[1], [split.tolist() for split in data.given_splits]) == (2, [[2, 5, 8, 11]])


def test_split_column_may_have_validation_rows():
    (split,) = load_dataset(make_noise_frame(6).assign(set=["train", "val", "test"] * 2)).explicit_splits
    indices = (split.train_indices, split.validation_indices, split.test_indices)
    assert [part.tolist() for part in indices] == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize(("name", "options"), [("kfold", {}), ("site", {"split": "site"})])
def test_fold_column_gives_one_split_per_value(name, options):
    data = load_dataset(make_noise_frame(6).assign(**{name: [10, 2, 1] * 2}), **options)
    assert [split.tolist() for split in data.given_splits] == [[2, 5], [1, 4], [0, 3]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["train", "test", None], "no value in row 3"),
        (["train", "test", "tets"], "row 3 has 'tets'"),
        ([0, 1, 0], "must"),
    ],
)
def test_ambiguous_split_column_is_rejected(values, message):
    with pytest.raises(InputError, match=f"split column 'split'.*{message}"):
        load_dataset(make_noise_frame(12).assign(split=values * 4))


def test_train_among_vehicles_is_a_category():
    assert load_dataset(make_noise_frame(12).assign(vehicle=["train", "bus", "car"] * 4)).X.shape[1] == 5


@pytest.mark.parametrize(
    "values",
    [
        ["2024-03-01", "2023-12-31 23:00", "2024-02-29"],
        ["01/03/2024", "31/12/2023", "29/02/2024"],
        ["Mar 1, 2024", "Dec 31, 2023", "Feb 29, 2024"],
        ["2024-01-01T12:00+00:00", "2024-01-01T13:00+05:00", "2024-01-01T11:00Z"],
        [1709251200, 1704063600, 1709164800],
    ],
)
def test_timestamps_order_the_rows_and_are_not_features(values):
    data = load_dataset(make_noise_frame(3).assign(seen=values), timestamps="seen")
    assert (np.argsort(data.timestamps).tolist(), data.X.shape[1], data.table) == ([1, 2, 0], 2, None)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/02/2024", "02/01/2024"], "YYYY-MM-DD"),
        (["2024-01-02", None], "row 2"),
        (["2024-01-02", "soon"], "soon"),
    ],
)
def test_ambiguous_or_missing_timestamps_are_rejected(values, message):
    with pytest.raises(InputError, match=message):
        load_dataset(make_noise_frame(2).assign(seen=values), timestamps="seen")


def test_two_roles_for_one_column_are_rejected():
    with pytest.raises(InputError, match="'size' is in both"):
        load_dataset(make_noise_frame(), groups="size", text="size")


def make_tags(frame):
    return [";".join(np.array(["a", "b", "c"])[row == 1]) for row in frame.iloc[:, 2:5].to_numpy()]


@pytest.mark.parametrize("names", [["a", "b", "c"], ["p", "q", "r"]])
def test_binary_columns_of_the_tags_are_left_out(names):
    frame = make_noise_frame()
    frame = frame.set_axis(["size", "weight", *names], axis=1).assign(tags=make_tags(frame))
    data = load_dataset(frame)
    assert (data.left_out, data.X.shape[1]) == (tuple(names), 2)


@pytest.mark.parametrize(
    "make_copy", [make_tags, lambda frame: frame.iloc[:, 2:5].to_numpy().tolist()], ids=["tags", "vector"]
)
def test_another_form_of_the_label_columns_is_left_out(make_copy, tmp_path):
    frame = make_noise_frame()
    data = load_as_csv(frame.assign(summary=make_copy(frame)), tmp_path, labels="label_*")
    assert (data.left_out, data.X.shape[1], data.table) == (("summary",), 2, None)


def test_tag_column_with_more_tags_than_the_labels_is_left_out():
    frame = make_noise_frame()
    tags = [f"{cell};other{index % 9}" for index, cell in enumerate(make_tags(frame))]
    assert load_dataset(frame.assign(topics=tags), labels="label_*").left_out == ("topics",)


def test_text_whose_keywords_determine_the_labels_is_a_feature():
    frame = make_noise_frame()
    messages = [f"problem with {cell.replace(';', ' ')}" for cell in make_tags(frame)]
    assert load_dataset(frame.assign(message=messages), labels="label_*").left_out == ()


def test_copies_are_found_although_no_row_has_all_its_labels():
    frame = make_noise_frame()
    frame = frame.assign(topics=make_tags(frame), old_label_a=frame["label_a"])
    names = ["label_a", "label_b", "label_c"]
    frame[names] = frame[names].mask(np.arange(60)[:, None] % 3 == np.arange(3))
    assert load_dataset(frame, labels=names).left_out == ("topics", "old_label_a")


def test_other_feature_that_equals_a_label_is_reported():
    frame = make_noise_frame()
    data = load_dataset(
        frame.assign(smoker=frame["label_b"], calm=1 - 2 * frame["label_c"]), labels="label_*"
    )
    assert data.X.shape[1] == 4
    assert "'smoker' (label 'label_b'), 'calm' (label 'label_c')" in " ".join(data.notes)


def test_missing_label_cells_are_masked():
    frame = make_noise_frame().astype(float)
    frame.loc[[3, 7], "label_b"] = np.nan
    assert np.argwhere(~load_dataset(frame).label_mask).tolist() == [[3, 1], [7, 1]]


def test_empty_cells_among_ones_are_ambiguous():
    frame = make_noise_frame()
    with pytest.raises(InputError, match=r"'label_b' has no value in row .* could mean 0"):
        load_dataset(frame.assign(label_b=frame["label_b"].replace(0, np.nan)))


def test_imputation_is_stated():
    frame = make_noise_frame()
    frame.loc[4, "weight"] = np.nan
    assert "Missing values in 'weight' are imputed with the mean" in " ".join(load_dataset(frame).notes)


@pytest.mark.parametrize(
    "order",
    ["size weight flu cold", "flu cold size weight", "size weight flu cold id", "id flu cold size weight"],
)
def test_suggested_labels_option_selects_the_suggested_columns(order):
    frame = make_noise_frame().rename(columns={"label_a": "flu", "label_b": "cold"}).assign(id=np.arange(60))
    frame = frame[order.split()]
    with pytest.raises(InputError) as error:
        load_dataset(frame)
    hint = re.search(r"Likely: --labels[= ](\S+?)\.?(?: |$)", str(error.value))[1]
    assert load_dataset(frame, labels=shlex.split(hint)[0]).label_names == ("flu", "cold")
