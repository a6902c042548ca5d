"""Every algorithm on n and on 10n training rows, as a run measures it."""

import numpy as np
import pytest

import benchmlml
from benchmlml.registry.discovery import get_registry
from tests.baselines.deep.reference import REFERENCES

SMALL, LARGE, TEST_ROWS = 800, 8000, 200


@pytest.fixture(scope="module")
def costs():
    datasets = []
    for rows in (SMALL, LARGE):
        data = benchmlml.load_dataset("shared-private", rows=rows + TEST_ROWS, views=(120, 80), labels=9)
        datasets.append(
            benchmlml.Dataset(
                data.X, data.Y, name=str(rows), views=data.views, given_splits=[np.arange(TEST_ROWS)]
            )
        )
    # One epoch suffices for the slow deep methods: their cost is proportional to the epoch count.
    algorithms = [
        {
            "name": record.name,
            "label": record.name,
            "params": {"epochs": 1} if record.name in REFERENCES else {},
        }
        for record in get_registry().algorithms
    ]
    frame = benchmlml.run(algorithms, datasets, split="given", jobs=1, progress=False).to_frame()
    assert set(frame["status"]) == {"ok"}
    return frame.set_index(["algorithm", "dataset"])


@pytest.mark.parametrize("name", [record.name for record in get_registry().algorithms])
def test_growth(costs, figure, name):
    for column, unit in (("fit_seconds", "s"), ("peak_memory_mb", "MB")):
        small, large = (costs.loc[(name, str(rows)), column] for rows in (SMALL, LARGE))
        group = f"Growth of {column} from {SMALL:,} to {LARGE:,} rows"
        figure(group, name, large / small, "x", detail=f"{small:.3g} to {large:.4g} {unit}")
