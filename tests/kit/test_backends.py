"""The torch backend, run on the CPU. tests/cuda/test_kernels.py repeats the comparisons on a GPU."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import benchmlml
from benchmlml.kit import DivergenceError, backends, torch_backend
from benchmlml.kit.torch_backend import TorchBackend
from tests.helpers.kernels import (
    DEVICE_CASES,
    assert_device_matches_cpu,
    assert_screening_matches_fits,
    make_kernel_data,
)


@pytest.fixture
def emulated_device(monkeypatch):
    """Serve the device "cuda" with torch's CPU tensors, in blocks of a few rows."""
    monkeypatch.setattr(backends, "resolve_device", lambda name: name or "cpu")
    monkeypatch.setattr(torch_backend, "_BLOCK_ENTRIES", 2**15)
    monkeypatch.setattr(torch_backend, "TorchBackend", lambda name: TorchBackend("cpu"))
    return "cuda"


@pytest.mark.parametrize("case", DEVICE_CASES)
def test_the_torch_backend_gives_the_scores_of_the_cpu_backend(case, emulated_device):
    assert_device_matches_cpu(case, emulated_device)


def test_screened_candidates_have_the_scores_of_their_fits(emulated_device):
    assert_screening_matches_fits(None, 320)
    assert_screening_matches_fits(emulated_device, 320)


def test_torch_distances_are_exactly_zero_between_copies(emulated_device):
    X = make_kernel_data()[0].toarray() + 1e6
    distances = backends.get_backend(emulated_device).compute_squared_distances(X).numpy()
    assert distances[0, 1] == distances[1, 0] == 0
    assert_allclose(distances, cdist(X, X, "sqeuclidean"), rtol=1e-10)


def test_a_singular_system_names_its_parameter_on_the_torch_backend(emulated_device):
    with pytest.raises(DivergenceError, match="Lower C"):
        benchmlml.make_algorithm("kernel-ridge", C=1e30, device=emulated_device).fit(
            np.ones((3, 1)), np.eye(3)
        )


def test_a_device_without_float64_is_rejected(emulated_device):
    with pytest.raises(ValueError, match="'cpu' or 'cuda' only"):
        backends.get_backend("mps")


def test_the_cpu_backend_does_not_import_torch():
    program = (
        "import sys, numpy; from benchmlml_kernel_stack.model import KernelStack;"
        "KernelStack().fit(numpy.eye(4), numpy.eye(4)); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
