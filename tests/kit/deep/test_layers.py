import pytest
import torch
from torch import nn

from benchmlml.kit.deep import MLP, Linear


def build_layers(linear_class):
    torch.manual_seed(0)
    return [linear_class(3, 5), nn.BatchNorm1d(5), nn.GELU(), linear_class(5, 2)]


@pytest.mark.parametrize(("observed_fraction", "thread_count"), [(0, 1), (0.5, 1), (0.5, 2), (1, 1)])
def test_mlp_matches_sequential_called_once_per_batch(observed_fraction, thread_count, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: thread_count)
    actual, expected = MLP(*build_layers(Linear)).double(), nn.Sequential(*build_layers(nn.Linear)).double()
    row_mask = (torch.rand(2, 8) < observed_fraction).double()
    inputs, d_outputs = torch.randn(2, 8, 3) * row_mask.unsqueeze(2), torch.randn(2, 8, 2)
    for _ in range(2):  # The second pass accumulates the gradients.
        outputs = actual(inputs, row_mask), torch.stack([expected(batch) for batch in inputs])
        torch.testing.assert_close(*outputs)
        for output in outputs:
            (output * d_outputs).sum().backward()
    torch.testing.assert_close(*([weight.grad for weight in net.parameters()] for net in (actual, expected)))
    torch.testing.assert_close(actual.state_dict(), expected.state_dict())


def test_mlp_computes_hidden_rows_once_unless_it_has_dropout():
    row_counts, row_mask = [], torch.tensor([1.0, 0, 0, 1, 0, 0])
    layer = Linear(3, 2)
    layer.register_forward_hook(lambda _, inputs, __: row_counts.append(len(inputs[0])))
    for mlp in (MLP(layer), MLP(layer, nn.Dropout(0.5))):
        mlp(torch.zeros(6, 3), row_mask)
    assert row_counts == [3, 6]


def test_oversized_layer_raises_memory_error():
    with pytest.raises(MemoryError, match="1000000 x 1000000 weight matrix"):
        Linear(10**6, 10**6)
