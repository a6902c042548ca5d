"""`benchmlml report`."""

from pathlib import Path
from typing import Any

import click

from benchmlml.cli import report_options


@click.command("report")
@report_options.run_directories
@report_options.algorithms
@report_options.datasets
@report_options.metrics
@click.option(
    "--ablation",
    metavar="NAME[=NEW]",
    multiple=True,
    help="Move this variant out of the ranks and into the ablation table; may be repeated.",
)
@report_options.quoted
@click.option("--complement", is_flag=True, help="Show each loss as 1 − loss.")
@click.option("--ranks", is_flag=True, help="Add ranks to the table of all results.")
@click.option(
    "--latex-name",
    "latex_names",
    metavar="NAME=SOURCE",
    multiple=True,
    help="Print this algorithm's name as unescaped LaTeX; may be repeated.",
)
@report_options.control
@report_options.rope
@report_options.output_format
@report_options.output
@report_options.figure_formats
@report_options.force
@click.option("--full", is_flag=True, help="Print every table in text too, as the other formats do.")
@click.option(
    "--list-protocols", is_flag=True, help="List all stored results, superseded ones too, and exit."
)
@report_options.protocol
def command(
    run_directories: tuple[Path, ...],
    metrics: tuple[str, ...],
    output_format: str | None,
    output: Path | None,
    figure_formats: tuple[str, ...],
    force: bool,
    full: bool,
    list_protocols: bool,
    protocol: int | None,
    **options: Any,
) -> None:
    """Make tables, significance tests and figures from saved runs."""
    from benchmlml.reporting.builder import ReportBuilder
    from benchmlml.reporting.options import ReportOptions
    from benchmlml.reporting.protocol_listing import format_protocol_listing
    from benchmlml.reporting.writer import build_result_report
    from benchmlml.results.reader import load_result_set

    if list_protocols:
        click.echo(format_protocol_listing(run_directories), nl=False)
        return
    result_set = load_result_set(run_directories, metrics=metrics, protocol=protocol)
    report = build_result_report(ReportBuilder(result_set, ReportOptions(**options)))
    report_options.print_or_write_report(
        report, output_format, output, full=full, figure_formats=figure_formats, force=force
    )
