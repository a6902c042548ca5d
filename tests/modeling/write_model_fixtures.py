"""Writes a tiny model file, and its scores, for each shipped algorithm that has none.

Run ``python -m tests.modeling.write_model_fixtures`` after adding an algorithm. The files pin the class
paths and attribute names of the model format, so a released one must never be rewritten.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import benchmlml
from benchmlml.modeling.persistence import FORMAT_VERSION
from benchmlml.registry.discovery import get_registry
from tests.helpers.deep import SMALL_PARAMETERS

DIRECTORY = Path(__file__).parent / f"format-{FORMAT_VERSION}"
ROW_COUNT = 24
_PARAMETERS = {
    **SMALL_PARAMETERS,
    **{name: {"n_estimators": 3} for name in ("random-forest", "xgboost", "lightgbm")},
    **{name: {"width": 8} for name in ("simm", "mmfa", "mmsf", "mmsfi-c")},
}


def make_training_frame():
    """Return a table with a number, a category, a date and text, which make two views."""
    generator = np.random.default_rng(0)
    Y = generator.integers(0, 2, (ROW_COUNT, 3))
    return pd.DataFrame(
        {
            "size": (Y[:, 0] + generator.normal(0, 0.3, ROW_COUNT)).round(2),
            "colour": np.array(["red", "green", "blue"])[Y[:, 1] + Y[:, 2]],
            "day": np.array(["2024-01-01", "2024-01-02"])[generator.integers(0, 2, ROW_COUNT)],
            "note": [f"{'xy'[row[1]]} {'uv'[row[2]]}" for row in Y],
            **{f"label_{name}": column for name, column in zip("abc", Y.T, strict=True)},
        }
    )


def fit_tiny_model(name):
    """Fit the shipped algorithm `name` on the training frame."""
    data = benchmlml.load_dataset(make_training_frame(), text="note")
    return benchmlml.fit_model({"name": name, "params": _PARAMETERS.get(name, {})}, data)


def write_fixtures():
    DIRECTORY.mkdir(exist_ok=True)
    if not (rows_path := DIRECTORY / "rows.csv").exists():
        make_training_frame().iloc[:4, :4].to_csv(rows_path, index=False)
    for name in get_registry().algorithms.list_names():
        if not (path := DIRECTORY / f"{name}.model").exists():
            model = fit_tiny_model(name)
            model.save(path)
            model.predict_scores(rows_path).to_csv(path.with_suffix(".csv"), index=False)
            print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    write_fixtures()
