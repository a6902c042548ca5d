"""Prints the speed-ups over eager PyTorch on the same GPU; run with ``pytest -s``. No time is asserted."""

import time
from functools import partial

import numpy as np
import pytest
import torch

import benchmlml
from benchmlml.kit.torch_runtime import CudaGraphStep
from tests.baselines.deep.reference import REFERENCES
from tests.helpers.data import load_real_dataset, make_reference_split
from tests.helpers.deep_benchmarks import build_trainers, record_epoch
from tests.kit.network.eager import fit_reference
from tests.kit.network.oracle import compute_precision


def print_speedup(case, function, baseline, rounds=4):
    seconds = np.zeros((rounds, 2))
    for round_index, side in np.ndindex(seconds.shape):
        torch.cuda.synchronize()
        start = time.perf_counter()
        (function, baseline)[side]()
        torch.cuda.synchronize()
        seconds[round_index, side] = time.perf_counter() - start
    actual, expected = seconds.min(axis=0)
    print(f"\n{case}: {actual:.3f} s against {expected:.3f} s, {expected / actual:.1f} times as fast")


@pytest.mark.parametrize("dataset", ["yeast-mv", "corel5k-mv"])
@pytest.mark.parametrize("name", ["mmsfi-c", "simm", "mmfa"])
def test_network_fit(name, dataset):
    data = load_real_dataset(dataset)
    X, Y, X_test, Y_test = make_reference_split(data)
    model, scorers = benchmlml.make_algorithm(name, views=data.views, device="cuda"), []
    print_speedup(
        f"{name} on {dataset}",
        lambda: model.fit(X, Y),
        lambda: scorers.append(fit_reference(name, model, X, Y)),
        3,
    )
    actual, expected = (
        compute_precision(scorer(X_test), Y_test) for scorer in (model.decision_function, scorers[-1])
    )
    assert actual == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("dataset", ["espgame-5v", "corel5k-mv"])
@pytest.mark.parametrize("name", list(REFERENCES))
def test_deep_method_epoch(name, dataset):
    trainer, reference = build_trainers(name, dataset, 3500, "cuda")
    step, actual, expected = CudaGraphStep(trainer._run_step, torch.device("cuda")), [], []
    print_speedup(
        f"{name}, an epoch of {dataset}",
        partial(record_epoch, partial(trainer.run_epoch, step), actual),
        partial(record_epoch, reference.run_epoch, expected),
        rounds=3,
    )
    np.testing.assert_allclose(actual, expected, rtol=0.05)
