"""`benchmlml new-board`."""

from pathlib import Path

import click

from benchmlml.cli import report_options


@click.command("new-board")
@report_options.run_directories
def command(run_directories: tuple[Path, ...]) -> None:
    """Print a BOARD.toml that pins the datasets, splits, protocols and metrics of saved runs."""
    from benchmlml.api.board import draft_board

    click.echo(draft_board(*run_directories), nl=False)
