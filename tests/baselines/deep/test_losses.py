"""Each loss term against a calculation by hand."""

from math import exp, log, sqrt

import pytest
import torch
from torch import nn

from benchmlml.kit.deep import Batch
from benchmlml_baselines.deep import dicnet, mtd, rank, scsd, sip
from benchmlml_baselines.deep._losses import compute_co_occurrence, compute_reconstruction_loss
from benchmlml_baselines.deep._quantizer import Quantizer

EAST, NORTH, WEST = [1, 0], [0, 1], [-1, 0]


def to_tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def make_batch(view_mask, Y, label_mask, views=None):
    views = [to_tensor(view) for view in views or [[[0]] * len(Y)] * len(view_mask[0])]
    return Batch(views, *map(to_tensor, (view_mask, Y, label_mask)), torch.arange(len(Y)), to_tensor(0))


def assert_close(actual, expected):
    """The tolerance covers the 1e-5 inside the logarithms."""
    torch.testing.assert_close(actual, to_tensor(expected), rtol=1e-4, atol=1e-4)


def test_reconstruction_loss_divides_by_all_rows():
    codes = [to_tensor([[1, 2], [9, 9]]), to_tensor([[3], [1]])]
    views = [to_tensor([[0, 0], [0, 0]]), to_tensor([[1], [0]])]
    loss = compute_reconstruction_loss([nn.Identity()] * 2, codes, views, to_tensor([[1, 1], [0, 1]]))
    assert_close(loss, (1 + 4) / (2 * 2) + (4 + 1) / (2 * 1))


def test_co_occurrence_is_conditional_frequency():
    Y = to_tensor([[1, 1, 0], [1, 0, 0]])
    assert_close(compute_co_occurrence(Y), [[1, 0.5, 0], [1, 1, 0], [0, 0, 0]])


def test_dicnet_contrastive_loss():
    codes = to_tensor([[[3, 0], EAST], [NORTH, WEST], [EAST, EAST]])
    # The third row lacks a view. The other four codes have these cosines over 0.5, the partner's first:
    terms = [(2, 0, -2), (2, 0, -2), (0, 0, 0), (0, -2, -2)]
    expected = sum(-s[0] + log(1 + sum(map(exp, s))) for s in terms) / 4
    assert_close(dicnet.compute_contrastive_loss(codes, to_tensor([[1, 1], [1, 1], [1, 0]]), 0.5), expected)


def test_mtd_contrastive_loss_sums_rows_with_two_views():
    shared, private = to_tensor([[EAST, NORTH, WEST]] * 3), to_tensor([[EAST, [1, 1], WEST]] * 3)
    # The five negative pairs have cos² = 1, ½, 0, ½ and ½; the positive pair has (1 + cos) / 2 = ½.
    row_loss = 0.5 * (2.5 / 5) / 0.5
    view_mask = to_tensor([[1, 1, 0], [1, 1, 0], [1, 0, 0]])
    assert_close(mtd.compute_contrastive_loss(shared, private, view_mask), 2 * row_loss)


def test_mtd_graph_loss():
    Y, label_mask = to_tensor([[1, 0, 0], [1, 1, 0]]), to_tensor([[1, 1, 0], [1, 1, 1]])
    # a = 1 · 2, and the squared distance is 2 for both ordered pairs.
    assert_close(
        mtd.compute_graph_loss(to_tensor([[5, 0], NORTH]), Y, label_mask), 2 * (2 / 102) * 2 / (2 * 4)
    )


def test_mtd_masks_one_run_of_a_quarter_of_features():
    torch.manual_seed(0)
    masked = mtd.mask_feature_run(torch.ones(200, 9), 0.25)
    runs = {tuple((row == 0).nonzero().flatten().tolist()) for row in masked}
    assert runs == {(start, start + 1) for start in range(9 - 2 - 1)}


def test_sip_product_of_experts_and_kl_loss():
    experts = sip.Gaussian(to_tensor([[[2]], [[4]], [[9]]]), to_tensor([[[1]], [[0.5]], [[1]]]))
    view_mask = to_tensor([[1, 1, 0]])
    joint = sip.multiply_experts(experts, view_mask)
    assert_close(joint.variance, [[1 / (1 + 1 + 2)]])
    assert_close(joint.mean, [[(2 + 2 * 4) / 4]])
    first, second = log(4) + (0.25 + 0.5**2) / 1 - 1, log(2) + (0.25 + 1.5**2) / 0.5 - 1
    assert_close(sip.compute_kl_loss(joint, experts, view_mask), (first + second) / 4)


def test_sip_prototype_loss_uses_zero_for_row_without_positives():
    z, prototypes, Y = to_tensor([[1, 1], [2, 0]]), to_tensor([[4, 0], [0, 2]]), to_tensor([[1, 1], [0, 0]])
    assert_close(sip.compute_prototype_loss(z, prototypes, Y), (1 + 0 + 4 + 0) / 4)


def test_rank_correlated_cross_entropy():
    K = to_tensor([[1, 0.5, 0.7], [0.2, 1, 0.7], [0.7, 0.7, 1]])
    p, Y, label_mask = to_tensor([[0.99, 0.4, 0.5]]), to_tensor([[1, 0, 0]]), to_tensor([[1, 1, 0]])
    expected = -((log(0.9) + 0.5 * log(0.4)) + (0.5 * log(0.1) + log(0.6))) / 3
    assert_close(rank.compute_correlated_cross_entropy(p, Y, label_mask, K), expected)


def test_rank_aggregation_loss():
    codes = to_tensor([[EAST, NORTH, EAST], [EAST, WEST, EAST], [EAST, EAST, NORTH]])
    view_mask = to_tensor([[1, 1, 0], [1, 1, 0], [1, 0, 1]])
    assert_close(rank.compute_aggregation_loss(codes, view_mask), ((2 + 4) / 2 + 2 + 0) / 2)


def test_rank_quality_loss():
    batch = make_batch([[1, 1, 0]], [[1, 0]], [[1, 0]])
    view_probabilities = to_tensor([[[0.6, 0.9], [0.2, 0.1], [0.9, 0.5]]])
    # exp(−cross-entropy) is the probability of the known label, so that Q = (¾, ¼, 0).
    loss = rank.compute_quality_loss(to_tensor([[0.5, 0.3, 0.2]]), view_probabilities, batch)
    assert_close(loss, -0.75 * log(0.5) - 0.25 * log(0.3))


def test_rank_graph_loss_uses_memory_of_other_rows():
    training = make_batch([[1], [1], [1], [0]], [[1, 1], [1, 1], [1, 0], [0, 0]], [[1, 1]] * 4)
    memory = rank.TrainingMemory()
    memory.load_rows(training, width=2, correlation_threshold=0)
    memory.compute_graph_loss(
        to_tensor([[[0.6, 0.8]], [NORTH], [EAST]]), training.take_rows(torch.tensor([2, 1, 3]))
    )
    loss = memory.compute_graph_loss(to_tensor([[EAST]]), training.take_rows(torch.tensor([0])))
    # Row 1 has T = 1 and (1 + cos) / 2 = 0.5; row 2 has T = ½ and 0.8; row 3 lacks the view.
    assert_close(loss, (-log(0.5) - 0.5 * log(0.8) - 0.5 * log(0.2)) / 2 / 2)


def test_scsd_quantizer_replaces_segments_and_moves_used_entries():
    quantizer = Quantizer(2).double()
    quantizer.codebook.copy_(torch.eye(2, 4))
    quantizer.is_initialized = True
    codes = to_tensor([[[4, 3, 0, 0], [0, 1, 0, 0]]]).requires_grad_()
    quantized, loss = quantizer(codes, to_tensor([[1, 0]]))
    assert_close(quantized, [[[1, 0, 0, 0], [0, 0, 0, 0]]])
    assert_close(loss, (0.2**2 + 0.6**2) / 4)
    norm = sqrt(0.998**2 + 0.006**2)
    assert_close(quantizer.codebook, [[0.998 / norm, 0.006 / norm, 0, 0], [0, 1, 0, 0]])
    quantized[0, 0, 2].backward()
    assert_close(codes.grad, [[[0, 0, 1 / 5, 0], [0, 0, 0, 0]]])


def test_scsd_view_quality():
    structure = scsd.compute_label_structure(to_tensor([[1, 1, 0], [1, 0, 1], [0, 0, 1]]))
    # K has 0.5 and 1 for labels 0 and 1, and 0.5 twice for labels 0 and 2.
    assert_close(structure, [[0, 0.6, 0.4], [1, 0, 0], [1, 0, 0]])
    probabilities = to_tensor([[[0.5, 0.5, 0.5]], [[0.9, 0.1, 0.1]]])
    quality = scsd.compute_view_quality(probabilities, to_tensor([[1], [0]]), structure)
    assert_close(quality, [-sqrt(2 * 0.1**2 + 4 * 0.5**2)])


def test_scsd_distillation_loss_sums_soft_term_over_labels():
    batch = make_batch([[1, 0]], [[1, 0]], [[1, 0]])
    loss = scsd.compute_distillation_loss(
        to_tensor([[[0.8, 0.5], [0.3, 0.3]]]), to_tensor([[0.5, 0.9]]), batch, 0.1
    )
    assert_close(loss, 0.1 * (-0.5 * log(0.8) - 0.5 * log(0.2) - log(0.5)) - 0.9 * log(0.8))


def test_scsd_cross_view_loss():
    decoders = [scsd.CrossViewDecoder([1], 1, dropout=0) for _ in range(2)]
    for decoder in decoders:
        decoder.head = nn.Identity()
    batch = make_batch([[1, 1], [1, 0]], [[0], [0]], [[1], [1]], views=[[[0], [1]], [[3], [0]]])
    loss = scsd.compute_cross_view_loss(decoders, to_tensor([[[1], [2]], [[4], [0]]]), batch)
    assert_close(loss, ((1 + 4 + 4 + 1) / 2 + 9) / 2)


def test_scsd_rejects_width_that_does_not_divide_into_segments():
    with pytest.raises(ValueError, match="width must be a multiple of 4, not 6"):
        scsd.SCSD(width=6).check_params()
