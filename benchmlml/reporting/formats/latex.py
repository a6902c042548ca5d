"""LaTeX with booktabs, for pdfLaTeX, XeLaTeX and LuaLaTeX alike."""

import functools
import itertools
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from benchmlml.reporting.document import (
    Block,
    Cell,
    Chart,
    Heading,
    Listing,
    Paragraph,
    Table,
    split_column_blocks,
)
from benchmlml.reporting.text_utils import escape_control_characters, escape_multiline_text

# A table stays legible on a page with nine algorithms' scores side by side, and this many rows.
MAX_TABLE_WIDTH, MAX_TABLE_ROWS, LISTING_WIDTH = 215, 48, 95

_MATH_SYMBOLS = {
    "±": "pm",
    "↑": "uparrow",
    "↓": "downarrow",
    "∞": "infty",
    "×": "times",
    "≤": "leq",
    "≥": "geq",
}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"$\\{command}$" for character, command in _MATH_SYMBOLS.items()}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {'"': r"\texttt{\char34}", "†": r"$^\dagger$", "‡": r"$^\ddagger$", "−": "$-$"}
    | {"§": r"$^\S$"}
    # After the \\ that ends a row, a bracket or a star would be read as its argument.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)
_T1_ONLY = re.compile("[\u0328˛ðÐþÞđĐŋŊ«»‹›„‚]")
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}

_PREAMBLE = r"""\documentclass[a4paper]{article}
\IfFileExists{lmodern.sty}{\usepackage[T1]{fontenc}\usepackage{lmodern}}{}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\belowcaptionskip}{4pt}
\raggedbottom
\sloppy
% A report is nearly all tables and figures, so they stay where they are written.
\makeatletter
\newcommand{\fixedfloat}[1]{\par\medskip\minipage{\linewidth}\def\@captype{#1}}
\renewenvironment{table}[1][]{\fixedfloat{table}}{\endminipage\par\medskip}
\renewenvironment{figure}[1][]{\fixedfloat{figure}}{\endminipage\par\medskip}
\makeatother
"""
_SHRINK_TO_FIT = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0\par"
)


@functools.lru_cache(maxsize=4096)
def escape_text(text: str) -> str:
    """Return LaTeX that prints `text` literally."""
    escaped = unicodedata.normalize("NFC", escape_control_characters(text)).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", escaped)


def _render_text(text: str) -> str:
    return re.sub(r"\bF\\_F\b", "$F_F$", escape_text(text))


def build_glyph_fallbacks(source: str) -> str:
    """Define what pdfLaTeX prints for each character of `source` without a glyph. Other engines ignore it."""
    lines = []
    for character in sorted(set(source)):
        if not character.isascii():
            fallback = f"$\\{_GREEK[character]}$" if character in _GREEK else f"{{[U+{ord(character):04X}]}}"
            lines.append(
                rf"\expandafter\providecommand\csname u8:\detokenize{{{character}}}\endcsname{{{fallback}}}"
            )
    return "".join(f"{line}\n" for line in lines)


def render_document(
    blocks: Iterable[Block],
    latex_names: Mapping[str, str],
    references: Mapping[str, str],
    figure_format: str | None = None,
) -> str:
    """Render a whole document that one run of pdfLaTeX compiles.

    Parameters
    ----------
    blocks : iterable of Block
        The content.
    latex_names : mapping of str to str
        The LaTeX source, which is not escaped, for each label that has one.
    references : mapping of str to str
        The text of each reference, by its key.
    figure_format : str, optional
        The extension of the charts' files in ``figures/``. Without it, charts are omitted.
    """
    parts = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(rf"\section*{{{escape_text(text)}}}")
            case Paragraph(text):
                parts.append(_render_text(text))
            case Listing(text):
                parts.append(_render_listing(text))
            case Table():
                parts.append(_render_floats(block, latex_names))
            case Chart() if figure_format:
                parts.append(_render_figure(block, figure_format))
    if references:
        items = "".join(rf"\bibitem{{{key}}} {escape_text(text)}" + "\n" for key, text in references.items())
        parts.append(f"\\begin{{thebibliography}}{{99}}\n{items}\\end{{thebibliography}}")
    # Numbering the citations in advance saves the second run that would read them from the .aux file.
    numbers = "".join(
        rf"\AtBeginDocument{{\expandafter\providecommand\csname b@{key}\endcsname{{{number}}}}}" + "\n"
        for number, key in enumerate(references, start=1)
    )
    body = "\n\n".join(parts)
    # Without Latin Modern, T1 may mean bitmap fonts, so it is forced only for letters that need it.
    encoding = "\\usepackage[T1]{fontenc}\n" if _T1_ONLY.search(unicodedata.normalize("NFD", body)) else ""
    preamble = f"{_PREAMBLE}{encoding}{build_glyph_fallbacks(body)}{numbers}"
    return f"{preamble}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"


def render_fragment(table: Table, latex_names: Mapping[str, str]) -> str:
    """Render one table for a paper to include. It needs booktabs, and shrinks to fit with graphicx."""
    source = _render_floats(table, latex_names)
    return f"{build_glyph_fallbacks(source)}{source}\n"


def _render_listing(text: str) -> str:
    wrapped = [piece for line in escape_multiline_text(text) for piece in textwrap.wrap(line, LISTING_WIDTH)]
    lines = "".join(rf"\mbox{{{escape_text(line).replace(' ', '~')}}}\par" + "\n" for line in wrapped)
    return f"{{\\footnotesize\\ttfamily\\setlength{{\\parskip}}{{0pt}}\n{lines}}}"


def _render_figure(chart: Chart, figure_format: str) -> str:
    path = f"figures/{chart.name}.{figure_format}"
    size = r"width=\ifdim\wd0>\linewidth\linewidth\else\wd0\fi,height=0.85\textheight,keepaspectratio"
    return "\n".join(
        [
            r"\begin{figure}[htbp]\centering",
            rf"\sbox0{{\includegraphics[scale=0.85]{{{path}}}}}",
            rf"\edef\options{{[{size}]}}\expandafter\includegraphics\options{{{path}}}",
            rf"\caption{{{escape_text(chart.title)}.}}\label{{fig:{chart.name}}}",
            r"\end{figure}",
        ]
    )


def _render_cell(cell: Cell, sources: Mapping[str, str]) -> str:
    if cell.text in sources:
        return sources[cell.text]
    text = escape_text(cell.text)
    if isinstance(cell.value, float) and text.startswith("-"):
        text = f"$-${text[1:]}"
    return rf"\textbf{{{text}}}" if cell.best else rf"\underline{{{text}}}" if cell.second_best else text


def _group_rows(rows: Sequence[Sequence[Cell]]) -> list[list[Sequence[Cell]]]:
    """Join each row whose first cell has no text to the group of the row above it."""
    group_numbers = itertools.accumulate(bool(row[0].text) for row in rows)
    grouped = itertools.groupby(zip(group_numbers, rows, strict=True), key=lambda item: item[0])
    return [[row for _, row in items] for _, items in grouped]


def _render_tabular(
    table: Table,
    sections: Sequence[Sequence[Sequence[Cell]]],
    indices: Sequence[int],
    sources: Mapping[str, str],
) -> list[str]:
    """A rule precedes each of the `sections` of rows."""
    alignment = "".join("l" if table.is_text_column(index) else "r" for index in indices)
    header = (sources.get(table.header[index]) or _render_text(table.header[index]) for index in indices)
    lines = [rf"\sbox0{{\begin{{tabular}}{{{alignment}}}", r"\toprule", " & ".join(header) + r" \\"]
    for rows in sections:
        lines.append(r"\midrule")
        lines += [" & ".join(_render_cell(row[index], sources) for index in indices) + r" \\" for row in rows]
    return [*lines, r"\bottomrule", r"\end{tabular}}", _SHRINK_TO_FIT]


def _render_floats(table: Table, latex_names: Mapping[str, str]) -> str:
    """A table that is too wide or too long for a page continues in further floats."""
    sources = {name: f"{{{source}}}" for name, source in latex_names.items()}
    sources |= {
        n: rf"{sources.get(n) or escape_text(n)}~\cite{{{key}}}" for n, key in table.citations.items()
    }
    texts = [table.header, *([cell.text for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) + 3 for column in zip(*texts, strict=True)]
    notes = [rf"\smallskip{{\footnotesize {_render_text(' '.join(table.notes))}\par}}"] if table.notes else []
    has_second = any(cell.second_best for row in table.rows for cell in row)
    title = escape_text(table.title) + ". The best is in bold and the second best is underlined" * has_second
    groups = _group_rows(table.rows)
    group_size = max(map(len, groups), default=1)
    pages = list(itertools.batched(groups, max(1, MAX_TABLE_ROWS // group_size), strict=False))
    floats: list[str] = []
    for indices in split_column_blocks(table, widths, MAX_TABLE_WIDTH):
        for page in pages:
            sections = list(page) if group_size > 1 else [[rows[0] for rows in page]]
            sections += [list(table.footer)] if table.footer and page is pages[-1] else []
            caption = rf"\caption{{{title}.}}\label{{tab:{table.name}}}"
            lines = [
                r"\begin{table}[htbp]\centering",
                rf"\caption{{{escape_text(table.title)} (continued).}}" if floats else caption,
                r"\small\setlength{\tabcolsep}{4pt}",
                *_render_tabular(table, sections, indices, sources),
                *notes,
                r"\end{table}",
            ]
            floats.append("\n".join(lines))
    return "\n\n".join(floats)
