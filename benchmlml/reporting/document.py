"""A report before it has a format: headings, paragraphs, tables and charts of plain text and numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

type Value = str | float | None


class Cell(NamedTuple):
    """`text` is displayed, and the unrounded `value` goes into CSV, JSON and DataFrames."""

    text: str
    value: Value = None
    best: bool = False
    failed: bool = False
    second_best: bool = False


@dataclass(frozen=True)
class Heading:
    """The title of a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Text that a format may wrap."""

    text: str


@dataclass(frozen=True)
class Listing:
    """Lines that are shown unchanged, such as a traceback."""

    text: str


@dataclass(frozen=True)
class Table:
    """A table whose first `key_count` columns identify a row.

    `footer` rows summarise the others, and are left out of data formats. A row whose first cell has no
    text continues the group of rows above it. `citations` maps a name in the table to its BibTeX key.
    """

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    footer: Sequence[Sequence[Cell]] = ()
    key_count: int = 1
    citations: Mapping[str, str] = field(default_factory=dict)

    def is_text_column(self, index: int) -> bool:
        """Return whether the column at `index` holds text, which is aligned left, rather than numbers."""
        cells = (row[index] for row in self.rows)
        return index < self.key_count or all(isinstance(c.value, str) and not c.failed for c in cells)


@dataclass(frozen=True)
class Chart:
    """A figure that is not drawn yet: ``draw_figure(*arguments)`` of the `module` in `figures`."""

    name: str
    title: str
    module: str
    arguments: Sequence[Any]
    note: str = ""


class Series(NamedTuple):
    """One line of a chart. `errors` are the half-heights of its error bars, if it has any."""

    x: Sequence[float]
    y: Sequence[float]
    errors: Sequence[float] | None = None


class LinePanel(NamedTuple):
    """One pair of axes with named lines. `x_ticks` maps positions to labels; by default they are integers."""

    title: str
    x_label: str
    y_label: str
    series: Mapping[str, Series]
    x_ticks: Mapping[float, str] | None = None


type Block = Heading | Paragraph | Listing | Table | Chart


def make_text_cell(text: str) -> Cell:
    """Return a cell whose value is its `text`."""
    return Cell(text, text)


def make_number_cell(value: float | None, format_spec: str = ",") -> Cell:
    """Return a cell that shows `value` in `format_spec`, or a dash for None and NaN."""
    return Cell("–") if value is None or value != value else Cell(format(value, format_spec), value)


def split_column_blocks(table: Table, widths: Sequence[int], max_width: int) -> list[list[int]]:
    """Split the column indices of `table` into even blocks within `max_width`, each led by the keys."""
    keys, others = list(range(table.key_count)), list(range(table.key_count, len(widths)))
    available_width = max_width - sum(widths[: table.key_count])
    for size in (-(-len(others) // count) for count in range(1, len(others) + 1)):
        blocks = [others[start : start + size] for start in range(0, len(others), size)]
        if size == 1 or all(sum(widths[index] for index in block) <= available_width for block in blocks):
            return [keys + block for block in blocks]
    return [keys]
