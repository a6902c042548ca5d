import subprocess
import sys

import pytest
import torch

from benchmlml import InputError
from benchmlml.kit import devices


def test_cpu_functions_do_not_import_torch():
    script = """
import sys
from benchmlml.kit import devices
for name in (None, "cpu"):
    assert devices.resolve_device(name) == "cpu"
    devices.synchronize_device(name)
    devices.reset_peak_memory(name)
    assert devices.get_device_name(name) is None and devices.get_peak_memory_mb(name) is None
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["gpu", "", "CUDA", "cuda:x", "cuda:-1", "cuda:99", "meta", 0])
def test_invalid_device_raises_input_error(name):
    with pytest.raises(InputError, match=f"device={name!r} cannot be used"):
        devices.resolve_device(name)


def test_device_index_is_checked_against_device_count(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    assert [devices.resolve_device(name) for name in ("cuda", "cuda:1", "cpu:0")] == ["cuda", "cuda:1", "cpu"]
    for name in ("cuda:2", "cuda:256"):
        with pytest.raises(InputError, match=f"device={name!r} cannot be used"):
            devices.resolve_device(name)
