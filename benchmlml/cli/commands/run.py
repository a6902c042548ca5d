"""`benchmlml run`."""

from pathlib import Path
from typing import Any

import click

from benchmlml.cli import options


@click.command("run")
@click.argument("experiment", required=False, type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--suite", metavar="NAME", help="A ready-made experiment; -a and -d add to it.")
@click.option(
    "-a",
    "--algorithm",
    "algorithms",
    multiple=True,
    metavar="ALGORITHM",
    help="A name, name[alpha=0.1,beta=1], package.module:Class or file.py:Class.",
)
@click.option(
    "-d",
    "--dataset",
    "datasets",
    multiple=True,
    metavar="DATASET",
    help="A name, a file, or a file with options: train.arff[test=test.arff].",
)
@options.tuning_settings
@options.run_settings
@click.option("--skip-missing", is_flag=True, help="Continue without the datasets whose files are missing.")
def command(experiment: Path | None, suite: str | None, output: Path | None, **arguments: Any) -> None:
    """Run algorithms on datasets and print the comparison.

    EXPERIMENT is a TOML file. With no arguments, the default suite runs; it needs no network.
    """
    options.start_workers_early(arguments)
    from benchmlml.cli.run_experiment import run_and_report

    is_default = not (arguments["algorithms"] or arguments["datasets"])
    name = experiment.stem if experiment else suite or ("default" if is_default else None)
    run_and_report(
        output or (Path("runs", name) if name else None), experiment=experiment, suite=suite, **arguments
    )
