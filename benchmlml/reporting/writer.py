"""Outputs a report as one text in one format, or as a directory with every table and figure."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmlml.errors import check_choices
from benchmlml.reporting.builder import ReportBuilder
from benchmlml.reporting.citations import collect_references
from benchmlml.reporting.document import Block, Chart, Table
from benchmlml.reporting.formats import csv, html, json, latex, markdown, text
from benchmlml.reporting.formats.bibtex import format_bibliography
from benchmlml.reporting.long_tables import build_score_table
from benchmlml.reporting.output_directory import write_file, write_files
from benchmlml.reporting.text_utils import format_count, make_unique_names

FORMAT_BY_SUFFIX = {".txt": "text", ".md": "markdown", ".tex": "latex", ".json": "json"}
FIGURE_FORMATS = ("pdf", "svg", "png")
_MAX_FILE_STEM_LENGTH = 120


@dataclass(frozen=True)
class Report:
    """Functions that build the parts of a report on demand.

    `build_blocks` takes the keywords `full` and `display_names`. `attachments` builds further files by
    name. `latex_names` maps a label to its LaTeX source, and `references` a BibTeX key to its text.
    """

    build_blocks: Callable[..., Sequence[Block]]
    build_data: Callable[[], dict[str, Any]]
    attachments: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    latex_names: Mapping[str, str] = field(default_factory=dict)
    references: Mapping[str, str] = field(default_factory=dict)


def build_result_report(builder: ReportBuilder) -> Report:
    """Return the report on the results of `builder`."""
    summary, result_set = builder.summary, builder.summary.result_set
    get_label = summary.copy_with_display_names().get_label
    return Report(
        builder.build_blocks,
        lambda: json.serialize_summary(summary),
        {
            "references.bib": lambda: format_bibliography(result_set),
            "tables/scores.csv": lambda: csv.to_csv(build_score_table(summary)),
        },
        {
            get_label(info.name): info.latex_name + latex.escape_text(summary.get_marks(info.name))
            for info in result_set.algorithms
            if info.latex_name
        },
        {key: str(citation) for key, citation in collect_references(result_set).citations.items()},
    )


def _build_named_blocks(report: Report, *, full: bool = True, display_names: bool = False) -> list[Block]:
    """Give each table and chart a unique name that is safe on any file system and in LaTeX."""
    blocks = list(report.build_blocks(full=full, display_names=display_names))
    for block_type in (Table, Chart):
        named = {i: b for i, b in enumerate(blocks) if isinstance(b, Table | Chart) and type(b) is block_type}
        stems = (re.sub(r"[^A-Za-z0-9_]+", "-", block.name).strip("-") for block in named.values())
        names = make_unique_names(stem[:_MAX_FILE_STEM_LENGTH] or "table" for stem in stems)
        for (index, block), name in zip(named.items(), names, strict=True):
            blocks[index] = replace(block, name=name)
    return blocks


def _format_json(report: Report, blocks: Sequence[Block]) -> str:
    tables = {block.name: json.serialize_table(block) for block in blocks if isinstance(block, Table)}
    return json.format_json({**report.build_data(), "tables": tables})


def render_report(report: Report, output_format: str, *, full: bool = False) -> str:
    """Return `report` in `output_format`. Text has a short form; Markdown and LaTeX use display names."""
    check_choices("format", [output_format], list(FORMAT_BY_SUFFIX.values()))
    if output_format == "text":
        return text.render_blocks(report.build_blocks(full=full, display_names=False))
    if output_format == "json":
        return _format_json(report, _build_named_blocks(report))
    blocks = _build_named_blocks(report, display_names=True)
    if output_format == "markdown":
        return markdown.render_blocks(blocks)
    return latex.render_document(blocks, report.latex_names, report.references)


def _write_directory(report: Report, directory: Path, figure_formats: Sequence[str], force: bool) -> str:
    from benchmlml.reporting.figures.export import export_charts

    data_blocks, blocks = _build_named_blocks(report), _build_named_blocks(report, display_names=True)
    image_format = next((name for name in ("png", "svg") if name in figure_formats), "pdf")
    latex_format = next((name for name in ("pdf", "png") if name in figure_formats), None)
    texts = {
        "report.txt": text.render_blocks(data_blocks),
        "report.json": _format_json(report, data_blocks),
        "report.md": markdown.render_blocks(blocks, image_format),
        "report.tex": latex.render_document(blocks, report.latex_names, report.references, latex_format),
        **{name: build_text() for name, build_text in report.attachments.items()},
    }
    texts["index.html"] = html.render_index(blocks, list(texts), figure_formats)
    tables = [block for block in blocks if isinstance(block, Table)]
    for table in tables:
        texts[f"tables/{table.name}.md"] = markdown.render_blocks([table])
        texts[f"tables/{table.name}.tex"] = latex.render_fragment(table, report.latex_names)
    for block in data_blocks:
        if isinstance(block, Table):
            texts[f"tables/{block.name}.csv"] = csv.to_csv(block)
            texts[f"tables/{block.name}.json"] = json.format_json(json.serialize_table(block))
    charts = [block for block in blocks if isinstance(block, Chart)]
    files = {name: content.encode(errors="backslashreplace") for name, content in texts.items()}
    files |= {f"figures/{name}": content for name, content in export_charts(charts, figure_formats).items()}
    write_files(directory, files, "report", force=force)
    counts = f"{format_count(len(tables), 'table')} and {format_count(len(charts), 'figure')}"
    return f"Wrote the report, {counts} to {directory}. Start at {directory / 'index.html'}."


def write_report(
    report: Report,
    path: Path,
    output_format: str | None = None,
    *,
    full: bool = False,
    figure_formats: Sequence[str] = (),
    force: bool = False,
) -> str:
    """Write a report to a file or a directory.

    Parameters
    ----------
    report : Report
        The report.
    path : Path
        One file if its extension names a format, or if it has any extension and `output_format` is
        given. Otherwise a directory.
    output_format : {"text", "markdown", "latex", "json"}, optional
        The format of a single file.
    full : bool, default=False
        Whether a single text file has every table.
    figure_formats : sequence of {"pdf", "svg", "png"}, optional
        The formats of the figures in a directory. The default is PDF alone.
    force : bool, default=False
        Replace files that benchmlml did not write.

    Returns
    -------
    str
        A sentence that says what was written.

    Raises
    ------
    InputError
        If a format is unknown, a file may not be replaced, or writing fails.
    """
    check_choices("figure format", figure_formats, FIGURE_FORMATS)
    output_format = output_format or FORMAT_BY_SUFFIX.get(path.suffix.lower())
    if path.is_dir() or not (output_format and path.suffix):
        return _write_directory(report, path, list(dict.fromkeys(figure_formats)) or ["pdf"], force)
    write_file(
        path, render_report(report, output_format, full=full).encode(errors="backslashreplace"), force=force
    )
    return f"Wrote {path}."
