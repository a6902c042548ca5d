"""Plain text, the same in a terminal and in a file."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from tabulate import tabulate

from benchmlml.reporting.document import Block, Heading, Listing, Paragraph, Table, split_column_blocks
from benchmlml.reporting.text_utils import escape_control_characters, escape_multiline_text

COLUMN_GAP = 2
FILE_WIDTH = 160
PARAGRAPH_WIDTH = 100


def _get_line_width() -> int:
    return shutil.get_terminal_size((FILE_WIDTH, 0)).columns


def render_blocks(blocks: Iterable[Block]) -> str:
    """Return `blocks` as text that ends in a newline. Charts are omitted, and wide tables are split."""
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                heading = escape_control_characters(text)
                parts.append(f"\n{heading}\n{'=' * cell_len(heading)}")
            case Paragraph(text):
                parts.append(wrap_text(text))
            case Listing(text):
                parts.append("\n".join(f"    {line}" for line in escape_multiline_text(text)))
            case Table():
                parts.append(_render_table(block))
    return "\n\n".join(parts).strip("\n") + "\n"


def wrap_text(text: str, indent: str = "") -> str:
    """Escape and wrap `text`, with `indent` before each line but the first."""
    return textwrap.fill(
        escape_control_characters(text),
        min(_get_line_width(), PARAGRAPH_WIDTH),
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _format_column(table: Table, index: int) -> list[str]:
    """Return the heading, cells and footer of a column. A space or an asterisk keeps numbers aligned."""
    cells = [row[index] for row in (*table.rows, *table.footer)]
    padding = " " * any(cell.best for cell in cells)
    texts = [table.header[index] + padding, *(cell.text + ("*" if cell.best else padding) for cell in cells)]
    return list(map(escape_control_characters, texts))


def _render_grid(table: Table, columns: Sequence[Sequence[str]], indices: Sequence[int]) -> str:
    rule, header, *lines, _ = tabulate(
        list(zip(*(columns[index] for index in indices), strict=True)),
        colalign=["left" if table.is_text_column(index) else "right" for index in indices],
        disable_numparse=True,
        preserve_whitespace=True,
    ).split("\n")
    body, footer = lines[: len(table.rows)], lines[len(table.rows) :]
    return "\n".join([header, rule, *body, *([rule, *footer] if footer else [])])


def _render_table(table: Table) -> str:
    columns = [_format_column(table, index) for index in range(len(table.header))]
    widths = [max(map(cell_len, column)) + COLUMN_GAP for column in columns]
    blocks = split_column_blocks(table, widths, _get_line_width() + COLUMN_GAP)
    grids = "\n\n".join(_render_grid(table, columns, indices) for indices in blocks)
    legend = "; * best" * any(cell.best for row in table.rows for cell in row)
    return "\n".join([wrap_text(table.title + legend), "", grids, *map(wrap_text, table.notes)])
