"""Builds a `Dataset` from a table in any format, with its optional test file and label file."""

import os
import re
from dataclasses import fields, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmlml.data import file_io
from benchmlml.data.dataset import Dataset
from benchmlml.data.reader_options import INCOMPLETE_DATA_OPTIONS, check_option_names, is_column_count
from benchmlml.data.readers.label_file import is_label_table, join_label_table
from benchmlml.data.readers.raw_table import (
    RawTable,
    ReadRequest,
    TableIterator,
    drop_empty_unnamed_columns,
)
from benchmlml.data.readers.table_formats import list_format_options
from benchmlml.data.tabular.conversion import to_dataset
from benchmlml.data.tabular.frames import reset_named_index, table_from_frame
from benchmlml.data.tabular.options import ColumnOptions
from benchmlml.errors import InputError

_COLUMN_OPTION_NAMES = [field.name for field in fields(ColumnOptions)]


def convert_dataframe(frame: pd.DataFrame, /, **options: Any) -> Dataset:
    """Return the dataset in `frame`. `options` are the column options of a CSV file."""
    check_option_names(options, [*_COLUMN_OPTION_NAMES, *INCOMPLETE_DATA_OPTIONS])
    table, column_options = RawTable(reset_named_index(frame).rename(columns=str)), ColumnOptions(**options)
    if is_label_table(column_options.labels, table):
        table, column_options = join_label_table(table, None, column_options, "labels", {})
    return _convert_tables([table], column_options)


def read_table_file(iterate_tables: TableIterator, path: Path, /, **options: Any) -> Dataset:
    """Return the dataset in the file at `path`, whose format `iterate_tables` reads.

    The rows of the file `test` follow those of `path`, so that both get the same encoding.
    """
    format_option_names = list_format_options(iterate_tables)
    check_option_names(
        options,
        [*_COLUMN_OPTION_NAMES, "test", "test_labels", *format_option_names, *INCOMPLETE_DATA_OPTIONS],
    )
    format_options = {name: options.pop(name) for name in format_option_names if name in options}
    test, test_labels = options.pop("test", None), options.pop("test_labels", None)
    column_options = ColumnOptions(**options)
    labels = column_options.labels
    request = ReadRequest(
        # In a column of tag lists, 1,10 is two tags and not a number.
        text_columns=frozenset([labels] if isinstance(labels, str) else ["labels", "tags"]),
        is_partial=isinstance(labels, os.PathLike) or "." in str(labels),
    )
    [table] = iterate_tables(path, request, **format_options)
    has_label_file = is_label_table(labels, table)
    if (test_labels is not None) != (has_label_file and test is not None):
        raise InputError(
            "test_labels=FILE is required with, and only valid with, both labels=FILE and test=FILE."
        )
    joined_options = column_options
    if has_label_file:
        table, joined_options = join_label_table(table, path, column_options, "labels", format_options)
    tables = [table]
    if test is not None:
        test_path = file_io.resolve_related_path(path, test, "test")
        with file_io.prefix_errors_with_path(test_path):
            [test_table] = iterate_tables(test_path, request, **format_options)
            if has_label_file:
                test_options = replace(column_options, labels=test_labels)
                test_table, _ = join_label_table(
                    test_table, path, test_options, "test_labels", format_options
                )
            if table.has_column_order:
                _check_same_columns(table.frame, test_table.frame)
        tables.append(test_table)
    return _convert_tables(tables, joined_options)


def _check_same_columns(train: pd.DataFrame, test: pd.DataFrame) -> None:
    if train.shape[1] != test.shape[1]:
        raise InputError(f"The file has {test.shape[1]} columns, but the training file has {train.shape[1]}.")
    for number, (train_name, test_name) in enumerate(zip_longest(train.columns, test.columns), 1):
        if train_name != test_name:
            raise InputError(
                f"Column {number} is {test_name!r} here, but {train_name!r} in the training file."
            )


def _convert_tables(tables: list[RawTable], options: ColumnOptions) -> Dataset:
    tables = [table.drop_blank_rows() for table in tables]
    first = tables[0]
    frame = drop_empty_unnamed_columns(first.frame if len(tables) == 1 else _concatenate_rows(tables))
    if not first.has_column_order and not _has_positional_option(options):
        frame = frame[sorted(frame.columns, key=_compute_natural_sort_key)]
    defaults: dict[str, Any] = {
        name: column for name, column in first.default_options.items() if getattr(options, name) is None
    }
    options = replace(options, **defaults)
    table = table_from_frame(
        frame,
        sizes=[len(table.frame) for table in tables],
        number_format=first.number_format,
        label_column=options.labels,
    )
    return to_dataset(table, options, [note for table in tables for note in table.notes])


def _concatenate_rows(tables: list[RawTable]) -> pd.DataFrame:
    """Stack the frames. Numbers in a column that is text in another file are written in its number format."""
    frame = pd.concat([table.frame for table in tables], ignore_index=True)
    mark = tables[0].number_format.mark
    for index in np.flatnonzero(frame.dtypes == "object") if mark != "." else ():
        cells = frame.iloc[:, index].map(
            lambda cell: cell if isinstance(cell, str) else str(cell).replace(".", mark), "ignore"
        )
        frame.isetitem(index, cells)
    return frame


def _has_positional_option(options: ColumnOptions) -> bool:
    return options.views is not None or any(is_column_count(value) for value in vars(options).values())


def _compute_natural_sort_key(name: str) -> list[tuple[int, str]]:
    """Return a key that sorts `f2` before `f10`."""
    return [(len(part) * (index % 2), part) for index, part in enumerate(re.split(r"(\d+)", name))]
