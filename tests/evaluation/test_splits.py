import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import benchmlml
from benchmlml.evaluation.duplicates import find_duplicates
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.splitters import make_inner_splits, make_outer_splits

FOLD_METHODS = ["stratified", "random", "modulo"]


def make_dataset(row_count=100, label_count=3, seed=0, **options):
    random = np.random.default_rng(seed)
    return benchmlml.Dataset(
        random.random((row_count, 6)), random.random((row_count, label_count)) < 0.4, **options
    )


def make_splits(data, method, repeat=0, **options):
    return make_outer_splits(data, Protocol(split=method, **options), repeat)


def list_test_rows(splits):
    return [split.test_indices.tolist() for split in splits]


@given(st.sampled_from(FOLD_METHODS), st.integers(5, 40), st.integers(1, 6), st.integers(0, 99))
def test_folds_are_a_repeatable_partition_with_no_empty_part(method, row_count, label_count, seed):
    data = make_dataset(row_count, label_count, seed)
    folds = list_test_rows(make_splits(data, method, seed=seed))
    assert sorted(np.concatenate(folds)) == list(range(row_count))
    assert min(map(len, folds)) > 0
    assert folds == list_test_rows(make_splits(data, method, seed=seed))


def test_modulo_tests_row_i_in_fold_i_mod_k():
    assert list_test_rows(make_splits(make_dataset(7), "modulo", folds=3)) == [[0, 3, 6], [1, 4], [2, 5]]


@pytest.mark.parametrize("label_count", [1, 3])
@pytest.mark.parametrize("groups", [None, np.arange(100) % 50])
def test_stratification_spreads_a_rare_label_evenly(label_count, groups):
    data = make_dataset(100, label_count, groups=groups)
    data.Y[:, 0] = np.arange(100) < 5
    folds = list_test_rows(make_splits(data, "stratified"))
    assert [data.Y[fold, 0].sum() for fold in folds] == [1] * 5
    assert 16 <= min(map(len, folds)) <= max(map(len, folds)) <= 24


@pytest.mark.parametrize("method", ["stratified", "random", "holdout"])
def test_each_repeat_has_other_splits(method):
    first, second = (list_test_rows(make_splits(make_dataset(), method, repeat)) for repeat in (0, 1))
    assert first != second


def test_given_uses_the_datasets_own_parts_or_says_that_there_are_none():
    assert list_test_rows(make_splits(make_dataset(4, given_splits=[[1, 3]]), "given")) == [[1, 3]]
    with pytest.raises(benchmlml.InputError, match="no train/test parts"):
        make_splits(make_dataset(4), "given")
    with pytest.raises(benchmlml.InputError, match="4 rows, too few for 5 folds"):
        make_splits(make_dataset(4), "stratified")
    with pytest.raises(benchmlml.InputError, match="rows in two parts"):
        make_splits(make_dataset(4, given_splits=[[1, 3]], groups=[0, 0, 1, 2]), "given")


@pytest.mark.parametrize("copy_count", [0, 200])
def test_holdout_has_the_published_part_sizes(copy_count):
    data = make_dataset(4999)
    data.X[:copy_count] = data.X[1000 : 1000 + copy_count]
    (split,) = make_splits(data, "holdout")
    parts = [split.train_indices, split.validation_indices, split.test_indices]
    assert list(map(len, parts)) == [3500, 750, 749]
    assert sorted(np.concatenate(parts)) == list(range(4999))


@given(st.sampled_from([*FOLD_METHODS, "holdout", "time"]), st.integers(0, 99))
def test_no_group_spans_an_outer_or_inner_split(method, seed):
    random = np.random.default_rng(seed)
    groups = random.integers(60, size=150)
    data = make_dataset(150, groups=groups, timestamps=groups + random.random(150) * 3)
    for outer in make_splits(data, method, seed=seed, folds=3):
        training = data.take_rows(outer.train_indices)
        inner_splits = make_inner_splits(training, Protocol(split=method), seed)
        for rows, split in [(data, outer), *((training, inner) for inner in inner_splits)]:
            parts = [
                set(rows.groups[part])
                for part in (split.train_indices, split.validation_indices, split.test_indices)
            ]
            assert sum(map(len, parts)) == len(set.union(*parts))


@given(st.integers(6, 200), st.integers(0, 99))
def test_every_test_row_is_later_than_all_its_training_rows(time_count, seed):
    times = np.random.default_rng(seed).permutation(np.minimum(np.arange(200) - 50, time_count).clip(0))
    splits = make_splits(make_dataset(200, timestamps=times), "time")
    assert len(splits) == 5
    for split in splits:
        assert_array_equal(split.train_indices, np.flatnonzero(times < times[split.test_indices].min()))
    assert times[splits[-1].test_indices].max() == times.max()


def test_time_needs_timestamps():
    with pytest.raises(benchmlml.InputError, match="timestamps=date"):
        make_splits(make_dataset(), "time")


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copies_stay_in_one_fold_of_the_default_split_only(container):
    original = make_dataset(40)
    data = benchmlml.Dataset(
        container(np.tile(original.X * (original.X > 0.3), (3, 1))), np.tile(original.Y, (3, 1))
    )
    assert find_duplicates(data).copy_count == 80
    for method, is_joined in [("stratified", True), ("holdout", True), ("random", False)]:
        split = make_splits(data, method)[0]
        assert set(split.train_indices % 40).isdisjoint(split.test_indices % 40) == is_joined


def test_discrete_rows_are_repeats_and_text_rows_are_copies():
    Y = np.eye(2)[np.arange(60) % 2]
    for levels in ([0, 1, 2], [0.5, 1.5, 2.5]):
        duplicates = find_duplicates(benchmlml.Dataset(np.tile(levels, 20)[:, None], Y))
        assert (duplicates.copy_count, duplicates.repeat_count) == (0, 57)
    frame = pd.DataFrame(
        {"text": [f"ticket number {index // 2} is open" for index in range(60)], "tags": ["a", "b"] * 30}
    )
    assert find_duplicates(benchmlml.load_dataset(frame, labels="tags", text="text")).copy_count == 30


@given(st.integers(0, 99), st.sampled_from([0.1, 0.29, 0.5]))
def test_masks_hide_exact_counts_and_no_label_outside_training(seed, rate):
    data = make_dataset(100, seed=seed, views=(2, 2, 2), missing_views=rate, missing_labels=rate)
    (split,) = make_splits(data, "holdout", seed=seed)
    assert (~split.view_mask).sum(axis=0).tolist() == [round(100 * rate)] * 3
    assert split.view_mask.any(axis=1).all()
    assert np.delete(split.label_mask, split.train_indices, axis=0).all()
    Y, is_hidden = data.Y[split.train_indices], ~split.label_mask[split.train_indices]
    for value in (0, 1):
        assert_array_equal((is_hidden & (value == Y)).sum(0), (value == Y).sum(0) * round(100 * rate) // 100)
    assert not np.array_equal(split.view_mask, make_splits(data, "holdout", 1, seed=seed)[0].view_mask)


@pytest.mark.parametrize(("views", "rate"), [((3, 3), 0.6), ((6,), 0.1)])
def test_a_rate_that_would_leave_a_row_without_views_is_rejected(views, rate):
    with pytest.raises(benchmlml.InputError, match="every row must keep a view"):
        make_splits(make_dataset(views=views, missing_views=rate), "holdout")
