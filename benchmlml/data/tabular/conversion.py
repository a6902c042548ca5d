"""Converts a table to a `Dataset`."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from benchmlml.data.dataset import Dataset
from benchmlml.data.reader_options import parse_view_widths
from benchmlml.data.schema import Feature, Schema
from benchmlml.data.stacking import get_test_indices
from benchmlml.data.tabular.features import (
    assign_views,
    build_feature_matrix,
    build_raw_table,
    describe_features,
    encode_column,
)
from benchmlml.data.tabular.identifiers import is_identifier_name
from benchmlml.data.tabular.options import ColumnOptions
from benchmlml.data.tabular.roles import FEATURE_ROLES, assign_roles
from benchmlml.data.tabular.split_columns import read_groups, read_splits, read_timestamps
from benchmlml.data.tabular.table import Table
from benchmlml.errors import InputError


def to_dataset(table: Table, options: ColumnOptions, notes: Iterable[str] = ()) -> Dataset:
    """Assign a role to each column of a table, and encode the labels and the features.

    Parameters
    ----------
    table : Table
    options : ColumnOptions
        The roles that the user has assigned.
    notes : iterable of str
        The reader's notes, which precede those on the columns.

    Returns
    -------
    Dataset

    Raises
    ------
    InputError
        If a role is ambiguous, a cell is invalid, or no column is a feature.
    """
    roles = assign_roles(table, options)
    notes = [*notes, *roles.notes]
    feature_indices = roles.find_columns(*FEATURE_ROLES)
    if not feature_indices:
        raise InputError(" ".join(["No column is left to be a feature.", *notes]))
    columns = [encode_column(table, index, roles.roles[index]) for index in feature_indices]
    columns.sort(key=lambda column: column.feature.type == "vector")
    features, views = assign_views([column.feature for column in columns], parse_view_widths(options.views))
    X = build_feature_matrix(table, columns)
    notes += describe_features(columns, X)
    if missing_count := np.count_nonzero(np.isnan(roles.Y.data if sparse.issparse(roles.Y) else roles.Y)):
        notes.append(f"{missing_count:,} label cells are missing; they are neither trained on nor scored.")
    left_out = [index for index, role in enumerate(roles.roles) if role not in (*FEATURE_ROLES, "labels")]
    identifiers = [
        table.names[index]
        for index in left_out
        if roles.roles[index] in ("identifier", "counter", "groups") or is_identifier_name(table.names[index])
    ]
    raw_columns = [column for column in columns if column.raw_values is not None]
    splits = [split for index in roles.find_columns("split") for split in read_splits(table, index)]
    group_indices, timestamp_indices = roles.find_columns("groups"), roles.find_columns("timestamps")
    return Dataset(
        X,
        roles.Y,
        views=views,
        label_names=roles.label_names,
        given_splits=[split.test_indices for split in splits] or get_test_indices(table.sizes),
        explicit_splits=[split for split in splits if len(split.validation_indices)],
        groups=read_groups(table, group_indices) if group_indices else None,
        timestamps=read_timestamps(table, timestamp_indices[0]) if timestamp_indices else None,
        table=build_raw_table([c.feature.name for c in raw_columns], [c.raw_values for c in raw_columns]),
        schema=Schema(tuple(features), 1 + max(feature.view for feature in features), tuple(identifiers)),
        feature_types=Counter(map(_get_displayed_type, features)),
        left_out=[table.names[index] for index in left_out],
        notes=notes,
        copy=False,
    )


def _get_displayed_type(feature: Feature) -> str:
    if feature.type in ("boolean", "nominal", "category"):
        return "nominal" if feature.width > 1 else "binary"
    return "numeric" if feature.type == "number" else feature.type
