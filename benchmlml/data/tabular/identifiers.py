"""Recognises columns that identify a row or a group of rows."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from benchmlml.data.tabular.table import Column, Table
from benchmlml.kit.arrays import Array, dense

type IdentifierType = Literal["identifier", "counter", "repeated"]

_KEY_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*)|.*[a-z]I[dD]")
_ROW_NAME = re.compile(r"(?i)|#|idx|index|no\.?|nr\.?|row|rownames?|unnamed: \d+|__index_level_\d+__")
_ENTITY_NAME = re.compile(
    r"(?i)(patient|subject|participant|respondent|person|student|speaker|author|customer|client|user"
    r"|account|member|employee|device|group)[\W_]?(id|no\.?|nr|num|number|code|key|name)?"
)
_PROPER_NAME = re.compile(r"(?i)(.*[\W_]|file|user)?name")
_CODE = re.compile(r"\D+\d\S*")
_FILE_NAME = re.compile(r".*[\w)]\.(jpe?g|png|tiff?|gif|bmp|wav|mp[34]|flac|txt|pdf|dcm|npy)", re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{5}")
_MIN_ROWS = 10
_SAMPLE_SIZE = 64


def is_identifier_name(name: str) -> bool:
    """Return True for column names such as ``id``, ``patient_id``, ``userId`` and ``index``."""
    return bool(_KEY_NAME.fullmatch(name) or _ROW_NAME.fullmatch(name))


def find_identifiers(table: Table, indices: Iterable[int]) -> dict[int, IdentifierType]:
    """Classify the columns among `indices` that identify rows or groups.

    Returns
    -------
    dict
        By column index: ``"identifier"`` or ``"counter"`` for a column that identifies single rows, and
        ``"repeated"`` for one that appears to identify groups of rows.
    """
    # Most columns of a wide table are excluded here at once: they hold fractions, or few distinct values.
    sample = np.sort(dense(table.cells[:: 1 + table.row_count // _SAMPLE_SIZE]), axis=0)
    is_integer = ~(np.nan_to_num(sample, posinf=0.5, neginf=0.5) % 1).any(axis=0)
    is_varied = 4 * (np.diff(np.nan_to_num(sample), axis=0) > 0).sum(axis=0) >= len(sample)
    identifiers = {}
    for index in indices:
        column = table.columns[index]
        if column.type in ("date", "vector") or 0 < len(column.values) < 3 or not is_integer[index]:
            continue
        is_named = is_identifier_name(column.name) or _ENTITY_NAME.fullmatch(column.name)
        is_candidate = is_named or (not column.error and (column.values or is_varied[index]))
        if is_candidate and (identifier_type := _classify_column(table, index)):
            identifiers[index] = identifier_type
    return identifiers


def _classify_column(table: Table, index: int) -> IdentifierType | None:
    column, cells = table.columns[index], table.get_cells(index)
    # Each file of a pair may number its rows from the start.
    parts = [part[~np.isnan(part)] for part in np.split(cells, np.cumsum(table.sizes)[:-1])]
    observed = np.concatenate(parts)
    if not np.isfinite(observed).all() or (observed % 1).any():
        return None
    if column.type in ("text", "category") and _is_prose(column):
        return None
    distinct_count = sum(len(np.unique(part)) for part in parts)
    if distinct_count >= max(3, 0.9 * len(observed), 0.5 * len(cells)):
        if is_identifier_name(column.name) or (
            column.values and _are_identifier_texts(column, distinct_count)
        ):
            return "identifier"
        if _ENTITY_NAME.fullmatch(column.name) and distinct_count >= _MIN_ROWS:
            return "identifier"
    if not column.values and _is_counter(max(parts, key=len)):
        return "counter"
    return "repeated" if _is_repeated_identifier(column, observed) else None


def _is_prose(column: Column) -> bool:
    """Return True if the values are phrases, as opposed to names, file names or numbered captions."""
    values = column.values[:_SAMPLE_SIZE]
    phrase_count = sum(" " in value or bool(_UNSPACED_SCRIPT.search(value)) for value in values)
    if column.type != "text" or 4 * phrase_count < len(values) or _KEY_NAME.fullmatch(column.name):
        return False
    is_short = sum(value.count(" ") for value in values) < 2.5 * len(values)
    if is_short and (_PROPER_NAME.fullmatch(column.name) or _is_entity_name(column.name)):
        return False
    return len(_list_templates(values)) > 1 and not all(map(_FILE_NAME.fullmatch, values))


def _is_entity_name(name: str) -> bool:
    # The subject of a message is text, and a group of words is a category.
    return bool(_ENTITY_NAME.fullmatch(name)) and name.lower() not in ("subject", "group")


def _list_templates(values: Sequence[str]) -> set[str]:
    return {re.sub(r"\d+", "0", value) for value in values}


def _are_identifier_texts(column: Column, distinct_count: int) -> bool:
    if distinct_count >= _MIN_ROWS or _PROPER_NAME.fullmatch(column.name):
        return True
    return all(map(_CODE.fullmatch, column.values))


def _is_counter(integers: Array) -> bool:
    """Return True if the integers number the rows: with gaps, in any order, or with a restart."""
    count, distinct = len(integers), np.unique(integers)
    if len(distinct) < _MIN_ROWS or 2.2 * len(distinct) < count or np.abs(distinct).max() >= 2**63:
        return False
    steps = np.diff(integers)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    if (steps == 1).mean() >= 0.8 or (is_sorted and len(distinct) >= max(2 * _MIN_ROWS, 0.9 * count)):
        return True
    stride = np.gcd.reduce(np.diff(distinct).astype(np.uint64))
    range_size = (distinct[-1] - distinct[0]) / stride + 1
    repeat_count = count - len(distinct)
    # A measurement repeats at least as often as uniform draws from its range (the birthday problem).
    expected_repeat_count = count + range_size * np.expm1(count * np.log1p(-1 / range_size))
    is_dense = repeat_count == 0 and range_size <= 1.25 * count
    return bool(is_dense or (10 * repeat_count <= count and expected_repeat_count >= 12 + 4 * repeat_count))


def _is_repeated_identifier(column: Column, cells: Array) -> bool:
    counts = np.unique(cells, return_counts=True)[1]
    if len(counts) < 3 or len(counts) == len(cells):
        return False
    # The count of a word such as "id" or "user" is small, and 0 in most rows.
    if not column.values and 2 * np.count_nonzero(cells) < len(cells) and cells.max() < 100:
        return False
    if _KEY_NAME.fullmatch(column.name):
        return True
    values = column.values[:_SAMPLE_SIZE]
    if _ENTITY_NAME.fullmatch(column.name):
        if all(map(_CODE.fullmatch, values)):
            return len(counts) >= min(_MIN_ROWS, len(cells) / 3)
        return _is_entity_name(column.name) and len(counts) >= 2 * _MIN_ROWS
    if len(counts) < max(_MIN_ROWS, len(cells) / 50):
        return False
    if values:
        is_code = re.compile(r"(?=(\D*\d){3})[\w#-]+").fullmatch
        return len(set(map(len, values))) == 1 and all(map(is_code, values))
    # Rows of one group are adjacent. Sorted values could be a measurement, unless they are very many.
    steps = np.diff(cells)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    is_contiguous = np.count_nonzero(steps) + 1 == len(counts) and 1.5 * len(counts) <= len(cells)
    return bool(is_contiguous and (not is_sorted or len(counts) >= max(2 * _MIN_ROWS, len(cells) / 10)))
