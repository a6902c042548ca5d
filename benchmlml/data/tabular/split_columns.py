"""Reads the columns that define splits: predefined splits, groups and timestamps."""

import re
from collections.abc import Sequence

import numpy as np

from benchmlml.data.split import Split
from benchmlml.data.tabular.cells import MISSING_AMONG_WORDS
from benchmlml.data.tabular.dates import infer_day_first, read_dates
from benchmlml.data.tabular.table import Table, decode_cells, normalize_token
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array

_TRAIN, _VALIDATION, _TEST = range(3)
_PARTS = {
    **dict.fromkeys(("train", "training", "trn", "tr"), _TRAIN),
    **dict.fromkeys(("validation", "valid", "validate", "val", "dev", "development"), _VALIDATION),
    **dict.fromkeys(("test", "testing", "tst", "te", "holdout", "eval", "evaluation"), _TEST),
}
_FLAG_NAME = re.compile(r"(?i)(?:(?:is|in)[\W_]?)(\w+?)(?:[\W_]?set)?|(\w+?)[\W_]?(?:set|flag|split)")
_FOLD_NAME = re.compile(r"(?i)(k|cv|strat|stratified)?[\W_]?fold([\W_]?(id|no|number|index))?")
_SPLIT_NAME = re.compile(r"(?i)(data[\W_]?)?split|train[\W_]?(val[\W_]?)?test([\W_]?split)?")
_MAX_FOLDS = 100


def is_split_column(table: Table, index: int) -> bool:
    """Return True if column `index` holds train and test, or has a name like ``fold`` or ``is_test``."""
    column = table.columns[index]
    if len(column.values) <= 12:
        parts = [_get_part(value) for value in column.values if value not in MISSING_AMONG_WORDS]
        if _TRAIN in parts and len(set(parts) - {None}) > 1 and 2 * parts.count(None) < len(parts):
            return True
    is_flag = _get_flagged_part(column.name) is not None
    if column.type == "number" or column.is_yes_or_no:
        if is_flag or _FOLD_NAME.fullmatch(column.name) or _SPLIT_NAME.fullmatch(column.name):
            values, counts = np.unique(table.get_cells(index), return_counts=True)
            # A word count that is named "fold" or "split" is 0 in nearly every row.
            is_balanced = is_flag or counts.max() <= 0.9 * table.row_count
            return bool(1 < len(values) <= (2 if is_flag else 20) and is_balanced and (values % 1 == 0).all())
        return False
    return bool(_FOLD_NAME.fullmatch(column.name)) and all(re.search(r"\d", value) for value in column.values)


def _get_part(value: str) -> int | None:
    return _PARTS.get(re.sub(r"[\W_]*(set|data)?\W*$", "", value.casefold()))


def _get_flagged_part(name: str) -> int | None:
    return _get_part(match[1] or match[2]) if (match := _FLAG_NAME.fullmatch(name)) else None


def read_splits(table: Table, index: int) -> list[Split]:
    """Return the one split, or the split per fold, that column `index` defines.

    Raises
    ------
    InputError
        If a row has no part, or the values do not say which rows are the test rows.
    """
    name, texts = table.names[index], table.get_texts(index)
    remedy = f"Correct it, or use [drop={name}] or [keep={name}]."
    for row in np.flatnonzero(np.isnan(table.get_cells(index)))[:1]:
        raise InputError(f"The split column {name!r} has no value in row {row + 1}. {remedy}")
    values, codes = np.unique(texts.astype(str), return_inverse=True)
    parts = [_get_part(value) for value in values]
    flagged_part = _get_flagged_part(name)
    if flagged_part is not None and len(values) == 2 and _TRAIN not in parts:
        is_set = np.isin(np.char.lower(values), ("1", "yes", "true", "y", "t"))
        parts = [_TRAIN if flag == (flagged_part == _TRAIN) else _TEST for flag in is_set]
    if set(parts) == {None} and (
        2 < len(values) <= _MAX_FOLDS or (_FOLD_NAME.fullmatch(name) and len(values) == 2)
    ):
        folds = sorted(range(len(values)), key=lambda code: (len(values[code]), values[code]))
        # As in scikit-learn's PredefinedSplit, -1 marks rows that are never tested.
        folds = [code for code in folds if values[code] != "-1"]
        return [Split.from_test_indices(len(codes), np.flatnonzero(codes == code)) for code in folds]
    if None in parts or _TRAIN not in parts or len(set(parts)) < 2:
        code = parts.index(None) if None in parts else 0
        raise InputError(
            f"The split column {name!r} must assign rows to train, test and optionally validation, or to "
            f"3 to {_MAX_FOLDS} folds, but row {np.argmax(codes == code) + 1} has {str(values[code])!r:.40}"
            f"{'' if None in parts else ' and no row has the other part'}. {remedy}"
        )
    train, validation, test = (np.flatnonzero(np.array(parts)[codes] == part) for part in range(3))
    return [Split(train, test, validation) if len(test) else Split(train, validation)]


def read_groups(table: Table, indices: Sequence[int]) -> Array:
    """Return one integer per row, equal where the columns `indices` are. A missing value is its own group."""
    keys = np.column_stack([_read_group_keys(table, index) for index in indices])
    missing = np.isnan(keys).any(axis=1)
    groups = np.unique(np.nan_to_num(keys), axis=0, return_inverse=True)[1].ravel()
    groups[missing] = groups.max() + 1 + np.arange(np.count_nonzero(missing))
    return groups


def _read_group_keys(table: Table, index: int) -> Array:
    if not (values := table.columns[index].values):
        return table.get_cells(index)
    codes: dict[str, int] = {}
    keys = [
        np.nan if value in MISSING_AMONG_WORDS else codes.setdefault(normalize_token(value), len(codes))
        for value in values
    ]
    return decode_cells(table.get_cells(index), np.array(keys, dtype=np.float64))


def read_timestamps(table: Table, index: int) -> Array:
    """Return column `index` as datetime64 or, if it holds numbers, as float64.

    Raises
    ------
    InputError
        If a row has no date, or the order of the rows depends on whether dates start with the day.
    """
    column = table.columns[index]
    if column.type == "number":
        timestamps = table.get_cells(index).copy()
    elif column.type == "vector":
        timestamps = np.full(table.row_count, np.nan)
    else:
        day_first = infer_day_first(column.values)
        timestamps = read_dates(table, index, bool(day_first))
        if day_first is None:
            readings = (timestamps, read_dates(table, index, True))
            month_first_ranks, day_first_ranks = (np.unique_inverse(dates)[1] for dates in readings)
            if not np.array_equal(month_first_ranks, day_first_ranks):
                raise InputError(
                    f"The timestamps in {column.name!r}, such as {column.values[0]!r}, could start with the "
                    "day or with the month. Write them as YYYY-MM-DD."
                )
    for row in np.flatnonzero(np.isnan(timestamps))[:1]:
        raise InputError(
            f"timestamps={column.name} needs a date or a number in every row, but row {row + 1} has "
            f"{table.get_texts(index)[row] or 'no value'!s:.40}."
        )
    return timestamps
