"""`benchmlml export`."""

from pathlib import Path

import click

from benchmlml.cli import report_options


@click.command("export")
@report_options.run_directories
@report_options.protocol
def command(run_directories: tuple[Path, ...], protocol: int | None) -> None:
    """Print saved runs as CSV, with one row per task."""
    from benchmlml.reporting.formats.csv import to_csv
    from benchmlml.reporting.long_tables import build_task_table
    from benchmlml.results.reader import load_result_set

    click.echo(to_csv(build_task_table(load_result_set(run_directories, protocol=protocol))), nl=False)
