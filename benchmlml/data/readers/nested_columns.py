"""Flattens the nested objects that JSON and Parquet rows may hold."""

from collections.abc import Collection

import pandas as pd

from benchmlml.data import size_limits
from benchmlml.data.readers.raw_table import RawTable, ReadRequest

_SPACY_LABEL_COLUMN = "cats"
_LABEL_COLUMN_NAMES = (_SPACY_LABEL_COLUMN, "labels", "label", "tags")


def build_flat_table(frame: pd.DataFrame, request: ReadRequest, *, has_column_order: bool) -> RawTable:
    """Return `frame` with one column `parent.key` per key of each column of objects that are not labels."""
    frame = _flatten_columns(frame, {*_LABEL_COLUMN_NAMES, *request.text_columns}, depth=0)
    default_options = (
        {"labels": _SPACY_LABEL_COLUMN}
        if _SPACY_LABEL_COLUMN in frame and _has_objects(frame[_SPACY_LABEL_COLUMN])
        else {}
    )
    return RawTable(frame, default_options=default_options, has_column_order=has_column_order)


def _has_objects(column: pd.Series) -> bool:
    return column.dtype == object and set(map(type, column.dropna())) == {dict}


def _flatten_columns(frame: pd.DataFrame, excluded_names: Collection[str], depth: int) -> pd.DataFrame:
    size_limits.check_count(depth, size_limits.MAX_DEPTH, "levels of nesting")
    if not (frame.dtypes == "object").any():
        return frame
    parts = []
    for name, column in frame.items():
        if name in excluded_names or not _has_objects(column):
            parts.append(column)
        else:
            children = build_frame([cell if isinstance(cell, dict) else {} for cell in column])
            parts.append(_flatten_columns(children.add_prefix(f"{name}."), excluded_names, depth + 1))
    return pd.concat(parts, axis=1)


def build_frame(records: list[dict[str, object]]) -> pd.DataFrame:
    """Return one row per record and one column per key; an absent key is a missing value."""
    size_limits.check_bytes(16 * len(records) * len(set().union(*records)), "the cells of the table")
    return pd.DataFrame(records)
