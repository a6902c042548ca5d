"""Encodes the feature columns of a table as `Dataset.X`, `Dataset.table` and a schema."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from benchmlml.data.reader_options import format_truncated_list
from benchmlml.data.schema import Feature
from benchmlml.data.size_limits import check_bytes
from benchmlml.data.stacking import stack_matrices, stack_view_blocks
from benchmlml.data.tabular.cells import MISSING_AMONG_WORDS
from benchmlml.data.tabular.dates import infer_day_first, read_dates
from benchmlml.data.tabular.table import Table, decode_cells, normalize_token, parse_boolean, unify_spellings
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix

if TYPE_CHECKING:  # Tables of numbers load without pandas, which takes 0.4 s to import.
    import pandas as pd

MAX_DENSE_CATEGORIES = 100


@dataclass(frozen=True)
class EncodedColumn:
    """A feature, its block of `Dataset.X` and its raw values.

    `block` is None if the column `index` of the table's cells is the block, or if the width is 0.
    """

    index: int
    feature: Feature
    block: Matrix = None
    raw_values: Any = None
    note: str = ""


def encode_column(table: Table, index: int, role: str) -> EncodedColumn:
    """Encode column `index`, whose `role` is "feature", "keep" or "text".

    Raises
    ------
    InputError
        If the column has an invalid cell.
    """
    column = table.columns[index]
    name = column.name
    if role == "text" or (column.type == "text" and role != "keep" and not column.error):
        import pandas as pd

        texts = pd.Series(table.get_texts(index), dtype="str")
        return EncodedColumn(
            index, Feature(name, "text", 0), raw_values=texts.mask(texts.isin(MISSING_AMONG_WORDS))
        )
    if column.error and not (role == "keep" and column.type == "category"):
        raise InputError(column.error)
    if column.type == "number":
        return EncodedColumn(index, Feature(name, unit=column.unit))
    if column.type == "vector" and column.parsed is not None:
        vectors = decode_cells(table.get_cells(index), column.parsed)
        return EncodedColumn(index, Feature(name, "vector", vectors.shape[1]), vectors)
    if column.type == "date" and not (role == "keep" and column.values):
        return _encode_dates(table, index)
    if column.type in ("nominal", "boolean"):
        values = order_binary_values(column.values)
        feature = Feature(name, "nominal", get_one_hot_width(len(values)), values=values)
        feature = Feature(name, "boolean") if column.is_yes_or_no else feature
        if len(values) > 2:
            return EncodedColumn(index, feature, encode_one_hot(table.get_cells(index), len(values)))
        is_reversed = values != column.values or (len(values) == 1 and parse_boolean(values[0]))
        return EncodedColumn(index, feature, 1 - table.get_cells(index)[:, None] if is_reversed else None)
    categories = build_categorical(table.get_cells(index), column.values)
    category_count = len(categories.categories)
    codes = np.where(categories.codes < 0, np.nan, categories.codes.astype(np.float64))
    feature = Feature(
        name, "category", get_one_hot_width(category_count), values=tuple(categories.categories)
    )
    return EncodedColumn(index, feature, encode_one_hot(codes, category_count), categories)


def _encode_dates(table: Table, index: int) -> EncodedColumn:
    column = table.columns[index]
    day_first = infer_day_first(column.values)
    dates = read_dates(table, index, bool(day_first))
    notes = [f"Read the dates in {column.name!r} with the month first."] if day_first is None else []
    if invalid_count := np.count_nonzero(np.isnat(dates) & ~np.isnan(table.get_cells(index))):
        notes.append(f"Read {invalid_count} cells of {column.name!r} that are not dates as missing.")
    feature = Feature(column.name, "date", 0, day_first=bool(day_first))
    return EncodedColumn(index, feature, raw_values=dates, note=" ".join(notes))


def build_categorical(codes: Array, texts: Sequence[str]) -> pd.Categorical:
    """Return `texts[codes]` with one spelling per category, in alphabetical order with no before yes."""
    import pandas as pd

    spellings = unify_spellings(text for text in texts if text not in MISSING_AMONG_WORDS)
    categories = order_binary_values(tuple(sorted(set(spellings.values()), key=normalize_token)))
    indices = {category: index for index, category in enumerate(categories)}
    new_codes = np.array([indices[spellings[text]] if text in spellings else -1 for text in texts], np.intp)
    return pd.Categorical.from_codes(decode_cells(codes, new_codes, -1), pd.Index(categories, dtype="str"))


def order_binary_values(values: tuple[str, ...]) -> tuple[str, ...]:
    """Return `values`, reversed if there are two and the first means yes or only the second means no."""
    if len(values) != 2:
        return values
    first, second = map(parse_boolean, values)
    return values[::-1] if first or (first is None and second is False) else values


def get_one_hot_width(value_count: int) -> int:
    """Return the number of columns that `encode_one_hot` produces."""
    return value_count if value_count > 2 else 1


def encode_one_hot(codes: Array, value_count: int) -> Matrix:
    """Return one column per value, or the codes for at most two values. A NaN code is NaN in all columns."""
    if value_count <= 2:
        return codes[:, None]
    missing = np.isnan(codes)
    check_bytes(12 * value_count * int(missing.sum()), "the missing values of a nominal column")
    missing_row = sparse.csr_array(np.full((1, value_count), np.nan))
    patterns = sparse.vstack([sparse.eye_array(value_count), missing_row], "csr")
    block = patterns[np.where(missing, value_count, codes).astype(np.intp)]
    return block if value_count > MAX_DENSE_CATEGORIES else block.toarray()


def decode_one_hot(block: Array, values: tuple[str, ...]) -> pd.Series:
    """Return the strings that `encode_one_hot` encoded as `block`; NaN for a row that encodes none."""
    import pandas as pd

    codes = block[:, 0] if block.shape[1] == 1 else np.where(block.sum(axis=1) == 1, block.argmax(axis=1), -1)
    codes = np.where(np.isin(codes, np.arange(len(values))), codes, -1)
    return pd.Series(decode_cells(codes, np.array(values, dtype=object), None), dtype="str")


def build_feature_matrix(table: Table, columns: Sequence[EncodedColumn]) -> Matrix:
    """Return `Dataset.X`.

    Raises
    ------
    InputError
        If a value is infinite.
    """
    columns = [column for column in columns if column.feature.width]
    if not columns:
        return np.empty((table.row_count, 0))
    blocks = []
    for is_copy, run in groupby(columns, lambda column: column.block is None):
        adjacent = list(run)
        blocks += (
            [table.take_columns([c.index for c in adjacent])] if is_copy else [c.block for c in adjacent]
        )
    X = stack_matrices(blocks, axis=1)
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        rows, indices = (abs(X) == np.inf).nonzero()
        names = np.repeat([c.feature.name for c in columns], [c.feature.width for c in columns])
        raise InputError(
            f"The column {str(names[indices[0]])!r} is infinite in row {rows[0] + 1}. "
            "Give it a value, or mark it as missing."
        )
    return sparse.csr_array(X) if sparse.issparse(table.cells) else stack_view_blocks([[X]])[0]


def build_raw_table(names: Sequence[str], raw_columns: Sequence[Any]) -> pd.DataFrame | None:
    """Return `Dataset.table`: the raw values of the categories, text and dates, or None without any."""
    if not raw_columns:
        return None
    import pandas as pd

    return pd.DataFrame(dict(enumerate(raw_columns))).set_axis(names, axis=1)


def assign_views(
    features: Sequence[Feature], counts: tuple[int, ...] | None
) -> tuple[list[Feature], tuple[int, ...]]:
    """Return `features` with their view indices, and the widths of the views of `Dataset.X`.

    `counts` divide the scalar features, counted before or after one-hot encoding. Each vector column and
    each text column is a further view. Dates join the first view of scalars, or else form their own.

    Raises
    ------
    InputError
        If `counts` do not match the scalar features.
    """
    widths = [feature.width for feature in features if feature.type != "vector" and feature.width]
    if counts is None:
        counts = (sum(widths),) if widths else ()
    elif sum(counts) == len(widths):
        counts = tuple(sum(widths[start:stop]) for start, stop in pairwise(accumulate(counts, initial=0)))
    starts = list(accumulate(widths, initial=0))
    if sum(counts) != sum(widths) or not set(accumulate(counts)).issubset(starts):
        encoded = f", or {sum(widths)} after one-hot encoding" if sum(widths) > len(widths) else ""
        raise InputError(
            f"The views {counts} add up to {sum(counts)} columns, but there are {len(widths)}{encoded}. "
            "They must divide the numeric and categorical features, and cannot divide one of them."
        )
    scalar_views = iter(np.searchsorted(np.cumsum(counts), starts, side="right").tolist())
    vector_widths = tuple(feature.width for feature in features if feature.type == "vector")
    has_date_view = not counts and any(feature.type == "date" for feature in features)
    next_views = {"vector": len(counts), "text": len(counts) + len(vector_widths) + has_date_view}
    result = []
    for feature in features:
        if feature.type in next_views:
            view = next_views[feature.type]
            next_views[feature.type] += 1
        else:
            view = next(scalar_views) if feature.width else len(vector_widths) if has_date_view else 0
        result.append(replace(feature, view=view) if view else feature)
    return result, counts + vector_widths


def describe_features(columns: Sequence[EncodedColumn], X: Matrix) -> list[str]:
    """Return notes on how the features are encoded and imputed."""
    names: dict[str, list[str]] = {}
    incomplete = np.isnan(np.asarray(abs(X).sum(axis=0) if X.shape[1] else ())).tolist()
    start = 0
    for column in columns:
        feature = column.feature
        if feature.type in ("nominal", "category") and feature.width > 1:
            names.setdefault("one-hot", []).append(f"{feature.name!r} ({feature.width})")
        elif feature.type in ("text", "date", "vector"):
            names.setdefault(feature.type, []).append(repr(feature.name))
        is_incomplete = incomplete[start] if feature.width else False
        if is_incomplete or (feature.type == "date" and np.isnat(column.raw_values).any()):
            is_zeroed = feature.type == "category" and feature.width > 1
            names.setdefault("zeroed" if is_zeroed else "imputed", []).append(repr(feature.name))
        start += feature.width
    templates = {
        "one-hot": "Made a column of each value of {}.",
        "text": "Took {} as text: TF-IDF of word and character n-grams, fitted in each fold, one view each.",
        "date": "Took {} as dates: year, month, day, weekday and time of day are features.",
        "vector": "Took {} as vectors, one view each.",
        "imputed": "Missing values in {} are imputed with the mean of each fold's training rows.",
        "zeroed": "A missing category in {} is 0 in all of its columns.",
    }
    notes = [
        text.format(format_truncated_list(names[key])) for key, text in templates.items() if key in names
    ]
    return notes + [column.note for column in columns if column.note]
