from math import log

import pytest
import torch

from benchmlml.kit import masks


def test_cross_entropy_averages_observed_labels():
    p, Y, label_mask = torch.tensor([[[0.8, 0.4, 0.0]], [[1, 0, 1]], [[1, 1, 0]]])
    loss = masks.compute_masked_cross_entropy(p, Y, label_mask)
    assert loss.item() == pytest.approx(-(log(0.8 + 1e-5) + log(0.6 + 1e-5)) / 2, rel=1e-6)


def test_mean_without_observed_entries_is_zero():
    assert masks.compute_masked_mean(torch.ones(3), torch.zeros(3)) == 0


def test_pooling_averages_observed_views():
    codes = torch.tensor([[[1.0, 2], [3, 6], [50, 50]]] * 2)
    assert masks.pool_views(codes, torch.tensor([[1.0, 1, 0], [0, 0, 0]])).tolist() == [[2, 4], [0, 0]]


def test_softmax_gives_hidden_entries_no_weight():
    weights = masks.compute_masked_softmax(torch.tensor([0, log(3), 9]), torch.tensor([[1, 1, 0], [0, 0, 0]]))
    torch.testing.assert_close(weights, torch.tensor([[0.25, 0.75, 0], [1 / 3] * 3]))
