"""The neural methods on a CUDA device. These tests need one, and are not part of the default run."""

import numpy as np
import pytest
import torch
from scipy import sparse

import benchmlml
from benchmlml.kit import devices
from benchmlml.kit.network import training
from tests.helpers.deep import (
    SMALL_PARAMETERS,
    VIEW_SIZES,
    copy_through_skops,
    fit_on_rows,
    make_incomplete_rows,
)
from tests.kit.network.oracle import VIEWS, make_mixed_data

ROWS = make_incomplete_rows(200)


def make_deep_estimator(name, device="cuda", **params):
    return benchmlml.make_algorithm(
        name, **SMALL_PARAMETERS[name] | {"views": VIEW_SIZES, "device": device} | params
    )


def test_device_statistics_report_allocation():
    name = devices.resolve_device("cuda:0")
    devices.reset_peak_memory(name)
    before = devices.get_peak_memory_mb(name)
    torch.zeros(2**24, dtype=torch.uint8, device=name)
    devices.synchronize_device(name)
    assert devices.get_peak_memory_mb(name) - before == pytest.approx(16, abs=2)
    assert devices.get_device_name(name)


@pytest.mark.parametrize("name", list(SMALL_PARAMETERS))
def test_deep_method_graph_replay_matches_eager_training(name, monkeypatch):
    captured, repeated = (fit_on_rows(make_deep_estimator(name), ROWS) for _ in range(2))
    np.testing.assert_array_equal(captured.decision_function(ROWS.X), repeated.decision_function(ROWS.X))
    monkeypatch.setattr(type(captured), "supports_cuda_graph", False)
    eager = fit_on_rows(make_deep_estimator(name), ROWS)
    np.testing.assert_allclose(captured.history_["loss"], eager.history_["loss"], rtol=1e-4)
    np.testing.assert_array_equal(
        copy_through_skops(captured).predict_proba(ROWS.X), captured.predict_proba(ROWS.X)
    )


@pytest.mark.parametrize(("name", "params"), [("dicnet", {}), ("rank", {}), ("mtd", {"mask_fraction": 0})])
def test_deep_method_without_device_noise_matches_cpu(name, params):
    models = (
        make_deep_estimator(name, device, epochs=3, learning_rate=0.01, **params)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(*(fit_on_rows(model, ROWS).history_["loss"] for model in models), rtol=1e-3)


@pytest.mark.parametrize("name", ["mmsfi-c", "mmsf", "simm", "mmfa"])
def test_network_graph_replay_matches_eager_training(name, monkeypatch):
    X, Y = make_mixed_data()
    model = benchmlml.make_algorithm(name, views=VIEWS, epochs=4, batch_size=16, device="cuda")
    model.warm_up()
    captured = model.fit(sparse.csr_array(X), Y).decision_function(X)
    monkeypatch.setattr(training, "CudaGraphStep", lambda step, _: step)
    np.testing.assert_allclose(model.fit(X, Y).decision_function(X), captured, atol=1e-4)


@pytest.mark.parametrize("name", ["mmsf", "simm", "mmfa"])
def test_network_without_dropout_matches_cpu(name):
    X = np.hstack([ROWS.X, np.full((200, 1), 0.1), np.zeros((200, 2))])
    models = (
        benchmlml.make_algorithm(name, views=(9, 12, 2), epochs=4, device=device)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(
        *(model.fit(X, ROWS.Y).decision_function(X + 0.1) for model in models), atol=5e-3
    )
