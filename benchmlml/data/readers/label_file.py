"""Joins a table of features with a second table that holds its labels."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from benchmlml.data import file_io
from benchmlml.data.reader_options import (
    format_truncated_list,
    is_column_count,
    select_columns,
    split_option_values,
)
from benchmlml.data.readers.raw_table import (
    RawTable,
    ReadRequest,
    drop_empty_unnamed_columns,
    is_generated_name,
)
from benchmlml.data.readers.row_matching import match_rows
from benchmlml.data.readers.table_formats import list_format_options, require_table_iterator
from benchmlml.data.tabular.frames import reset_named_index
from benchmlml.data.tabular.identifiers import is_identifier_name
from benchmlml.data.tabular.options import ColumnOptions
from benchmlml.registry.discovery import get_registry


def is_label_table(labels: object, features: RawTable) -> bool:
    """Return True if the option `labels` is a file or a DataFrame, and not a selection of columns."""
    if not isinstance(labels, str):
        return isinstance(labels, os.PathLike | pd.DataFrame)
    if labels in features.frame.columns or re.search(r"[*?]", labels):
        return False
    suffixes = tuple(suffix for reader in get_registry().readers for suffix in reader.suffixes)
    is_selection = set(split_option_values(labels)) <= set(features.frame.columns)
    return not is_selection and file_io.get_uncompressed_name(Path(labels)).lower().endswith(suffixes)


def join_label_table(
    features: RawTable,
    path: Path | None,
    options: ColumnOptions,
    option_name: str,
    format_options: Mapping[str, Any],
) -> tuple[RawTable, ColumnOptions]:
    """Append the columns of the table `options.labels` to `features`, which were read from `path`.

    Returns the joined table, and the options with `labels` set to the names of the label columns.
    """
    source: Any = options.labels
    if isinstance(source, pd.DataFrame):
        features, labels, key_names = match_rows(
            features, RawTable(reset_named_index(source).rename(columns=str))
        )
    else:
        label_path = file_io.resolve_related_path(path, source, option_name)
        with file_io.prefix_errors_with_path(label_path):
            features, labels, key_names = match_rows(features, _read_label_file(label_path, format_options))
    frame, notes = features.frame, features.notes
    labels.columns = [_get_label_name(name, index, frame) for index, name in enumerate(labels.columns)]
    options = _replace_counts_with_names(options, list(frame.columns))
    if shadowed_names := [name for name in labels.columns if name in frame]:
        frame = frame.drop(columns=shadowed_names)
        notes += (f"Took {format_truncated_list(map(repr, shadowed_names))} only from the table of labels.",)
    assigned_names = {
        name
        for option, selector in vars(options).items()
        if option not in ("labels", "views")
        for name in split_option_values(selector or ())
    }
    if len(key_names) == 1 and key_names[0] not in assigned_names:
        options = _exclude_key(options, frame[key_names[0]])
    label_names = [name for name in labels.columns if name not in assigned_names]
    # Only a single name, and not a list, marks a column as tag lists.
    is_tag_column = len(label_names) == 1 and not is_column_count(label_names[0])
    frame = pd.concat([frame.reset_index(drop=True), labels.reset_index(drop=True)], axis=1)
    return (
        replace(features, frame=frame, notes=notes),
        replace(options, labels=label_names[0] if is_tag_column else label_names),
    )


def _exclude_key(options: ColumnOptions, key: pd.Series) -> ColumnOptions:
    """Keep the join key out of the features. Rows that share a row of labels form a group."""
    if not key.is_unique and options.groups is None:
        return replace(options, groups=[str(key.name)])
    # Identifiers are inferred from their values as floats, in which long integers may be equal.
    if is_identifier_name(str(key.name)) and (key.dtype.kind != "i" or key.astype(float).is_unique):
        return options
    return replace(options, drop=[*split_option_values(options.drop or ()), str(key.name)])


def _get_label_name(name: str, index: int, features: pd.DataFrame) -> str:
    """Rename a label column that has no name, or only a number that a feature has too."""
    if is_generated_name(name):
        return f"label_{index + 1}"
    return f"label_{name}" if name.isdecimal() and name in features else name


def _replace_counts_with_names(options: ColumnOptions, names: list[str]) -> ColumnOptions:
    """Resolve counts such as `drop=-2` now, since they would select other columns after the join."""
    selections: dict[str, Any] = {
        option: [names[index] for index in select_columns(selector, names, option)]
        for option, selector in vars(options).items()
        if option != "views" and is_column_count(selector)
    }
    return replace(options, **selections)


def _read_label_file(path: Path, format_options: Mapping[str, Any]) -> RawTable:
    iterate_tables = require_table_iterator(path)
    options = {
        name: format_options[name] for name in list_format_options(iterate_tables) if name in format_options
    }
    request = ReadRequest(is_partial=True)
    [table] = iterate_tables(path, request, **options)
    if table.frame.shape[1] <= 2 and table.frame.dtypes.iloc[-1].kind == "f":
        # The last column may hold tag lists such as 1,10, which must not be parsed as numbers.
        request = replace(request, text_columns=frozenset(table.frame.columns[-1:]))
        [table] = iterate_tables(path, request, **options)
    return replace(table, frame=drop_empty_unnamed_columns(table.frame))
