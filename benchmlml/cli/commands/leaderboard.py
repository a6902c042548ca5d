"""`benchmlml leaderboard`."""

from pathlib import Path
from typing import Any

import click

from benchmlml.cli import report_options


@click.command("leaderboard")
@click.argument(
    "sources", metavar="DIR...|BOARD.toml", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory for index.html and leaderboard.json.",
)
@report_options.algorithms
@report_options.datasets
@report_options.metrics
@report_options.quoted
@click.option("--title", help="The page's heading.  [default: the board's title, or Leaderboard]")
@report_options.force
def command(sources: tuple[Path, ...], **options: Any) -> None:
    """Write one self-contained web page that ranks saved runs, or the submissions of a board.

    Every metric is recomputed from the stored scores first.
    """
    from benchmlml.api.board import write_leaderboard

    page = write_leaderboard(*sources, **options)
    click.echo(f"Wrote {page} and {page.with_name('leaderboard.json')}.", err=True)
