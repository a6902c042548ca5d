"""Draws the splits. They depend on the dataset, the protocol and the seed, never on an algorithm.

All draws use `RandomState`, whose stream is frozen, so that different numpy versions give equal splits.
"""

import math
from itertools import pairwise

import numpy as np
from scipy import sparse

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.errors import InputError
from benchmlml.evaluation.duplicates import find_duplicates
from benchmlml.evaluation.missingness import add_masks
from benchmlml.evaluation.protocol import INNER_FOLDS, Protocol
from benchmlml.evaluation.stratification import assign_stratified_folds
from benchmlml.kit.arrays import Array

SPLITS_THAT_JOIN_COPIES = ("stratified", "holdout")


def make_outer_splits(data: Dataset, protocol: Protocol, repeat: int) -> list[Split]:
    """Return the splits of one repeat, with their masks."""
    seed = protocol.seed + repeat
    if protocol.split == "given":
        splits = _get_predefined_splits(data, protocol, repeat)
    elif any(split.view_mask is not None or split.label_mask is not None for split in data.explicit_splits):
        raise InputError(
            f"The masks of {data.name!r} belong to its own splits, so split={protocol.split!r} cannot use "
            "them. Use --split given, or draw masks for the complete data with --missing-views and "
            "--missing-labels."
        )
    elif protocol.split == "holdout":
        splits = [_make_holdout_split(data, protocol, seed)]
    else:
        splits = _make_fold_splits(data, protocol.split, protocol.folds, seed)
    return [add_masks(data, split, seed) for split in splits]


def make_inner_splits(training: Dataset, protocol: Protocol, seed: int) -> list[Split]:
    """Return the splits of a training part on which candidates and thresholds are chosen."""
    method = "stratified" if protocol.split in ("given", "holdout") else protocol.split
    if method == "time":
        available_count = len(np.unique(_get_timestamps(training))) - 1
    else:
        available_count = _count_groups(training, _get_groups(training, method))
    return _make_fold_splits(
        training, method, min(INNER_FOLDS, max(available_count, 2 - (method == "time"))), seed
    )


def _get_groups(data: Dataset, method: str) -> Array | None:
    """Return codes from 0 for the rows that must stay together, or None if no two rows must."""
    groups = data.groups
    if method in SPLITS_THAT_JOIN_COPIES and (duplicates := find_duplicates(data)).copy_count:
        if groups is None:
            groups = duplicates.first_rows
        else:
            links = sparse.coo_array(
                (np.ones(len(groups)), (groups, groups[duplicates.first_rows])), shape=(groups.max() + 1,) * 2
            )
            groups = sparse.csgraph.connected_components(links, directed=False)[1][groups]
    return None if groups is None else np.unique(groups, return_inverse=True)[1]


def _count_groups(data: Dataset, groups: Array | None) -> int:
    return len(data.Y) if groups is None else int(groups.max()) + 1


def _make_fold_splits(data: Dataset, method: str, fold_count: int, seed: int) -> list[Split]:
    if method == "time":
        return _make_time_splits(data, fold_count)
    groups = _get_groups(data, method)
    if (group_count := _count_groups(data, groups)) < fold_count:
        unit = "rows" if groups is None else "distinct rows" if data.groups is None else "groups"
        raise InputError(f"{data.name!r} has {group_count} {unit}, too few for {fold_count} folds.")
    if method == "stratified":
        folds = assign_stratified_folds(data.Y, groups, fold_count, seed)
    else:
        folds = np.arange(group_count) % fold_count
        folds = np.random.RandomState(seed).permutation(folds) if method == "random" else folds
        folds = folds if groups is None else folds[groups]
    return [Split.from_test_indices(len(folds), np.flatnonzero(folds == fold)) for fold in range(fold_count)]


def _make_holdout_split(data: Dataset, protocol: Protocol, seed: int) -> Split:
    groups = _get_groups(data, "holdout")
    groups = np.arange(len(data.Y)) if groups is None else groups
    sizes = np.bincount(groups)
    remaining = np.random.RandomState(seed).permutation(len(sizes))
    parts = []
    for fraction in (protocol.train_fraction, protocol.validation_fraction):
        row_count = math.ceil(fraction * len(groups) - 1e-9)
        is_taken = np.cumsum(sizes[remaining]) <= row_count
        is_taken[:1] = row_count > 0
        shortfall = max(row_count - sizes[remaining[is_taken]].sum(), 0)
        is_taken[np.flatnonzero(~is_taken & (sizes[remaining] == 1))[:shortfall]] = True
        parts.append(remaining[is_taken])
        remaining = remaining[~is_taken]
    if not len(remaining):
        raise InputError(
            f"train_fraction={protocol.train_fraction} and "
            f"validation_fraction={protocol.validation_fraction} "
            f"leave no test row among the {len(groups)} rows and {len(sizes)} groups of {data.name!r}."
        )
    return Split(*(np.flatnonzero(np.isin(groups, part)) for part in (parts[0], remaining, parts[1])))


def _get_timestamps(data: Dataset) -> Array:
    if data.timestamps is None:
        raise InputError(
            f"{data.name!r} has no timestamps, so the split cannot be 'time'. Name their column, as in "
            "data.csv[timestamps=date]."
        )
    return data.timestamps


def _make_time_splits(data: Dataset, fold_count: int) -> list[Split]:
    """Return expanding windows. Rows with equal timestamps stay together."""
    from sklearn.model_selection import TimeSeriesSplit

    distinct_times, times = np.unique(_get_timestamps(data), return_inverse=True)
    if len(distinct_times) <= fold_count:
        raise InputError(
            f"{data.name!r} has {len(distinct_times)} distinct timestamps, too few for {fold_count} folds."
        )
    # Windows of equal row counts are preferred; with many ties, windows of equally many timestamps remain.
    for ordered in (np.sort(times), np.arange(len(distinct_times))):
        windows = TimeSeriesSplit(fold_count).split(ordered) if fold_count > 1 else [(None, [-1])]
        bounds = [0, *(ordered[test[0]] for _, test in windows), len(distinct_times)]
        if len(set(bounds)) == len(bounds):
            break
    splits = []
    for start, stop in pairwise(bounds[1:]):
        is_training, is_test = times < start, (start <= times) & (times < stop)
        if data.groups is not None:
            is_training &= ~np.isin(data.groups, data.groups[is_test])
        if not is_training.any():
            raise InputError(
                f"Every group of {data.name!r} before {distinct_times[start]} also occurs in the test window "
                "that starts there, which leaves no training row. Use either groups or split='time'."
            )
        splits.append(Split(np.flatnonzero(is_training), np.flatnonzero(is_test)))
    return splits


def _get_predefined_splits(data: Dataset, protocol: Protocol, repeat: int) -> list[Split]:
    if 1 < len(data.explicit_splits) < protocol.repeats:
        raise InputError(
            f"repeats={protocol.repeats} exceeds the {len(data.explicit_splits)} repeats of {data.name!r}."
        )
    if data.explicit_splits:
        splits = [data.explicit_splits[repeat % len(data.explicit_splits)]]
    elif data.given_splits:
        splits = [Split.from_test_indices(len(data.Y), test_indices) for test_indices in data.given_splits]
    else:
        raise InputError(
            f"{data.name!r} has no train/test parts or stored folds, so the split cannot be 'given'. "
            "A pair of files is written train.arff[test=test.arff]."
        )
    if data.groups is None:
        return splits
    for split in splits:
        parts = (split.train_indices, split.validation_indices, split.test_indices)
        if (np.bincount(np.concatenate([np.unique(data.groups[part]) for part in parts])) > 1).any():
            raise InputError(
                f"A group of {data.name!r} has rows in two parts of its given split. Use another split, "
                "or omit groups."
            )
    return splits
