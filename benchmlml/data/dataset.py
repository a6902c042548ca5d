"""The validated, immutable form in which every dataset reaches an algorithm."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, override

import numpy as np

from benchmlml.data import array_validation, masks
from benchmlml.data.checksum import compute_checksum
from benchmlml.data.schema import Feature, Schema
from benchmlml.data.split import Split
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix

_ROW_FIELDS = ("X", "Y", "view_mask", "label_mask", "groups", "timestamps")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Dataset:
    """Features and labels, with one row per example.

    Each parameter but `copy` is also a read-only attribute, of the type that its description gives.

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame of shape (n_rows, n_features), or a list of these
        The features; a list holds one matrix per view. NaN is a missing value. Stored as float64,
        in a C-ordered array or a canonical ``csr_array``.
    Y : array-like, sparse matrix or DataFrame of shape (n_rows, n_labels)
        The labels as 0/1, -1/+1 or booleans. NaN is a missing label. Stored as an int32 array of
        0/1, with 0 where a label is missing.
    name : str, default="dataset"
        The name in reports.
    views : sequence of int, optional
        The column count of each view. The default is one view per matrix in `X`.
    label_names : iterable, optional
        The default is the column names of `Y`, or ``label_1``, ``label_2`` and so on.
    given_splits : iterable of array-like of int, optional
        The test rows of each predefined split; all other rows are its training rows.
    feature_types : mapping of str to int, optional
        The number of columns of each type that the source file declared.
    left_out : iterable of str, optional
        The names of the source file's columns that are neither features nor labels.
    notes : iterable of str, optional
        Sentences that say what the loader inferred, excluded or converted.
    view_mask : array-like of shape (n_rows, n_views), optional
        1 where a view is observed. Hidden views are set to 0 in `X`. In multi-view data, a view
        whose values in a row are all NaN is missing too. Stored as bool, or None if no view is missing.
    label_mask : array-like of shape (n_rows, n_labels), optional
        1 where a label is observed. Stored as bool, or None if no label is missing.
    groups : array-like of shape (n_rows,), optional
        Rows with equal values stay on one side of every split. Stored as int64 codes.
    timestamps : array-like of shape (n_rows,), optional
        Numbers, dates or ISO 8601 strings that order the rows for ``split="time"``. Dates are
        stored as datetime64 in UTC.
    explicit_splits : iterable of Split, optional
        One predefined split per repeat, with validation rows or masks.
    missing_views, missing_labels : float, default=0
        The fraction of views, and of training labels, to hide at random in each repeat.
    table : DataFrame, optional
        The raw category, text and date columns of tabular data, which are encoded inside each fold.
    schema : Schema, optional
        The names, types and roles of the columns of tabular data. With a schema, `X` may have no column.
        The default takes the column names of `X`, if it is a DataFrame.
    copy : bool, default=True
        If False, `X` and `Y` are not copied where they already have the stored type. They are never
        modified.

    Raises
    ------
    InputError
        If the shapes disagree, a feature is infinite, a label is not binary, no label is observed,
        a row has no observed view, or a group or timestamp is missing.
    """

    X: Matrix
    Y: Array
    name: str
    views: tuple[int, ...]
    label_names: tuple[str, ...]
    given_splits: tuple[Array, ...]
    feature_types: Mapping[str, int]
    left_out: tuple[str, ...]
    notes: tuple[str, ...]
    view_mask: Array | None
    label_mask: Array | None
    groups: Array | None
    timestamps: Array | None
    explicit_splits: tuple[Split, ...]
    missing_views: float
    missing_labels: float
    table: Any
    schema: Schema | None

    def __init__(
        self,
        X: Any,
        Y: Any,
        name: str = "dataset",
        *,
        views: Sequence[int] | None = None,
        label_names: Iterable[object] | None = None,
        given_splits: Iterable[Any] = (),
        feature_types: Mapping[str, int] | None = None,
        left_out: Iterable[str] = (),
        notes: Iterable[str] = (),
        view_mask: Any = None,
        label_mask: Any = None,
        groups: Any = None,
        timestamps: Any = None,
        explicit_splits: Iterable[Split] = (),
        missing_views: float = 0.0,
        missing_labels: float = 0.0,
        table: Any = None,
        schema: Schema | None = None,
        copy: bool = True,
    ) -> None:
        blocks = list(X) if _is_list_of_views(X) else [X]
        array_validation.check_row_order([*blocks, Y, view_mask, label_mask, groups, timestamps])
        labels = array_validation.to_label_array(Y)
        row_count, label_count = labels.shape
        names = array_validation.validate_label_names(
            getattr(Y, "columns", None) if label_names is None else label_names, label_count
        )
        label_mask = masks.build_label_mask(labels, names, _align_columns(label_mask, Y))
        features, block_widths = array_validation.validate_features(
            blocks, row_count, allow_empty=schema is not None, copy=copy
        )
        views = array_validation.validate_views(views, block_widths)
        if schema is not None and table is None and not _is_schema_of(schema, views):
            schema = None  # `dataclasses.replace` passes on the schema of the old features.
        if schema is None and all(hasattr(block, "columns") for block in blocks):
            schema = build_numeric_schema([name for block in blocks for name in block.columns], views)
        view_count = _count_views(views, schema)
        features, view_mask = masks.apply_view_mask(features, views, view_count, view_mask)
        array_validation.check_finite(features)
        if table is not None and len(table) != row_count:
            raise InputError(f"table has {len(table)} rows, but the labels have {row_count}.")
        vars(self).update(
            X=features,
            Y=array_validation.validate_labels(labels, names, label_mask, copy=copy),
            name=str(name),
            views=views,
            label_names=names,
            given_splits=tuple(
                array_validation.validate_test_indices(test_indices, row_count)
                for test_indices in given_splits
            ),
            feature_types=dict(feature_types or {}),
            left_out=tuple(left_out),
            notes=(notes,) if isinstance(notes, str) else tuple(notes),
            view_mask=view_mask,
            label_mask=label_mask,
            groups=None if groups is None else array_validation.validate_groups(groups, row_count),
            timestamps=None
            if timestamps is None
            else array_validation.validate_timestamps(timestamps, row_count),
            explicit_splits=tuple(
                split.validate(row_count, view_count, label_count) for split in explicit_splits
            ),
            missing_views=masks.validate_missing_rate(missing_views, "missing_views"),
            missing_labels=masks.validate_missing_rate(missing_labels, "missing_labels"),
            table=table,
            schema=schema,
        )

    @property
    def view_count(self) -> int:
        """The number of views that an algorithm receives: those of `X`, and one per text column."""
        return _count_views(self.views, self.schema)

    def replace_fields(self, **changes: Any) -> Self:
        """Return a dataset with some fields replaced, without copying or validating anything.

        Parameters
        ----------
        **changes
            New values by field name, each of the field's stored type.

        Returns
        -------
        Dataset
            A dataset that shares all other fields with this one.
        """
        result = object.__new__(type(self))
        vars(result).update(vars(self) | changes)
        if changes.keys() & {*_ROW_FIELDS, "views", "table", "schema"}:
            vars(result).pop("checksum", None)
        return result

    def take_rows(self, indices: Array) -> Self:
        """Return a dataset with copies of some rows.

        Parameters
        ----------
        indices : ndarray of int
            The row indices.

        Returns
        -------
        Dataset
            The rows with their masks, groups and timestamps, and no predefined splits or missing rates.
        """
        return self.replace_fields(
            **{name: value[indices] for name in _ROW_FIELDS if (value := getattr(self, name)) is not None},
            table=None if self.table is None else self.table.iloc[indices],
            given_splits=(),
            explicit_splits=(),
            missing_views=0.0,
            missing_labels=0.0,
        )

    @override
    def __repr__(self) -> str:
        row_count, label_count = self.Y.shape
        return f"Dataset({self.name!r}, rows={row_count}, views={self.views}, labels={label_count})"

    @functools.cached_property
    def checksum(self) -> str:
        """The hex digest of the content, which is the same for dense and sparse storage.

        It covers `X`, `Y`, the views, masks, groups and timestamps, and the raw columns that are
        encoded inside each fold. It does not cover names, splits or missing rates.
        """
        # A mask that only repeats where X is NaN adds no information.
        is_view_mask_implied = self.view_mask is None or np.array_equal(
            self.view_mask,
            masks.infer_view_mask(self.X, self.views, self.view_count),  # type: ignore[arg-type]
        )
        optional_arrays = {
            "view_mask": None if is_view_mask_implied else self.view_mask,
            "label_mask": self.label_mask,
            "groups": self.groups,
            "timestamps": self.timestamps,
        }
        table_digest = (
            b"" if self.schema is None or self.table is None else self.schema.compute_digest(self.table)
        )
        return compute_checksum(self.X, self.Y, self.views, optional_arrays, table_digest)


def build_numeric_schema(names: Sequence[Any], views: Sequence[int]) -> Schema | None:
    """Return the schema of numeric columns, or None unless their `names` are distinct strings."""
    if len(set(names)) < len(names) or not all(isinstance(name, str) for name in names):
        return None
    view_indices = np.repeat(np.arange(len(views)), views).tolist()
    features = (Feature(name, view=view) for name, view in zip(names, view_indices, strict=True))
    return Schema(tuple(features), len(views))


def _is_schema_of(schema: Schema, views: Sequence[int]) -> bool:
    return schema.view_count == len(views) and sum(feature.width for feature in schema.features) == sum(views)


def _count_views(views: Sequence[int], schema: Schema | None) -> int:
    return len(views) if schema is None else schema.view_count


def _is_list_of_views(X: Any) -> bool:
    return isinstance(X, list | tuple) and len(X) > 0 and all(np.ndim(block) == 2 for block in X)


def _align_columns(label_mask: Any, Y: Any) -> Any:
    """Reorder the columns of `label_mask` if it is a DataFrame with the same column names as `Y`."""
    if hasattr(label_mask, "columns") and set(label_mask.columns) == set(getattr(Y, "columns", ())):
        return label_mask[list(Y.columns)]
    return label_mask
