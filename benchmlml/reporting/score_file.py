"""Reads a table of scores from a CSV, TSV, Markdown or Excel file, as people save them."""

from pathlib import Path

from benchmlml.analysis.score_cells import is_name, is_score
from benchmlml.analysis.score_columns import get_column_role, is_row_name_heading
from benchmlml.analysis.score_layout import ScoreEntries, parse_grid
from benchmlml.data.file_io import get_stem, prefix_errors_with_path, read_text
from benchmlml.data.readers.csv_layout import Row, iterate_rows
from benchmlml.errors import InputError

_SEPARATORS = ",;\t|"


def _read_rows(path: Path) -> list[Row]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        from benchmlml.data.readers.xlsx import read_sheet_as_tsv

        return list(iterate_rows(read_sheet_as_tsv(path), "\t"))
    text = read_text(path)
    # A line without a letter or digit is a horizontal rule.
    candidates = [
        [row for row in iterate_rows(text, separator) if any(map(str.isalnum, "".join(row.cells)))]
        for separator in _SEPARATORS
        if separator in text
    ]
    return max(candidates, key=_compute_separator_score, default=[])


def _compute_separator_score(rows: list[Row]) -> tuple[bool, int]:
    """The right separator gives a header, and the most scores."""
    return _find_header_index(rows) is not None, sum(is_score(c) for row in rows[:200] for c in row.cells[1:])


def _find_header_index(rows: list[Row]) -> int | None:
    """The header is the last row of names before the scores. A title may precede it."""
    max_cell_count = max((sum(map(bool, row.cells)) for row in rows), default=0)
    header_index = None
    for index, row in enumerate(rows):
        cells = [cell for cell in row.cells if cell]
        if 2 * len(cells) < max_cell_count or len(cells) < 2:
            continue
        if len({"algorithm", "dataset", "metric"} & set(map(get_column_role, cells))) > 1:
            return index
        if not any(map(is_score, cells[1:])) and any(map(is_name, cells[1:])):
            header_index = index
        elif header_index is None and is_row_name_heading(row.cells[0]):
            return index
        else:
            break
    return header_index


def read_score_entries(path: Path) -> ScoreEntries:
    """Read the scores in a file.

    Parameters
    ----------
    path : Path
        A table in one of the layouts of `parse_grid`.

    Returns
    -------
    ScoreEntries
        Its `captions` are the first heading, any title lines and the file's name.

    Raises
    ------
    InputError
        If the file is unreadable or ambiguous. The message starts with `path`.
    """
    with prefix_errors_with_path(path):
        rows = _read_rows(path)
        if (start := _find_header_index(rows)) is None:
            raise InputError(
                "The table needs a header row that names the algorithms, then one row per dataset."
            )
        header = rows[start].cells
        # A single cell is a remark or a subheading, and a long table may repeat its header.
        body = [row for row in rows[start + 1 :] if sum(map(bool, row.cells)) > 1 and row.cells != header]
        if body and all(len(row.cells) == len(header) + 1 and row.cells[-1] for row in body):
            header = ["", *header]  # R gives the column of row names no heading.
        width = len(header)
        for row in body:
            if any(row.cells[width:]):
                raise InputError(f"Line {row.line} has {len(row.cells)} cells, but the header has {width}.")
        grid = [(row.cells + [""] * width)[:width] for row in body]
        parsed = parse_grid(header, grid, [f"line {row.line}" for row in body], find_names=True)
    remarks = [row for row in rows[start + 1 :] if sum(map(bool, row.cells)) == 1]
    notes = [f"Line {row.line} is left out: it has only {''.join(row.cells)!r:.60}." for row in remarks]
    captions = [*parsed.captions, *(" ".join(row.cells) for row in reversed(rows[:start])), get_stem(path)]
    return ScoreEntries(parsed.entries, [*parsed.notes, *notes], captions)
