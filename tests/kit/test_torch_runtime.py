import contextlib
from unittest import mock

import torch

from benchmlml.kit.torch_runtime import CudaGraphStep


def test_graph_step_runs_each_batch_once_and_captures_each_size_once(monkeypatch):
    """The mock graph records the step's argument without running the step, and reads it at each replay."""
    executed, capturing = [], []

    @contextlib.contextmanager
    def capture_graph(graph, stream):
        capturing.append(graph)
        yield
        capturing.pop()

    def run_step(indices):
        if capturing:
            capturing[0].replay = lambda: executed.append(indices.tolist())
        else:
            executed.append(indices.tolist())

    cuda = mock.MagicMock(graph=capture_graph, CUDAGraph=mock.Mock(side_effect=mock.Mock))
    monkeypatch.setattr(torch, "cuda", cuda)
    step, batches = CudaGraphStep(run_step, "cuda"), [[0, 1], [2, 3], [4], [3, 0], [1, 4], [2], [4, 2], [0]]
    for batch in batches:
        step(torch.tensor(batch))
    assert executed == batches
    assert cuda.CUDAGraph.call_count == 2
