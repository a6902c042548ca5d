"""Infers the separator, the header and the first data row of delimited text from its first lines."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from benchmlml.data.readers.csv_header import ColumnSample, has_header, is_units_row, is_value
from benchmlml.data.readers.raw_table import INDEX_COLUMN_NAME, ReadRequest, generate_column_name
from benchmlml.data.tabular.cells import NumberFormat, infer_number_format, is_numeric
from benchmlml.errors import InputError

NO_SEPARATOR = "\x1f"
"""The separator of a file with one column: a character that does not occur in text."""

_SEPARATORS = "\t;,|"
_MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS, _MIN_SAMPLE_ROWS = 40, 500, 5


@dataclass(frozen=True)
class Row:
    """The stripped cells of a row, the number of its last line, and the offset of the text after it."""

    cells: list[str]
    line: int
    end: int


@dataclass(frozen=True)
class CsvLayout:
    """The structure of a delimited file.

    Attributes
    ----------
    separator : str
    names : list of str
        The column names; generated where the file has none.
    min_cell_count : int
        The number of cells that a row needs: trailing unnamed columns may be omitted.
    offset, line_count : int
        The number of characters and of lines before the first data row.
    text_indices : set of int
        The columns that are not parsed as numbers.
    number_format : NumberFormat
    notes : tuple of str
        Sentences on the lines that are skipped.
    """

    separator: str
    names: list[str]
    min_cell_count: int
    offset: int
    line_count: int
    text_indices: set[int]
    number_format: NumberFormat
    notes: tuple[str, ...]


def iterate_rows(text: str, separator: str, line_count: int = 0) -> Iterator[Row]:
    """Yield the rows of `text` that are not blank. `line_count` lines precede `text` in its file."""
    offset = 0

    def iterate_lines() -> Iterator[str]:
        nonlocal offset, line_count
        while offset < len(text):
            start, offset, line_count = offset, text.find("\n", offset) + 1 or len(text), line_count + 1
            yield text[start:offset].strip() if separator == " " else text[start:offset]

    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole document.
    for cells in csv.reader(iterate_lines(), delimiter=separator, skipinitialspace=True):
        if any(stripped_cells := [cell.strip() for cell in cells]) or (
            cells == [""] and '"' in text[offset - 3 : offset]
        ):
            yield Row(stripped_cells, line_count, offset)


def infer_layout(
    text: str, request: ReadRequest, header: object, decimal: object, separator: str | None
) -> CsvLayout:
    """Return the layout of the file that starts with `text`. The last three arguments may be None."""
    if header not in (None, True, False):
        raise InputError(f"header must be true or false, not {header!r}.")
    if request.is_partial and _has_single_column(text, request.text_columns):
        separator = NO_SEPARATOR
    separator = separator or _infer_separator(text)
    sample = _sample_rows(text, separator)
    width = _find_most_common_width(sample)
    if not sample or (width < 2 and separator != NO_SEPARATOR):
        raise InputError(
            "The file is not a table: no comma, semicolon, tab, bar or space divides its lines into columns."
        )
    title_count = _count_title_rows(sample, width) if width > 1 else 0
    notes = [f"Skipped line {row.line} as a title: {_format_row(row)}." for row in sample[:title_count]]
    first_row, *body = sample[title_count:]
    names = first_row.cells
    if len(names) == width - 1 and any(row.cells[-1] for row in body):
        _check_row_names(first_row, body)
        names = ["", *names]
    units_row = None
    if header is not False and len(body) > 1 and not any(map(is_value, body[0].cells)):
        units_row = body[0] if is_units_row(body[0].cells, _sample_columns(body[1:])) else None
    columns = _sample_columns(body[1:] if units_row else body)
    if header or (
        header is None and (not request.text_columns.isdisjoint(names) or has_header(names, columns))
    ):
        last_skipped_row = units_row or first_row
        if units_row:
            notes.append(f"Skipped line {units_row.line} as a row of units: {_format_row(units_row)}.")
        unnamed_first_column = INDEX_COLUMN_NAME
    else:
        last_skipped_row = sample[title_count - 1] if title_count else Row([], 0, 0)
        names, body, unnamed_first_column = [], [first_row, *body], ""
    min_cell_count = max((number for number, name in enumerate(names, 1) if name), default=width)
    names = [
        name or (unnamed_first_column if index == 0 else "") or generate_column_name(index)
        for index, name in enumerate(names + [""] * (width - len(names)))
    ]
    text_indices = {index for index, column in enumerate(columns) if not column.is_numeric}
    text_indices |= {index for index, name in enumerate(names) if name in request.text_columns}
    number_format = infer_number_format(
        (
            cell
            for row in body
            for name, cell in zip(names, row.cells, strict=False)
            if name not in request.text_columns
        ),
        decimal,
    )
    return CsvLayout(
        separator,
        names,
        min_cell_count,
        last_skipped_row.end,
        last_skipped_row.line,
        text_indices,
        number_format,
        tuple(notes),
    )


def _format_row(row: Row) -> str:
    return f"{' '.join(filter(None, row.cells))!r:.60}"


def _sample_rows(text: str, separator: str) -> list[Row]:
    sample: list[Row] = []
    for row in itertools.islice(iterate_rows(text, separator), _MAX_SAMPLE_ROWS):
        sample.append(row)
        if len(sample) > _MIN_SAMPLE_ROWS and len(sample) * len(row.cells) > _MAX_SAMPLE_CELLS:
            break
    return sample


def _sample_columns(rows: list[Row]) -> list[ColumnSample]:
    columns = itertools.zip_longest(*(row.cells for row in rows), fillvalue="")
    return list(map(ColumnSample.from_cells, columns))


def _find_most_common_width(sample: list[Row]) -> int:
    """Return the most common cell count among the rows that have several cells, or else 1."""
    counts = Counter(len(row.cells) for row in sample if len(row.cells) > 1)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _has_single_column(text: str, text_columns: frozenset[str]) -> bool:
    """Return True if the first line is one cell, and is not a title above rows of equal width."""
    sample = _sample_rows(text, NO_SEPARATOR)
    if not sample or sample[0].cells[0] in text_columns:
        return bool(sample)
    if re.search(f"[{_SEPARATORS}]", sample[0].cells[0]):
        return False
    for separator in _SEPARATORS + " " * (" " in sample[0].cells[0]):
        rows = _sample_rows(text, separator)
        widths = {len(row.cells) for row in rows[len(rows) // 2 :]}
        if len(widths) == 1 and min(widths) > 1 and (separator != " " or len(rows[0].cells) in widths):
            return False
    return True


def _infer_separator(text: str) -> str:
    """Return the separator that gives the most numbers in rows of equal width.

    A separator that also divides the first line takes precedence over one that occurs only within cells.
    """

    def compute_score(separator: str) -> tuple[bool, bool, int, int]:
        sample = _sample_rows(text, separator)
        width = _find_most_common_width(sample)
        regular_rows = [row for row in sample if len(row.cells) == width > 1]
        value_count = sum(sum(map(is_value, row.cells)) for row in regular_rows[-5:])
        is_regular = 2 * len(regular_rows) > len(sample)
        return is_regular, is_regular and len(regular_rows) == len(sample), value_count, len(regular_rows)

    candidates = [separator for separator in _SEPARATORS if separator in text[: 2**16]] or [" "]
    return candidates[0] if len(candidates) == 1 else max(candidates, key=compute_score)


def _count_title_rows(sample: list[Row], width: int) -> int:
    """Count the leading rows that are titles or comments: text, in far fewer cells than the table has."""
    max_cell_count = max(sum(map(bool, row.cells)) for row in sample)
    for index, (row, next_row) in enumerate(itertools.pairwise(sample)):
        cells = [cell for cell in row.cells if cell] or [" "]
        is_short = len(cells) == 1 or 2 * len(cells) <= max_cell_count or len(row.cells) < width - 1
        if not (is_short or len(row.cells) != width):
            return index
        is_example = is_value(cells[0]) or sum(map(is_value, cells)) > 1
        # Any irregular row is a title if it is marked as a comment, or if the header follows it.
        is_irregular = len(cells) == 1 or len(row.cells) != width
        is_above_header = len(next_row.cells) == width and not any(map(is_value, next_row.cells))
        if not ((is_short and not is_example) or (is_irregular and (cells[0][0] == "#" or is_above_header))):
            return index
    return len(sample) - 1


def _check_row_names(header: Row, body: list[Row]) -> None:
    """Accept a header that is one cell short only if the first column holds row names, as R writes them."""
    first_cells = [row.cells[0] for row in body]
    if len(set(first_cells)) < len(first_cells) or any(
        is_numeric(cell) and not cell.isdecimal() for cell in first_cells
    ):
        raise InputError(
            f"Line {header.line} has {len(header.cells)} values, "
            f"but the lines below have {len(header.cells) + 1}."
        )
