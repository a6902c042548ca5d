"""The options that `report`, `compare`, `export` and `leaderboard` have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from benchmlml.reporting.writer import Report

run_directories = click.argument(
    "run_directories", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
metrics = click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="Show only this metric; may be repeated. A new one is computed from the stored scores.",
)
algorithms = click.option(
    "-a",
    "--algorithm",
    "algorithms",
    metavar="NAME[=NEW]",
    multiple=True,
    help="Show only this algorithm, in this order, optionally renamed; may be repeated.",
)
datasets = click.option(
    "-d", "--dataset", "datasets", metavar="NAME[=NEW]", multiple=True, help="The same for a dataset."
)
quoted = click.option(
    "--quoted",
    metavar="FILE",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Add the figures of other papers in this table, without ranking them; may be repeated.",
)
protocol = click.option(
    "--protocol",
    metavar="N",
    type=click.IntRange(min=1),
    help="Use the stored results with this number in `report --list-protocols`, instead of the latest.",
)
control = click.option("--control", metavar="ALGORITHM", help="Test every other algorithm against this one.")
rope = click.option(
    "--rope",
    type=click.FloatRange(min=0),
    default=0.01,
    show_default=True,
    help="Differences this small count as equivalent in the Bayesian test.",
)
output_format = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "markdown", "latex", "json"]),
    help="Default: text, or what the extension of PATH implies.",
)
output = click.option(
    "-o",
    "--output",
    metavar="PATH",
    type=click.Path(path_type=Path),
    help="A directory for all tables and figures, or one .txt, .md, .tex or .json file.",
)
figure_formats = click.option(
    "--figure-format",
    "figure_formats",
    type=click.Choice(["pdf", "svg", "png"]),
    multiple=True,
    help="The format of the figures in a directory; may be repeated. Default: pdf.",
)
force = click.option("--force", is_flag=True, help="Replace files that benchmlml did not write.")


def print_or_write_report(
    report: Report,
    output_format: str | None,
    output: Path | None,
    *,
    full: bool,
    figure_formats: Sequence[str],
    force: bool,
) -> None:
    """Print `report` on standard output, or write it to `output` and say so on standard error."""
    from benchmlml.reporting.writer import render_report, write_report

    if output is None:
        click.echo(render_report(report, output_format or "text", full=full), nl=False)
    else:
        message = write_report(
            report, output, output_format, full=full, figure_formats=figure_formats, force=force
        )
        click.echo(message, err=True)
