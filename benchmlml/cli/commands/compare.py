"""`benchmlml compare`."""

from pathlib import Path
from typing import Any

import click

from benchmlml.cli import report_options


@click.command("compare")
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--higher-is-better/--lower-is-better",
    default=None,
    help="Default: the direction of the metric that the table or its file name gives, else higher.",
)
@click.option(
    "--metric", "metrics", metavar="NAME", multiple=True, help="Compare only this metric of the table."
)
@report_options.control
@report_options.rope
@report_options.output_format
@report_options.output
@report_options.figure_formats
@report_options.force
def command(
    table: Path,
    higher_is_better: bool | None,
    metrics: tuple[str, ...],
    control: str | None,
    rope: float,
    **output_options: Any,
) -> None:
    """Rank and test any table of scores.

    TABLE is a CSV or xlsx file with one row per dataset and one column per algorithm, or a long table
    with algorithm and dataset columns. Cells may be like 0.62±0.01. With -o DIR, the
    critical-difference diagram is drawn too.
    """
    from benchmlml.reporting.external_scores import build_table_report, read_score_tables

    report = build_table_report(read_score_tables(table, metrics), higher_is_better, control, rope)
    report_options.print_or_write_report(report, full=True, **output_options)
