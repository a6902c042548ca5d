"""GitHub-flavoured Markdown."""

import functools
import re
from collections.abc import Iterable

from tabulate import tabulate

from benchmlml.reporting.document import Block, Cell, Chart, Heading, Listing, Paragraph, Table
from benchmlml.reporting.text_utils import escape_control_characters, escape_multiline_text

# An underscore between letters is not emphasis, so `ranking_loss` stays readable in the source.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@functools.lru_cache(maxsize=4096)
def escape_text(text: str) -> str:
    """Return Markdown that displays `text` literally."""
    return _MARKUP.sub(r"\\\g<0>", escape_control_characters(text)).translate(_ENTITIES)


def _render_paragraph(text: str) -> str:
    """At the start of a line, `- ` or `1. ` would open a list."""
    return re.sub(r"^(\d*)([-+.)])(?=[\s-])", r"\1\\\2", escape_text(text.strip()))


def render_blocks(blocks: Iterable[Block], figure_format: str | None = None) -> str:
    """Return `blocks` as Markdown. With `figure_format`, charts refer to their files in ``figures/``."""
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"## {escape_text(text)}")
            case Paragraph(text):
                parts.append(_render_paragraph(text))
            case Listing(text):
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
                parts.append("\n".join([fence, *escape_multiline_text(text), fence]))
            case Table():
                parts.append(_render_table(block))
            case Chart(name, title) if figure_format:
                link = f"[{escape_text(title)}](figures/{name}.{figure_format})"
                parts.append(link if figure_format == "pdf" else f"!{link}")
    return "\n\n".join(parts) + "\n"


def _render_cell(cell: Cell) -> str:
    text = escape_text(cell.text)
    return f"**{text}**" if cell.best else f"<ins>{text}</ins>" if cell.second_best else text


@functools.lru_cache(maxsize=256)
def _render_grid(rows: tuple[tuple[str, ...], ...], alignments: tuple[str, ...]) -> str:
    """The cache serves a table's own file after the whole report."""
    return tabulate(rows, headers="firstrow", tablefmt="pipe", colalign=alignments, disable_numparse=True)


def _render_table(table: Table) -> str:
    rows = (tuple(map(_render_cell, row)) for row in (*table.rows, *table.footer))
    alignments = tuple(
        "left" if table.is_text_column(index) else "right" for index in range(len(table.header))
    )
    grid = _render_grid((tuple(map(escape_text, table.header)), *rows), alignments)
    return "\n\n".join([_render_paragraph(table.title), grid, *map(_render_paragraph, table.notes)])
