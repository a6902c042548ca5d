"""`benchmlml fit`."""

from pathlib import Path
from typing import Any

import click

from benchmlml.cli import options


@click.command("fit")
@click.argument("algorithm")
@click.argument("dataset")
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), metavar="MODEL", help="The model file."
)
@options.tuning_settings
@options.make_protocol_options("threshold", "scale", "seed", "split")
@options.device
@click.option(
    "--threads", type=click.IntRange(min=1), default=1, metavar="N", help="BLAS threads.  [default: 1]"
)
@options.file_layout
@click.option("--force", is_flag=True, help="Replace MODEL even if it is not a model file.")
def command(algorithm: str, dataset: str, output: Path, force: bool, **arguments: Any) -> None:
    """Fit ALGORITHM on all rows of DATASET and save the model.

    Both are written as for `benchmlml run`. --split selects the inner folds of --tune and --threshold.
    """
    from benchmlml.api.models import fit_model
    from benchmlml.modeling.persistence import check_model_path
    from benchmlml.reporting.text_utils import escape_control_characters, format_count

    check_model_path(output, force=force)
    model = fit_model(algorithm, dataset, **arguments)
    for note in model.notes:
        click.echo(escape_control_characters(note), err=True)
    model.save(output, force=force)
    click.echo(f"Saved {algorithm}, with {format_count(len(model.label_names), 'label')}, to {output}.")
