"""Converts the rows to predict into batches with the features of the training dataset."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from benchmlml.data.array_validation import to_numeric_matrix
from benchmlml.data.dataset import Dataset
from benchmlml.data.file_io import prefix_errors_with_path
from benchmlml.data.loading import load_dataset
from benchmlml.data.masks import infer_view_mask
from benchmlml.data.readers.raw_table import is_generated_name
from benchmlml.data.readers.table_batches import iterate_frames
from benchmlml.data.readers.table_formats import find_table_iterator
from benchmlml.data.schema import FOLD_FITTED_TYPES, Feature, Schema
from benchmlml.data.stacking import to_canonical_csr
from benchmlml.data.tabular.cells import NumberFormat
from benchmlml.data.tabular.features import build_raw_table, decode_one_hot
from benchmlml.data.tabular.frames import build_feature_frame, reset_named_index
from benchmlml.data.tabular.identifiers import is_identifier_name
from benchmlml.data.tabular.matching import encode_new_rows
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix, dense
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.selection import parse_selection

type Batch = tuple[pd.DataFrame, Dataset | None]
"""The identifier columns of some rows, and their features; None if there are no rows."""


def iterate_new_rows(
    rows: Any, schema: Schema | None, views: tuple[int, ...], label_names: Sequence[str], batch_size: int
) -> Iterator[Batch]:
    """Yield at least one batch of `rows`, as datasets with no label column.

    Parameters
    ----------
    rows : array, sparse matrix, DataFrame, Dataset or path
    schema : Schema or None
        The training table's. Without one, columns are matched by position.
    views : tuple of int
        The views of the training dataset's `X`.
    label_names : sequence of str
    batch_size : int
        The maximum number of rows per batch.

    Raises
    ------
    InputError
        If `rows` do not have the training dataset's features.
    """
    converter = _RowConverter(schema, views, label_names, batch_size)
    if not isinstance(rows, str | os.PathLike):
        yield from converter.convert_object(rows)
        return
    name, options = parse_selection(os.fspath(rows))
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on an unknown user)
    is_registered = isinstance(rows, str) and name in get_registry().datasets
    with prefix_errors_with_path(path):
        is_table = not is_registered and find_table_iterator(path, options.get("format")) is not None
    if not is_table:
        yield from converter.convert_object(load_dataset(rows))
        return
    features = schema.features if schema else ()
    text_columns = [feature.name for feature in features if feature.type not in ("number", "boolean")]
    text_columns += schema.identifiers if schema else ()
    for table in iterate_frames(path, batch_size=batch_size, text_columns=text_columns, **options):
        frame = table.frame
        # Without a header on either side, a file of only the features is matched by position.
        names = [*frame.columns, *(feature.name for feature in features)]
        if frame.shape[1] == len(features) and all(map(is_generated_name, names)):
            frame = frame.set_axis(names[len(features) :], axis=1)
        with prefix_errors_with_path(path):
            batches = converter.convert_frame(frame, table.number_format)
        yield from batches


class _RowConverter:
    """Converts consecutive rows, and counts them for error messages."""

    def __init__(
        self, schema: Schema | None, views: tuple[int, ...], label_names: Sequence[str], batch_size: int
    ) -> None:
        self.schema, self.views, self.label_names = schema, views, label_names
        self.batch_size = batch_size
        self.row_count = 0

    def convert_object(self, rows: Any) -> Iterator[Batch]:
        """Yield the batches of a Dataset, a DataFrame, records or an array."""
        if isinstance(rows, Dataset):
            if self.schema is None or rows.schema is None:
                return self._convert_matrix(rows.X, rows.view_mask)
            if rows.schema.features == self.schema.features:
                return self._split_dataset(rows, pd.DataFrame(index=range(len(rows.Y))))
            return self.convert_frame(build_feature_frame(rows), NumberFormat(), rows.view_mask)
        if isinstance(rows, list | tuple) and rows and isinstance(rows[0], Mapping):
            rows = pd.DataFrame(rows)
        elif isinstance(rows, list | tuple) and rows and np.ndim(rows[0]) == 2:  # One matrix per view.
            blocks = [to_numeric_matrix(block, "rows") for block in rows]
            rows = sparse.hstack(blocks) if any(map(sparse.issparse, blocks)) else np.hstack(blocks)
        elif self.schema is not None and not isinstance(rows, pd.DataFrame) and not sparse.issparse(rows):
            rows = self._add_column_names(rows, self.schema)
        if isinstance(rows, pd.DataFrame):
            return self.convert_frame(rows, NumberFormat())
        return self._convert_matrix(to_numeric_matrix(rows, "rows"), None)

    def _add_column_names(self, rows: Any, schema: Schema) -> Any:
        """Return an array with one column per feature of the table as a DataFrame, and any other as it is."""
        cells = rows if isinstance(rows, np.ndarray) else np.asarray(rows, dtype=object)
        names = [feature.name for feature in schema.features]
        if cells.ndim == 1 and len(names) == 1 and schema.fold_fitted_features:
            return pd.DataFrame(cells, getattr(rows, "index", None) if hasattr(rows, "iloc") else None, names)
        has_text = cells.dtype.kind in "OUS" and any(isinstance(cell, str) for cell in cells[:1].flat)
        return pd.DataFrame(cells, columns=names) if has_text and cells.shape[1:] == (len(names),) else rows

    def convert_frame(
        self, frame: pd.DataFrame, number_format: NumberFormat, view_mask: Array | None = None
    ) -> Iterator[Batch]:
        """Yield the batches of a DataFrame."""
        frame = reset_named_index(frame).set_axis(frame.index)
        names = [str(name).strip() for name in frame.columns]
        schema = self.schema
        feature_names = {feature.name for feature in schema.features} if schema else set()
        is_identifier = np.array(
            [
                (is_identifier_name(name) or name in (schema.identifiers if schema else ()))
                and name not in feature_names
                and name not in self.label_names
                for name in names
            ],
            dtype=bool,
        )
        if schema is None:
            is_identifier &= len(names) > sum(self.views)
            is_label = np.isin(names, self.label_names) & (len(names) > sum(self.views))
            names = [name for name, skip in zip(names, is_identifier | is_label, strict=True) if not skip]
            self._check_width(len(names))
            schema = Schema(tuple(map(Feature, names)), len(self.views))
        # Categories are encoded from the table, and so need no columns in X.
        features = [replace(f, width=0) if f.type == "category" else f for f in schema.features]
        schema = replace(schema, features=tuple(features))
        X, table = encode_new_rows(frame, schema, number_format, self.row_count)
        if view_mask is None or view_mask.shape[1] != schema.view_count:
            view_mask = self._infer_view_mask(X, table, schema)
        return self._split_dataset(
            self._build_dataset(X, table, schema, view_mask), frame.loc[:, is_identifier]
        )

    def _infer_view_mask(self, X: Matrix, table: Any, schema: Schema) -> Array | None:
        """Hide the views that are missing throughout, as `Dataset` does for the training rows."""
        if self.schema is None or table is None or len(self.views) < 2:
            return infer_view_mask(X, self.views, schema.view_count)
        is_observed = np.zeros((X.shape[0], len(self.views)), dtype=bool)
        raw_columns = (column for _, column in table.items())
        for feature, columns in zip(schema.features, schema.slices, strict=True):
            raw_column = next(raw_columns) if feature.type in FOLD_FITTED_TYPES else None
            if feature.width:
                is_observed[:, feature.view] |= ~np.isnan(dense(X[:, columns])).all(axis=1)
            elif feature.type == "category" and raw_column is not None:
                is_observed[:, feature.view] |= raw_column.notna().to_numpy()
        return infer_view_mask(np.where(is_observed, 0, np.nan), [1] * len(self.views), schema.view_count)

    def _convert_matrix(self, X: Matrix, view_mask: Array | None) -> Iterator[Batch]:
        schema, table = self.schema, None
        if schema is not None and (names := [f.name for f in schema.features if not f.width]):
            raise InputError(
                f"The model needs the column {names[0]!r}, which a matrix of numbers does not hold. Pass a "
                "DataFrame or a table file."
            )
        if X.ndim != 2:
            raise InputError(f"rows must have one row per example and two dimensions, not shape {X.shape}.")
        self._check_width(X.shape[1])
        X = to_canonical_csr(X) if sparse.issparse(X) else np.asarray(X, dtype=np.float64)
        if schema is not None:
            pairs = [
                pair
                for pair in zip(schema.features, schema.slices, strict=True)
                if pair[0].type == "category"
            ]
            raw_columns = [decode_one_hot(dense(X[:, columns]), feature.values) for feature, columns in pairs]
            table = build_raw_table([feature.name for feature, _ in pairs], raw_columns)
        if view_mask is None:
            view_mask = infer_view_mask(X, self.views, len(self.views))
        data = self._build_dataset(X, table, schema, view_mask)
        return self._split_dataset(
            data, pd.DataFrame(index=range(self.row_count, self.row_count + X.shape[0]))
        )

    def _check_width(self, column_count: int) -> None:
        if column_count != sum(self.views):
            raise InputError(
                f"The model was fitted on {sum(self.views)} features, but the new rows have {column_count}."
            )

    def _build_dataset(
        self, X: Matrix, table: Any, schema: Schema | None, view_mask: Array | None
    ) -> Dataset:
        if np.isinf(X.data if sparse.issparse(X) else X).any():
            rows, columns = (abs(X) == np.inf).nonzero()
            names = [repr(f.name) for f in schema.features for _ in range(f.width)] if schema else None
            raise InputError(
                f"The column {names[columns[0]] if names else columns[0] + 1} is infinite in row "
                f"{self.row_count + rows[0] + 1}. Give it a value, or mark it as missing."
            )
        return Dataset([[0]], [[0]], "the new rows").replace_fields(
            X=X,
            Y=np.empty((X.shape[0], 0)),
            views=self.views,
            table=table,
            schema=schema,
            view_mask=view_mask,
        )

    def _split_dataset(self, data: Dataset, identifiers: pd.DataFrame) -> Iterator[Batch]:
        data = data.replace_fields(Y=data.Y[:, :0], label_mask=None)
        row_count = len(data.Y)
        self.row_count += row_count
        if row_count <= self.batch_size:
            yield identifiers, data if row_count else None
            return
        for indices in np.array_split(np.arange(row_count), -(-row_count // self.batch_size)):
            yield identifiers.iloc[indices], data.take_rows(indices)
