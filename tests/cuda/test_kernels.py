"""The kernel methods on a CUDA device. Run with ``pytest -s`` to see the times; none is asserted."""

import time

import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.metrics import label_ranking_average_precision_score
from threadpoolctl import threadpool_limits

import benchmlml
from tests.helpers.data import load_real_dataset, make_reference_split
from tests.helpers.kernels import (
    DEVICE_CASES,
    assert_device_matches_cpu,
    assert_screening_matches_fits,
    make_large_data,
)


def measure_fit(model, X, Y):
    model.warm_up()
    start = time.perf_counter()
    model.fit(X, Y)
    torch.cuda.synchronize()
    return time.perf_counter() - start


@pytest.mark.parametrize("case", DEVICE_CASES)
def test_cuda_gives_the_scores_of_the_cpu(case):
    torch.cuda.reset_peak_memory_stats()
    allocated_bytes = torch.cuda.memory_allocated()
    assert_device_matches_cpu(case, "cuda")
    assert torch.cuda.max_memory_allocated() > allocated_bytes + 100_000


def test_screened_candidates_have_the_scores_of_their_fits():
    assert_screening_matches_fits("cuda", 1000)


@pytest.mark.parametrize("name", ["kernel-ridge", "cdmm", "kernel-stack"])
def test_time_against_one_cpu_thread(name):
    data = load_real_dataset("espgame-5v")
    X, Y, X_test, Y_test = make_reference_split(data)
    parameters = {} if name == "kernel-ridge" else {"views": data.views}
    models = [benchmlml.make_algorithm(name, **parameters, device=device) for device in ("cuda", None)]
    with threadpool_limits(1):
        cuda_seconds, cpu_seconds = (
            min(measure_fit(models[0], X, Y) for _ in range(2)),
            measure_fit(models[1], X, Y),
        )
    precisions = [
        label_ranking_average_precision_score(Y_test, model.decision_function(X_test)) for model in models
    ]
    print(f"\n{name} on espgame-5v: {cuda_seconds:.2f} s against {cpu_seconds:.2f} s; AP {precisions}")
    assert_allclose(*precisions, atol=0.002)


def test_time_on_100000_rows():
    X, Y = make_large_data(101_000)
    model = benchmlml.make_algorithm("kernel-stack", device="cuda")
    with threadpool_limits(1):
        seconds = measure_fit(model, X[1000:], Y[1000:])
    precision = label_ranking_average_precision_score(Y[:1000], model.predict_proba(X[:1000]))
    print(f"\nkernel-stack on 100,000 rows: {seconds:.1f} s; AP {precision:.3f}")
    assert precision > 0.5
