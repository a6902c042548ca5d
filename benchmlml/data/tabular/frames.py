"""Converts between pandas DataFrames and tables."""

import numpy as np
import pandas as pd

from benchmlml.data.dataset import Dataset
from benchmlml.data.schema import FOLD_FITTED_TYPES, Feature, Schema
from benchmlml.data.size_limits import check_bytes
from benchmlml.data.tabular.cells import NumberFormat
from benchmlml.data.tabular.column_types import infer_column
from benchmlml.data.tabular.features import decode_one_hot
from benchmlml.data.tabular.table import Column, Table
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, dense

_DEFAULT_NUMBER_FORMAT = NumberFormat()
_TAG_COLUMN_NAMES = ("tags", "labels")


def table_from_frame(
    frame: pd.DataFrame,
    *,
    sizes: list[int] | None = None,
    number_format: NumberFormat = _DEFAULT_NUMBER_FORMAT,
    label_column: object = None,
) -> Table:
    """Infer the type of each column of a DataFrame.

    Parameters
    ----------
    frame : DataFrame
        Of any dtypes. Cells may be lists, arrays or dicts. A named index becomes a column.
    sizes : list of int, optional
        The row count of each file that is stacked in `frame`.
    number_format : NumberFormat
        The format of numbers that are stored as text.
    label_column : object, optional
        The `labels` option. In the column of that name, ``1,10`` is two tags and not a number.

    Returns
    -------
    Table

    Raises
    ------
    InputError
        If `frame` has no rows or no columns.
    """
    frame = reset_named_index(frame)
    if frame.empty:
        raise InputError(f"The table has {frame.shape[0]} rows and {frame.shape[1]} columns.")
    check_bytes(8 * frame.size, "the cells of the table")
    names = [str(name) for name in frame.columns]
    columns = [Column(name) for name in names]
    is_number = np.array([dtype.kind in "biuf" for dtype in frame.dtypes.tolist()])
    if is_number.all():
        return Table(columns, convert_to_floats(frame), sizes or [len(frame)])
    cells = np.empty(frame.shape, order="F")
    cells[:, is_number] = convert_to_floats(frame.iloc[:, is_number])
    for index in np.flatnonzero(~is_number):
        name = names[index]
        is_label = name.lower() in _TAG_COLUMN_NAMES if label_column is None else name == str(label_column)
        columns[index], cells[:, index] = infer_column(name, frame.iloc[:, index], number_format, is_label)
    return Table(columns, cells, sizes or [len(frame)])


def convert_to_floats(frame: pd.DataFrame) -> Array:
    """Return numeric columns as a float64 matrix. Only nullable dtypes need the search for missing cells."""
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes.tolist()):
        return frame.to_numpy(np.float64)
    return frame.to_numpy(np.float64, na_value=np.nan)


def reset_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with each named level of its index as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def build_feature_frame(data: Dataset) -> pd.DataFrame:
    """Return the raw feature columns of a dataset.

    Parameters
    ----------
    data : Dataset

    Returns
    -------
    DataFrame
        One column per feature, named as in the table, or ``x0``, ``x1``, ... without one. A vector
        column ``v`` becomes ``v_0``, ``v_1``, ... Missing text is "". The cells of hidden views are missing.
    """
    if (schema := data.schema) is None:
        views = np.repeat(np.arange(len(data.views)), data.views)
        schema = Schema(tuple(Feature(f"x{index}", view=int(view)) for index, view in enumerate(views)))
    check_bytes(8 * data.X.shape[0] * data.X.shape[1], "the DataFrame of features")
    X = dense(data.X)
    raw_columns = iter(() if data.table is None else data.table.reset_index(drop=True).items())
    columns = []
    for feature, block in zip(schema.features, schema.slices, strict=True):
        if feature.type in FOLD_FITTED_TYPES:
            parts = [next(raw_columns)[1]]
        elif feature.type == "nominal":
            parts = [decode_one_hot(X[:, block], feature.values).rename(feature.name)]
        elif feature.type == "vector":
            parts = [pd.Series(x, name=f"{feature.name}_{j}") for j, x in enumerate(X[:, block].T)]
        else:
            parts = [pd.Series(X[:, block.start], name=feature.name)]
        if data.view_mask is not None:
            parts = [part.where(data.view_mask[:, feature.view]) for part in parts]
        if feature.type == "category":
            # The categories of the dtype would reveal the values of other rows.
            parts = [parts[0].astype("str")]
        columns += [parts[0].fillna("")] if feature.type == "text" else parts
    return pd.concat(columns, axis=1)
