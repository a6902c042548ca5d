"""`benchmlml predict`."""

import sys
from pathlib import Path

import click


@click.command("predict")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("file")
@click.option("--scores", is_flag=True, help="Print each label's score, and not 0 or 1.")
@click.option("--trust", is_flag=True, help="Load types that are neither shipped nor scikit-learn's.")
def command(model: Path, file: str, scores: bool, trust: bool) -> None:
    """Predict the labels of the rows in FILE with a MODEL from `benchmlml fit`.

    Prints CSV: the identifier columns, then one column per label. Columns are matched by name.
    """
    from benchmlml.modeling.persistence import load_model
    from benchmlml.reporting.prediction_csv import write_predictions

    write_predictions(load_model(model, trust=trust), file, sys.stdout.buffer, scores=scores)
