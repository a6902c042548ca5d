"""Infers the type of a column from its cells."""

import contextlib
import datetime
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmlml.data.tabular.cells import (
    MISSING_AMONG_WORDS,
    NumberFormat,
    find_common_unit,
    is_missing,
    is_numeric,
)
from benchmlml.data.tabular.dates import is_date
from benchmlml.data.tabular.table import Column, decode_cells, normalize_token, parse_boolean
from benchmlml.data.tabular.vectors import is_vector, parse_vectors
from benchmlml.kit.arrays import Array

_FEW_CATEGORIES, _MAX_CATEGORIES = 10, 1000
_SAMPLE_SIZE = 100
_NESTED_TYPES = (list, tuple, set, frozenset, dict, np.ndarray)


def infer_column(
    name: str, series: pd.Series, number_format: NumberFormat, is_label: bool
) -> tuple[Column, Array]:
    """Return the typed column for `series`, and its cells as floats.

    Parameters
    ----------
    name : str
    series : Series
        Of any dtype. Cells may be lists, arrays or dicts.
    number_format : NumberFormat
        The format of numbers that are stored as text.
    is_label : bool
        Whether the column is known to hold labels, so that ``1,10`` is two tags and not a number.
    """
    if series.dtype.kind in "biuf":
        return Column(name), series.to_numpy(np.float64, na_value=np.nan)
    if series.dtype.kind == "m":
        return Column(name), series.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    observed = series.notna().to_numpy()
    cell_types = set(map(type, series[observed])) if series.dtype == object else set()
    if series.dtype.kind == "M" or (cell_types and all(issubclass(t, datetime.date) for t in cell_types)):
        dates = pd.to_datetime(series[observed], utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        dates, codes = np.unique(dates, return_inverse=True)
        return Column(name, type="date", parsed=dates), _scatter_codes(codes, observed)
    is_nested = any(issubclass(cell_type, _NESTED_TYPES) for cell_type in cell_types)
    if is_nested and (vectors := _stack_real_vectors(series[observed].tolist())) is not None:
        return Column(name, type="vector", parsed=vectors), _scatter_codes(np.arange(len(vectors)), observed)
    codes, texts = factorize_texts(series)
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.categories.dtype.kind in "iuf":
        return Column(name, texts, "category"), codes
    if not is_nested and (result := _parse_scalars(name, codes, texts, number_format, is_label)):
        return result
    return _infer_text_column(name, codes, texts, number_format, is_nested), codes


def factorize_texts(series: pd.Series) -> tuple[Array, tuple[str, ...]]:
    """Return float codes, NaN for missing and blank cells, and the distinct stripped texts of `series`."""
    if series.dtype == object:
        series = series.map(_format_cell, na_action="ignore")
    codes, distinct = pd.factorize(series)
    indices: dict[str, int] = {}
    new_codes = [
        indices.setdefault(text, len(indices)) if (text := _format_cell(cell).strip()) else np.nan
        for cell in distinct.tolist()
    ]
    return decode_cells(codes, np.array(new_codes, dtype=np.float64)), tuple(indices)


def _format_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, _NESTED_TYPES):
        return json.dumps(cell, ensure_ascii=False, default=_convert_to_json_value)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _convert_to_json_value(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _scatter_codes(codes: Array, observed: Array) -> Array:
    cells = np.full(len(observed), np.nan)
    cells[observed] = codes
    return cells


def _stack_real_vectors(cells: list[Any]) -> Array | None:
    """Return the cells as a matrix, unless they could be lists of tags."""
    with contextlib.suppress(TypeError, ValueError):
        if np.asarray(cells[0]).dtype.kind in "iuf" and ((vectors := parse_vectors(cells)) % 1 > 0).any():
            return vectors
    return None


def _parse_scalars(
    name: str, codes: Array, texts: Sequence[str], number_format: NumberFormat, is_label: bool
) -> tuple[Column, Array] | None:
    """Return the column if all its texts are numbers or booleans."""
    unit = "" if is_label else find_common_unit(texts[:_SAMPLE_SIZE])
    could_be_tags = is_label and any(set(", ") & set(text) or text[:2] in ("00", "01") for text in texts)
    numbers = []
    for text in () if could_be_tags else texts:
        if (number := number_format.parse_number(text, unit)) is None:
            break
        numbers.append(number)
    if len(numbers) == len(texts):
        return Column(name, unit=unit), decode_cells(codes, np.array(numbers, dtype=np.float64))
    if _are_booleans(texts):
        booleans = np.array([parse_boolean(text) for text in texts], dtype=np.float64)
        return Column(name, ("no", "yes"), "boolean"), decode_cells(codes, booleans)
    return None


def _are_booleans(texts: Sequence[str]) -> bool:
    """Return True for yes and no in any spelling, but not for three one-letter codes such as f, n and t."""
    if not all(parse_boolean(text) is not None or is_missing(text) for text in texts):
        return False
    return len({text.lower() for text in texts if len(text) == 1 and text.isalpha()}) <= 2


def _infer_text_column(
    name: str, codes: Array, texts: tuple[str, ...], number_format: NumberFormat, is_nested: bool
) -> Column:
    observed_codes = codes[~np.isnan(codes)].astype(np.intp)
    sample = [texts[code] for code in observed_codes[:: 1 + len(observed_codes) // _SAMPLE_SIZE]]
    sample = [text for text in sample if not is_missing(text)]
    if 2 * sum(map(is_numeric, sample)) > len(sample):
        for code, text in enumerate(texts):
            if number_format.parse_number(text) is None:
                remedy = "Set [decimal=comma] or [decimal=point]" if is_numeric(text) else "Correct it"
                error = (
                    f"The column {name!r} holds numbers, but row {np.argmax(codes == code) + 1} has "
                    f"{text!r:.40}. {remedy}, read the column as categories with [keep={name}], or "
                    f"exclude it with [drop={name}]."
                )
                return Column(name, texts, "category", error)
    if 2 * sum(map(is_date, sample)) > len(sample):
        return Column(name, texts, "date")
    if 2 * sum(map(is_vector, sample[:10])) > len(sample[:10]):
        return _build_vector_column(name, texts, has_fractions="." in "".join(sample))
    return Column(name, texts, "text" if is_nested or _is_free_text(texts, len(codes)) else "category")


def _build_vector_column(name: str, texts: tuple[str, ...], has_fractions: bool) -> Column:
    observed = np.array([not is_missing(text) and text != "[]" for text in texts])
    try:
        vectors = parse_vectors([text for text, is_set in zip(texts, observed, strict=True) if is_set])
    except ValueError as error:
        # Lists of integers that differ in length are identifiers of tags or tokens.
        message = f"The column {name!r} holds vectors, but {error}. Correct it, or use [drop={name}]."
        return Column(name, texts, "text", message if has_fractions else "")
    vectors = decode_cells(_scatter_codes(np.arange(len(vectors)), observed), vectors)
    return Column(name, texts, "vector", parsed=vectors)


def _is_free_text(texts: Sequence[str], row_count: int) -> bool:
    """Return True if two of these hold: the values seldom repeat, they are many, they are sentences."""
    values = {
        normalize_token(text) for text in texts[: 4 * _MAX_CATEGORIES] if text not in MISSING_AMONG_WORDS
    }
    are_sentences = sum(value.count(" ") for value in values) >= 3 * len(values)
    indicator_count = (2 * len(values) > row_count) + (len(values) > _FEW_CATEGORIES) + are_sentences
    return indicator_count >= 2 or len(values) > _MAX_CATEGORIES
