"""The five methods for incomplete data against a direct autograd transcription, at 50% missing views.

Both start from the same weights, draw the same random numbers and use torch's fused optimisers. Each trains
for one epoch on 3,500 rows, as many as the published protocol has.
"""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from tests.baselines.deep.reference import REFERENCES
from tests.benchmarks.conftest import measure_seconds
from tests.helpers.deep_benchmarks import build_trainers, record_epoch


@pytest.mark.parametrize("name", list(REFERENCES))
@pytest.mark.parametrize("dataset", ["espgame-5v", "corel5k-mv"])
def test_training_epoch(figure, name, dataset):
    actual, expected = [], []
    with threadpool_limits(1):
        trainer, reference = build_trainers(name, dataset, 3500)
        # RANK's graph loss is off only in the first epoch, so a later one is timed.
        reference.epoch = int(trainer.training.epoch.add_(1))
        seconds = measure_seconds(lambda: record_epoch(trainer.run_epoch, actual))
        baseline_seconds = measure_seconds(lambda: record_epoch(reference.run_epoch, expected))
    figure(
        "Deep methods, against a direct transcription (geometric mean: at least 2)",
        f"{name}, an epoch of {dataset}",
        baseline_seconds / seconds,
        "x faster",
        detail=f"{seconds:.3g} s against {baseline_seconds:.3g} s",
    )
    np.testing.assert_allclose(actual, expected, rtol=0.01)
