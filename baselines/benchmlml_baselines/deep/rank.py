"""RANK: reliable representation learning (Liu et al., IEEE TPAMI 2025).

Each view has an autoencoder with the code z_v. A shared scorer rates the codes, and b is the softmax of the
ratings over all views: the scorer learns to ignore the hidden ones. With f(z) = Linear(ReLU(z)), in epoch t,

    logits = f(Σ_v b_v z_v)
    L      = L_cc + reconstruction_weight L_rec + (1 − 0.97ᵗ) L_agg + graph_weight L_graph + L_q

The classification gradient does not pass through b, and L_graph is 0 in the first epoch.
"""

from dataclasses import dataclass
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmlml.kit import check_number
from benchmlml.kit.deep import MLP, Batch, Linear, select_rows
from benchmlml.kit.masks import compute_cross_entropy, compute_masked_mean, compute_masked_softmax
from benchmlml_baselines.deep._estimators import AutoencoderEstimator
from benchmlml_baselines.deep._layers import build_decoder, build_encoder, encode_views
from benchmlml_baselines.deep._losses import compute_co_occurrence, compute_reconstruction_loss


class TrainingMemory(nn.Module):
    """What the loss uses of all training rows: their labels, and their latest L2-normalised codes."""

    def load_rows(self, training: Batch, width: int, correlation_threshold: float) -> None:
        """Allocate the codes, and compute the label correlations K."""
        self.Y, self.label_mask = training.Y, training.label_mask
        self.observed_indices = [row_mask.nonzero().squeeze(1) for row_mask in training.view_mask.T]
        self.codes = training.Y.new_zeros(len(training.views), len(training.Y), width)
        correlations = compute_co_occurrence(training.Y)
        self.correlations = (correlations * (correlations > correlation_threshold)).fill_diagonal_(1)

    def compute_graph_loss(self, unit_codes: Tensor, batch: Batch) -> Tensor:
        """Store the batch's b x V x k codes, and return L_graph.

        For each view, that is half the mean cross-entropy of (1 + cos) / 2 against the label similarity T,
        over the pairs of a batch row and another training row that both have the view; averaged over views.
        """
        self.codes.index_copy_(1, batch.indices, unit_codes.detach().transpose(0, 1))
        T = (batch.Y @ self.Y.T) / (batch.label_mask @ self.label_mask.T).clamp_min(1)
        T.scatter_(1, batch.indices.unsqueeze(1), 0)
        T /= T.amax(1, keepdim=True) + 1e-9
        losses = []
        for view, (codes, columns) in enumerate(
            zip(unit_codes.unbind(1), self.observed_indices, strict=True)
        ):
            row_mask, codes, targets, rows = select_rows(batch.view_mask[:, view], codes, T, batch.indices)
            cosines = codes @ self.codes[view].index_select(0, columns).T
            pair_losses = compute_cross_entropy((1 + cosines) / 2, targets.index_select(1, columns))
            losses.append(
                compute_masked_mean(pair_losses, row_mask.unsqueeze(1) * (rows.unsqueeze(1) != columns))
            )
        return torch.stack(losses).mean() / 2


class RANKModule(nn.Module):
    """The autoencoders, the scorer and the classifier."""

    def __init__(self, view_sizes: list[int], label_count: int, hidden_width: int, width: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(build_encoder(size, hidden_width, width) for size in view_sizes)
        self.decoders = nn.ModuleList(build_decoder([width, hidden_width], size) for size in view_sizes)
        self.scorer = MLP(Linear(width, width), nn.ReLU(), Linear(width, 1))
        self.classifier = Linear(width, label_count)
        self.memory = TrainingMemory()

    def encode_rows(self, views: list[Tensor], view_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the codes (b x V x k), the view weights (b x V) and the logits (b x l)."""
        codes = encode_views(self.encoders, views, view_mask)
        view_weights = self.scorer(codes.transpose(0, 1), view_mask.T).squeeze(2).T.softmax(1)
        return (
            codes,
            view_weights,
            self.classifier((view_weights.detach().unsqueeze(2) * codes).sum(1).relu()),
        )

    @override
    def forward(self, views: list[Tensor], view_mask: Tensor) -> Tensor:
        return self.encode_rows(views, view_mask)[2]


def compute_correlated_cross_entropy(
    probabilities: Tensor, Y: Tensor, label_mask: Tensor, K: Tensor
) -> Tensor:
    """Return L_cc, a cross-entropy that spreads the term of each label over its correlated labels."""
    p = probabilities.clamp(1e-10, 0.9)
    positive_terms, negative_terms = (label_mask * p.log()) @ K.T, (label_mask * (1 - p).log()) @ K
    return -(label_mask * torch.lerp(negative_terms, positive_terms, Y)).mean()


def compute_aggregation_loss(unit_codes: Tensor, view_mask: Tensor) -> Tensor:
    """Return L_agg = Σ_{u<v} of the mean of ‖ẑ_u − ẑ_v‖² / k over the rows that have both views."""
    products = unit_codes @ unit_codes.mT
    squares = products.diagonal(dim1=1, dim2=2)
    distances = squares.unsqueeze(1) + squares.unsqueeze(2) - 2 * products
    pairs = (view_mask.unsqueeze(1) * view_mask.unsqueeze(2)).triu(1)
    return compute_masked_mean(distances, pairs, dim=0).sum() / unit_codes.shape[2]


def compute_quality_loss(view_weights: Tensor, view_probabilities: Tensor, batch: Batch) -> Tensor:
    """Return L_q, the cross-entropy of the view weights against the softmax of minus each view's error."""
    errors = compute_cross_entropy(view_probabilities, batch.Y.unsqueeze(1))
    mean_errors = compute_masked_mean(errors, batch.label_mask.unsqueeze(1), dim=2)
    qualities = compute_masked_softmax(-mean_errors, batch.view_mask)
    return -(qualities * (view_weights + 1e-10).log()).sum(1).mean()


@dataclass(kw_only=True, repr=False, eq=False)
class RANK(AutoencoderEstimator):
    """RANK. The parameters that are not listed are those of `benchmlml.kit.deep.TorchEstimator`.

    Parameters
    ----------
    reconstruction_weight : float, default=0.1
        The weight of L_rec.
    graph_weight : float, default=1
        The weight of L_graph.
    correlation_threshold : float, default=0
        The paper's θ: L_cc ignores the co-occurrence rates that do not exceed it. 1 ignores all of them.
    width : int, default=512
        The width of the codes.
    hidden_width : int, default=1500
        The width of the hidden layers next to the code.
    """

    graph_weight: float = 1.0
    correlation_threshold: float = 0.0
    width: int = 512
    epochs: int = 250

    selection_weights = (1, 1, 2)
    training_submodules = ("decoders", "memory")

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("graph_weight", self.graph_weight)
        check_number("correlation_threshold", self.correlation_threshold, 0, 1)
        check_number("width", self.width, 1, integer=True)

    @override
    def build_module(self, view_sizes: list[int], label_count: int) -> RANKModule:
        return RANKModule(view_sizes, label_count, self.hidden_width, self.width)

    @override
    def prepare_training(self, module: RANKModule, training: Batch) -> None:
        module.memory.load_rows(training, self.width, self.correlation_threshold)

    @override
    def compute_loss(self, module: RANKModule, batch: Batch) -> Tensor:
        W, K = batch.view_mask, module.memory.correlations
        codes, view_weights, logits = module.encode_rows(batch.views, W)
        unit_codes = functional.normalize(codes, dim=2)
        with torch.no_grad():
            view_probabilities = module.classifier(codes.relu()).sigmoid()
        return (
            compute_correlated_cross_entropy(logits.sigmoid(), batch.Y, batch.label_mask, K)
            + self.reconstruction_weight
            * compute_reconstruction_loss(module.decoders, codes.unbind(1), batch.views, W)
            + (1 - 0.97**batch.epoch) * compute_aggregation_loss(unit_codes, W)
            + self.graph_weight * (batch.epoch > 0) * module.memory.compute_graph_loss(unit_codes, batch)
            + compute_quality_loss(view_weights, view_probabilities, batch)
        )
