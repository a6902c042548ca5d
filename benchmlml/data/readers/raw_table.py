"""The records that pass between a table format and the code that interprets its columns."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from benchmlml.data.tabular.cells import NumberFormat

INDEX_COLUMN_NAME = "#"
"""The name of a first column whose header cell is empty, as pandas and R write their row index."""

_GENERATED_NAME = re.compile(r"column \d+")


@dataclass(frozen=True)
class ReadRequest:
    """How to read a table file.

    Attributes
    ----------
    block_size : int or None
        The approximate number of bytes per table. None reads the whole file as one table.
    text_columns : frozenset of str
        The columns of a text format that are not parsed as numbers.
    is_partial : bool
        Whether the file may hold only features or only labels. It may then have one column.
    """

    block_size: int | None = None
    text_columns: frozenset[str] = frozenset()
    is_partial: bool = False


@dataclass(frozen=True)
class RawTable:
    """Rows of a file, before the types and roles of the columns are inferred.

    Attributes
    ----------
    frame : DataFrame
        The cells. Column names are strings, and may repeat.
    number_format : NumberFormat
        The format of the numbers that are still text.
    notes : tuple of str
        Sentences on what was skipped.
    default_options : mapping
        The column options that the format implies.
    has_column_order : bool
        False if the format gives the order of the columns no meaning.
    blank_rows : tuple of int
        The rows that consist only of separators and missing values. They are not examples, but they
        count where rows are matched by position.
    """

    frame: pd.DataFrame
    number_format: NumberFormat = field(default_factory=NumberFormat)
    notes: tuple[str, ...] = ()
    default_options: Mapping[str, str] = field(default_factory=dict)
    has_column_order: bool = True
    blank_rows: tuple[int, ...] = ()

    def drop_blank_rows(self) -> Self:
        """Return the table without its `blank_rows`."""
        if not self.blank_rows:
            return self
        return replace(
            self, frame=self.frame.drop(index=list(self.blank_rows)).reset_index(drop=True), blank_rows=()
        )


type TableIterator = Callable[..., Iterator[RawTable]]
"""`iterate_tables(path, request, **format_options)` of a table format."""


def generate_column_name(index: int) -> str:
    """Return the name of the unnamed column at the 0-based `index`."""
    return f"column {index + 1}"


def is_generated_name(name: str) -> bool:
    """Return True if `generate_column_name` returns `name` for some index."""
    return bool(_GENERATED_NAME.fullmatch(name))


def drop_empty_unnamed_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns that a margin or trailing separators create."""
    is_kept = np.array(
        [name != INDEX_COLUMN_NAME and not is_generated_name(name) for name in frame.columns.tolist()]
    )
    for rows in (frame.iloc[:1], frame):  # The first row decides nearly every column.
        if not is_kept.all():
            is_kept[~is_kept] = rows.iloc[:, ~is_kept].notna().any().to_numpy()
    return frame if is_kept.all() else frame.iloc[:, is_kept]
