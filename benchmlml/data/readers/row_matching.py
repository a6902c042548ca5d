"""Matches the rows of a table of labels to the rows of a table of features."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmlml.data.array_validation import check_row_order
from benchmlml.data.readers.raw_table import INDEX_COLUMN_NAME, RawTable, is_generated_name
from benchmlml.data.tabular.identifiers import is_identifier_name
from benchmlml.data.tabular.table import parse_boolean
from benchmlml.errors import InputError

type JoinKey = dict[str, str]
"""Maps each key column of the features to the matching column of the labels."""


def match_rows(features: RawTable, labels: RawTable) -> tuple[RawTable, pd.DataFrame, list[str]]:
    """Match rows on the identifier columns that both tables have, or else by position.

    Returns the features with a note on the join, the labels in the same row order and without their
    identifier columns, and the names of the key columns of the features.
    """
    names = labels.frame.columns
    if names.has_duplicates:
        raise InputError(f"Two label columns are named {names[names.duplicated()][0]!r}.")
    nonblank_features, nonblank_labels = features.drop_blank_rows(), labels.drop_blank_rows()
    if key := _find_join_key(nonblank_features.frame, nonblank_labels.frame):
        features = nonblank_features
        frame, notes = _match_by_key(features.frame, nonblank_labels.frame, key)
    else:
        # A blank row is an example with missing values only if the other table has a row in its position.
        if len(features.frame) != len(labels.frame) or features.blank_rows == labels.blank_rows:
            features, labels = nonblank_features, nonblank_labels
        frame, notes = labels.frame, ["Joined the labels to the features by row order."]
        _check_positions(features, labels)
    frame = frame.drop(columns=[name for name in names if name in key.values() or _is_row_key(frame[name])])
    if frame.shape[1] == 0:
        raise InputError("The table of labels has no column other than identifiers.")
    return replace(features, notes=(*features.notes, *notes), blank_rows=()), frame, list(key)


def _check_positions(features: RawTable, labels: RawTable) -> None:
    if len(labels.frame) != len(features.frame):
        raise InputError(
            f"The labels have {len(labels.frame):,} rows, but the features have {len(features.frame):,}, "
            "and the two have no identifier column in common."
        )
    if features.blank_rows and labels.blank_rows and labels.frame.shape[1] > 1:
        raise InputError(
            "The features and the labels have blank rows in different positions, and no identifier column "
            "in common. Remove the blank rows."
        )
    check_row_order([features.frame, labels.frame])


def _format_keys(column: pd.Series) -> pd.Series:
    """Return strings in which 7, 7.0 and 007 are equal."""
    return column.astype(str).str.strip().str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True).fillna("")


def _is_binary(column: pd.Series) -> bool:
    values = column.dropna().astype(str).str.strip().unique()
    return len(values) <= 6 and all(
        parse_boolean(value) is not None or value in ("", "?") for value in values
    )


def _is_row_key(column: pd.Series) -> bool:
    return is_identifier_name(str(column.name)) and (len(column) < 3 or not _is_binary(column))


def _find_join_key(features: pd.DataFrame, labels: pd.DataFrame) -> JoinKey:
    """Return one column that identifies the rows of both tables, or else all the columns that they share."""
    feature_names = {name.strip().casefold(): name for name in features.columns.drop_duplicates(keep=False)}
    shared = {
        feature_names[folded_name]: name
        for name, column in labels.items()
        if (folded_name := name.strip().casefold()) in feature_names
        and not (is_generated_name(name) or name.isdecimal() or name in ("labels", "tags"))
        and (_is_row_key(column) or not _is_binary(column))
    }
    renamed = [
        (feature_name, label_name)
        for label_name, column in labels.items()
        if _is_row_key(column) and label_name not in shared.values()
        for feature_name in filter(is_identifier_name, feature_names.values())
        if _format_keys(features[feature_name]).isin(_format_keys(column)).all()
    ]
    # pandas' row index is only a position if the rows were reordered before they were saved.
    for feature_name, label_name in sorted(
        [*shared.items(), *renamed],
        key=lambda pair: (INDEX_COLUMN_NAME in pair, not is_identifier_name(pair[0])),
    ):
        if _format_keys(labels[label_name]).is_unique:
            return {feature_name: label_name}
    return shared


def _match_by_key(
    features: pd.DataFrame, labels: pd.DataFrame, key: JoinKey
) -> tuple[pd.DataFrame, list[str]]:
    """Return the row of `labels` for each row of `features`, and notes on the join."""
    feature_keys = pd.MultiIndex.from_arrays([_format_keys(features[name]) for name in key])
    label_keys = pd.MultiIndex.from_arrays([_format_keys(labels[name]) for name in key.values()])
    key_names = ", ".join(map(repr, key))
    notes = [f"Joined the labels to the features on {key_names}."]
    if feature_keys.equals(label_keys):
        return labels, notes
    if label_keys.has_duplicates:
        duplicate = ", ".join(label_keys[label_keys.duplicated()][0])
        raise InputError(f"The labels have more than one row in which {key_names} is {duplicate!r:.60}.")
    indices = label_keys.get_indexer(feature_keys)
    if (is_unmatched := indices < 0).any():
        raise InputError(
            f"{is_unmatched.sum():,} rows of the features have no row of labels. The first is row "
            f"{is_unmatched.argmax() + 1}, in which {key_names} is "
            f"{', '.join(feature_keys[is_unmatched][0])!r:.60}."
        )
    if unused_count := len(labels) - len(np.unique(indices)):
        notes.append(f"{unused_count:,} rows of the labels match no row of the features.")
    return labels.iloc[indices], notes
