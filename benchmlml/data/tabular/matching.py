"""Reads new rows with the schema of a training table. Nothing is inferred from the new rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmlml.data.reader_options import format_truncated_list
from benchmlml.data.schema import FOLD_FITTED_TYPES, Feature, Schema
from benchmlml.data.stacking import stack_matrices
from benchmlml.data.tabular.cells import MISSING_AMONG_WORDS, NumberFormat, is_missing
from benchmlml.data.tabular.column_types import factorize_texts
from benchmlml.data.tabular.dates import parse_dates
from benchmlml.data.tabular.features import build_categorical, build_raw_table, encode_one_hot
from benchmlml.data.tabular.frames import convert_to_floats
from benchmlml.data.tabular.table import decode_cells, normalize_token, parse_boolean
from benchmlml.data.tabular.vectors import parse_vectors
from benchmlml.errors import InputError, format_suggestion
from benchmlml.kit.arrays import Array, Matrix


def match_columns(names: Sequence[str], schema: Schema) -> list[list[int]]:
    """Return the indices into `names` of each feature's columns.

    A feature has one column, or for a vector ``v`` also ``v_0``, ``v_1``, ... Features with the same name
    are matched in order.

    Raises
    ------
    InputError
        If a feature has no column, or several.
    """
    indices_by_name = defaultdict(list)
    for index, name in enumerate(names):
        indices_by_name[name.strip()].append(index)
    matches, absent = [], []
    for feature in schema.features:
        required = [feature.name.strip()]
        if feature.type == "vector" and not indices_by_name[required[0]]:
            required = [f"{feature.name}_{index}" for index in range(feature.width)]
        if all(indices_by_name[name] for name in required):
            matches.append([indices_by_name[name].pop(0) for name in required])
        else:
            absent.append(feature.name)
    if absent:
        unused = [name for name, indices in indices_by_name.items() if indices]
        raise InputError(
            f"The new rows lack the column{'s' * (len(absent) > 1)} "
            f"{format_truncated_list(map(repr, absent))}, which the model was fitted on."
            f"{format_suggestion(absent[0], unused)}"
        )
    for feature in schema.features:
        if indices_by_name[feature.name.strip()]:
            raise InputError(f"The new rows have several columns named {feature.name!r}.")
    return matches


def encode_new_rows(
    frame: pd.DataFrame, schema: Schema, number_format: NumberFormat, first_row: int = 0
) -> tuple[Matrix, pd.DataFrame | None]:
    """Return `Dataset.X` and `Dataset.table` for the rows of `frame`, whose columns are matched by name.

    Categories occupy no column of the result's X, since they are encoded from the table.

    Raises
    ------
    InputError
        If a column is absent or a cell is invalid. Rows are numbered from `first_row` + 1.
    """
    matches = match_columns([str(name) for name in frame.columns], schema)
    is_number = [dtype.kind in "biuf" for dtype in frame.dtypes.tolist()]
    blocks: list[Matrix] = []
    raw_columns = []
    number_indices: list[int] = []

    def flush_numbers() -> None:
        if number_indices:
            blocks.append(convert_to_floats(frame.iloc[:, number_indices]))
            number_indices.clear()

    for feature, indices in zip(schema.features, matches, strict=True):
        if is_number[indices[0]] and (feature.type == "number" or len(indices) > 1):
            number_indices += indices
            continue
        values = _parse_column(frame.iloc[:, indices[0]], feature, number_format, first_row)
        if feature.type in FOLD_FITTED_TYPES:
            raw_columns.append(values)
        else:
            flush_numbers()
            blocks.append(values)
    flush_numbers()
    X = stack_matrices(blocks, axis=1) if blocks else np.empty((len(frame), 0))
    return X, build_raw_table([feature.name for feature in schema.fold_fitted_features], raw_columns)


def _parse_column(series: pd.Series, feature: Feature, number_format: NumberFormat, first_row: int) -> Any:
    if feature.type == "date" and series.dtype.kind == "M":
        return pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    if feature.type == "number" and series.dtype.kind == "m":
        return series.dt.total_seconds().to_numpy()[:, None]
    if feature.type == "vector":
        return _parse_vector_column(series, feature)
    codes, texts = factorize_texts(series)
    if feature.type == "category":
        return build_categorical(codes, texts)
    if feature.type == "text":
        values = np.array([None if text in MISSING_AMONG_WORDS else text for text in texts], dtype=object)
        return pd.Series(decode_cells(codes, values, None), dtype="str")
    if feature.type == "date":
        dates = parse_dates(texts, feature.day_first)
        # As in training, a stray word among dates is a missing date. A column without any date is an error.
        if np.isnat(dates).all() and (invalid := [text for text in texts if _has_digits(text)]):
            raise InputError(f"The column {feature.name!r} must hold dates, but it has {invalid[0]!r:.40}.")
        return decode_cells(codes, dates, np.datetime64("NaT", "us"))
    numbers = _parse_scalars(texts, feature, number_format)
    if None in numbers:
        code = numbers.index(None)
        expected = "numbers" if feature.type == "number" else "yes or no"
        raise InputError(
            f"The column {feature.name!r} must hold {expected}, but row "
            f"{first_row + np.argmax(codes == code) + 1} has {texts[code]!r:.40}."
        )
    cells = decode_cells(codes, np.array(numbers, dtype=np.float64))
    return encode_one_hot(cells, len(feature.values))


def _has_digits(text: str) -> bool:
    return any(character.isdigit() for character in text)


def _parse_scalars(texts: Sequence[str], feature: Feature, number_format: NumberFormat) -> list[float | None]:
    """Return the number or the code of each text: NaN if it is missing or unseen, None if it is invalid."""
    if feature.type == "nominal":
        codes = {normalize_token(value): code for code, value in enumerate(feature.values)}
        codes |= {value: code for code, value in enumerate(feature.values)}
        return [codes.get(text, codes.get(normalize_token(text), np.nan)) for text in texts]
    if feature.type == "boolean":
        return [np.nan if is_missing(text) else parse_boolean(text) for text in texts]
    numbers = (number_format.parse_number(text, feature.unit) for text in texts)
    return [parse_boolean(text) if x is None else x for text, x in zip(texts, numbers, strict=True)]


def _parse_vector_column(series: pd.Series, feature: Feature) -> Array:
    cells = series.to_numpy(dtype=object)
    is_blank = [isinstance(cell, str) and (is_missing(cell.strip()) or cell == "[]") for cell in cells]
    observed = series.notna().to_numpy() & ~np.array(is_blank, dtype=bool)
    result = np.full((len(cells), feature.width), np.nan)
    try:
        result[observed] = parse_vectors([np.zeros(feature.width), *cells[observed]])[1:]
    except ValueError as error:
        raise InputError(f"The column {feature.name!r} must hold vectors, but {error}.") from None
    return result
