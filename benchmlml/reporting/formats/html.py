"""HTML for notebooks, the leaderboard and the index page of a report."""

import html
from collections.abc import Iterable, Sequence

from benchmlml.reporting.document import Block, Cell, Chart, Heading, Listing, Paragraph, Table
from benchmlml.reporting.text_utils import escape_control_characters, escape_multiline_text

_TABLE_FORMATS = ("tex", "md", "csv", "json")
_INDEX_STYLE = """
:root{color-scheme:light dark;font:15px/1.5 system-ui,sans-serif}
body{max-width:76rem;margin:2rem auto;padding:0 1rem}
h3{margin-top:2.5rem;font-size:1.3rem}
nav a{margin-right:.8rem;white-space:nowrap}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}
td,th{padding:.15rem .7rem;text-align:right;white-space:nowrap}
th[scope=row],.prose{text-align:left}
tbody th{font-weight:normal}
thead,tbody{border-bottom:1px solid #8888}
img{max-width:100%;max-height:48rem}
object{width:100%;height:32rem}
pre,.scroll{overflow-x:auto}
.caption{margin:1.5rem 0 .3rem;font-weight:600}
.note{margin:.2rem 0;font-size:85%}
.failed{color:#d1453b}
details,figure{margin:1rem 0}
"""


def escape_text(text: str) -> str:
    """Return HTML that displays `text` literally."""
    return html.escape(escape_control_characters(text))


def render_blocks(blocks: Iterable[Block]) -> str:
    """Return `blocks` as an HTML fragment. Charts are omitted."""
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"<h3>{escape_text(text)}</h3>")
            case Paragraph(text):
                parts.append(f"<p>{escape_text(text)}</p>")
            case Listing(text):
                parts.append(f"<pre>{html.escape('\n'.join(escape_multiline_text(text)))}</pre>")
            case Table():
                parts.append(_render_table(block))
    return "\n".join(parts)


def render_index(blocks: Sequence[Block], file_names: Sequence[str], figure_formats: Sequence[str]) -> str:
    """Return the index page of a report directory: the whole report, with links to every file."""
    contents, parts = [], []
    for index, block in enumerate(blocks):
        match block:
            case Heading(text):
                contents.append(f'<a href="#section-{index}">{escape_text(text)}</a>')
                parts.append(f'<h3 id="section-{index}">{escape_text(text)}</h3>')
            case Table(name):
                parts += [_render_table(block), _render_links(f"tables/{name}", _TABLE_FORMATS)]
            case Chart():
                parts.append(_render_figure(block, figure_formats))
            case _:
                parts.append(render_blocks([block]))
    sections = " ".join(contents)
    files = " ".join(f'<a href="{name}">{name}</a>' for name in file_names)
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
        f"<title>Benchmark report</title>\n<style>{_INDEX_STYLE}</style>\n<h1>Benchmark report</h1>\n"
        f'<nav aria-label="Files"><p>{files}</p></nav>\n<nav aria-label="Sections">{sections}</nav>\n'
        f"{'\n'.join(parts)}\n</html>\n"
    )


def _render_links(stem: str, extensions: Sequence[str]) -> str:
    links = " ".join(f'<a href="{stem}.{extension}">.{extension}</a>' for extension in extensions)
    return f'<p class="note">{stem} {links}</p>'


def _render_figure(chart: Chart, figure_formats: Sequence[str]) -> str:
    """A PDF needs the browser's viewer, so it is loaded only when its element is opened."""
    stem, title = f"figures/{chart.name}", escape_text(chart.title)
    links = _render_links(stem, figure_formats)
    if image_format := next((name for name in ("svg", "png") if name in figure_formats), None):
        return f'<figure><img src="{stem}.{image_format}" alt="{title}">{links}</figure>'
    viewer = f'<object data="{stem}.pdf#view=Fit" type="application/pdf" aria-label="{title}"></object>'
    return f"<details><summary>Figure: {title}</summary>{viewer}</details>{links}"


def _render_row(cells: Sequence[Cell], text_columns: Sequence[bool], key_count: int) -> str:
    parts = []
    for index, cell in enumerate(cells):
        text = escape_text(cell.text)
        content = f"<strong>{text}</strong>" if cell.best else f"<u>{text}</u>" if cell.second_best else text
        style = ' class="failed"' if cell.failed else ' class="prose"' if text_columns[index] else ""
        parts.append(f'<th scope="row">{content}</th>' if index < key_count else f"<td{style}>{content}</td>")
    return f"<tr>{''.join(parts)}</tr>\n"


def _render_table(table: Table) -> str:
    text_columns = [table.is_text_column(index) for index in range(len(table.header))]
    header = "".join(
        f'<th scope="col"{' class="prose"' * is_text}>{escape_text(name)}</th>'
        for name, is_text in zip(table.header, text_columns, strict=True)
    )
    body, footer = (
        "".join(_render_row(row, text_columns, table.key_count) for row in rows)
        for rows in (table.rows, table.footer)
    )
    title = escape_text(table.title)
    return (
        f'<p class="caption">{title}</p>\n'
        f'<div class="scroll" role="region" aria-label="{title}" tabindex="0">'
        f"<table><thead><tr>{header}</tr></thead>\n<tbody>{body}</tbody>"
        f"{f'<tfoot>{footer}</tfoot>' if footer else ''}</table></div>"
        + "".join(f'\n<p class="note">{escape_text(note)}</p>' for note in table.notes)
    )
