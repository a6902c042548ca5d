"""Decides whether the first rows of delimited text are a header, a row of units or data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from benchmlml.data.tabular.cells import MISSING, is_missing, is_numeric
from benchmlml.data.tabular.table import parse_boolean
from benchmlml.errors import InputError

_PLAIN_NUMBER_LINES = re.compile(r"(?:-?\d++(?:[.,]\d++)?+(?:[eE][-+]?\d++)?+\n)++")
_COMMON_NAME = re.compile(r"(?i)(.*[\W_])?(labels?|tags?|targets?|text|title|sentence|comment|id)")
_BRACKETED_UNIT = re.compile(r"\([^'\",]*\)|\[[^'\",]*\]")
_MIN_CERTAIN_RUN_LENGTH = 5


@dataclass(frozen=True)
class ColumnSample:
    """The first cells of a column that are not missing. Without cells, both flags are True."""

    cells: Sequence[str]
    is_numeric: bool
    is_binary: bool

    @classmethod
    def from_cells(cls, cells: Sequence[str]) -> Self:
        """Classify the stripped `cells`."""
        # One match per column is much faster than one per cell, which matters for wide tables.
        if not (is_plain := bool(_PLAIN_NUMBER_LINES.fullmatch("\n".join(cells) + "\n"))):
            cells = [cell for cell in cells if not is_missing(cell)]
        return cls(cells, is_plain or all(map(is_numeric, cells)), None not in map(parse_boolean, set(cells)))

    @property
    def has_values(self) -> bool:
        """Whether the column holds numbers or booleans."""
        return bool(self.cells) and (self.is_numeric or self.is_binary)


def is_value(cell: str) -> bool:
    """Return True if `cell` is a number or a boolean."""
    return parse_boolean(cell) is not None or is_numeric(cell)


def has_header(row: list[str], columns: list[ColumnSample]) -> bool:
    """Return True if `row` has names where the `columns` below it have values, or if it numbers them.

    Raises `InputError` if the evidence conflicts.
    """
    name_votes, binary_votes = [], []
    for cell, column in zip(row, columns, strict=False):
        if column.has_values and not is_missing(cell):
            name_votes.append(not (is_numeric(cell) if column.is_numeric else is_value(cell)))
            if column.is_binary:
                binary_votes.append(name_votes[-1])
    if not name_votes:
        return not any(map(is_numeric, row)) or _is_numbered_header(row, columns)
    if (
        all(name_votes)
        or (binary_votes and all(binary_votes))
        or sum(name_votes) > max(1, len(name_votes) / 2)
    ):
        return True
    if _is_numbered_header(row, columns):
        return True
    if any(name_votes):
        raise InputError(
            "The first row mixes names and numbers. Specify whether it is a header: "
            "[header=true] or [header=false]."
        )
    return False


def _is_numbered_header(row: list[str], columns: list[ColumnSample]) -> bool:
    """Return True if the numbers in `row` are runs such as 0, 1, 2 that do not fit the values below them."""
    numbered = [(cell, column) for cell, column in zip(row, columns, strict=False) if is_numeric(cell)]
    if not numbered or not all(_is_small_integer(cell) for cell, _ in numbered):
        return False
    runs: list[list[int]] = []
    for cell, _ in numbered:
        if runs and int(cell) == runs[-1][-1] + 1:
            runs[-1].append(int(cell))
        else:
            runs.append([int(cell)])
    # Concatenating the default column names of features and labels gives two runs.
    if len(runs) > 2 or any(run[0] > 1 or len(run) < 2 for run in runs[1:]):
        return False
    if any(_is_column_name(cell, column.cells) for cell, column in zip(row, columns, strict=False)):
        return len(runs[0]) > 1 or runs == [[0]]
    samples = [column.cells for _, column in numbered if column.cells]
    fractional_count = sum(all("." in cell or "," in cell for cell in cells) for cells in samples)
    if min(len(runs[0]), fractional_count) > 2:
        return True
    next_row = [int(cells[0]) for cells in samples if _is_small_integer(cells[0])]
    if len(next_row) == len(numbered) > 2 and next_row == list(
        range(next_row[0], next_row[0] + len(next_row))
    ):
        return False
    has_misfit = any(column.has_values and column.is_binary and int(cell) > 1 for cell, column in numbered)
    is_long = max(map(len, runs)) >= _MIN_CERTAIN_RUN_LENGTH
    return runs[0][0] <= 1 and (is_long or (has_misfit and len(runs[0]) > 1))


def _is_small_integer(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 10


def _is_column_name(cell: str, cells_below: Sequence[str]) -> bool:
    """Return True if `cell` is a customary column name, or is one word above sentences."""
    if " " in cell or not cells_below or cell in cells_below or is_value(cell) or is_missing(cell):
        return False
    is_above_sentences = len(cells_below) > 2 and all(text.count(" ") > 1 for text in cells_below)
    return is_above_sentences or bool(_COMMON_NAME.fullmatch(cell))


def is_units_row(row: list[str], columns: list[ColumnSample]) -> bool:
    """Return True if the text in `row`, which has no value, is in brackets or above columns of values."""
    for cell, column in zip(row, columns, strict=False):
        is_bracketed = _BRACKETED_UNIT.fullmatch(cell) and not any(
            map(_BRACKETED_UNIT.fullmatch, column.cells)
        )
        if (cell[:1].isdigit() and "/" not in cell) or not (
            is_missing(cell) or column.has_values or is_bracketed
        ):
            return False
    return any(column.has_values for column in columns) and not set(row) <= set(MISSING)
