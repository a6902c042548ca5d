"""`benchmlml sweep`."""

from pathlib import Path
from typing import Any

import click

from benchmlml.cli import options
from benchmlml.errors import InputError
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.selection import parse_selection, parse_value, split_commas


@click.command("sweep")
@click.argument("algorithm")
@click.argument("dataset")
@click.option(
    "--vary",
    multiple=True,
    required=True,
    metavar="NAME=VALUES",
    help="Such as alpha=0.01,0.1,1; a NAME alone takes the algorithm's grid. Once or twice.",
)
@click.argument("more_vary", nargs=-1, metavar="")
@options.run_settings
def command(
    algorithm: str,
    dataset: str,
    vary: tuple[str, ...],
    more_vary: tuple[str, ...],
    output: Path | None,
    **arguments: Any,
) -> None:
    """Show how sensitive an algorithm is to one or two parameters.

    Every combination is scored on the test folds, so the best one is not a fair result and is never ranked.
    """
    options.start_workers_early(arguments)
    from benchmlml.cli.run_experiment import run_and_report

    grid = dict(_parse_values(algorithm, assignment) for assignment in (*vary, *more_vary))
    if len(grid) < len(vary) + len(more_vary):
        raise InputError("--vary names one parameter twice.")
    entry = {"name": algorithm, "sweep": grid}
    run_and_report(output, algorithms=[entry], datasets=[dataset], **arguments)


def _parse_values(algorithm: str, assignment: str) -> tuple[str, list[Any]]:
    name, _, values = (part.strip() for part in assignment.partition("="))
    if values:
        return name, [parse_value(value) for value in split_commas(values) if value.strip()]
    algorithm_name = parse_selection(algorithm)[0]
    grid = {} if ":" in algorithm_name else get_registry().algorithms[algorithm_name].grid
    if name not in grid:
        raise InputError(
            f"{algorithm_name} has no grid for {name!r}. Give the values: --vary {name}=0.01,0.1,1"
        )
    return name, list(grid[name])
