"""The options that assign roles to a table's columns. Every table reader passes them through."""

from collections.abc import Sequence
from dataclasses import dataclass

type ColumnSelector = int | str | Sequence[str] | None
"""A count (6 for the first six columns, -6 for the last six), names, or patterns such as ``label_*``."""


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """The roles that the user has assigned. The roles of all other columns are inferred.

    Attributes
    ----------
    labels : ColumnSelector
        Binary label columns, or one column of tag lists.
    drop : ColumnSelector
        Columns to exclude.
    keep : ColumnSelector
        Columns to use as numbers or categories, although another role would be inferred.
    views : str or sequence of int
        The column count of each view of the numeric and categorical features.
    groups : ColumnSelector
        Columns whose equal values mark the rows that no split may separate.
    timestamps : ColumnSelector
        The column of dates or numbers that orders the rows for the time split.
    split : ColumnSelector
        The column that assigns each row to train, validation or test, or to a fold.
    text : ColumnSelector
        Columns to use as text.
    """

    labels: ColumnSelector = None
    drop: ColumnSelector = None
    keep: ColumnSelector = None
    views: str | Sequence[int] | None = None
    groups: ColumnSelector = None
    timestamps: ColumnSelector = None
    split: ColumnSelector = None
    text: ColumnSelector = None
