"""MTD: masked two-channel decoupling (Liu et al., NeurIPS 2023).

Two encoders per view give a shared code s_v and a private code o_v, and a decoder reconstructs the view from
their sum. With s̄ and ō the means over a row's observed views,

    z      = ReLU(s̄ ⊙ σ(ō))
    logits = Linear(z)
    L      = L_cls + reconstruction_weight L_rec + contrastive_weight L_con + graph_weight L_graph

In training, a run of adjacent features is zeroed in each row and view. As in the authors' program, and unlike
the paper's formula, the decoders reconstruct that masked input.
"""

from dataclasses import dataclass
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmlml.kit import check_number
from benchmlml.kit.deep import Batch, Linear
from benchmlml.kit.masks import compute_masked_cross_entropy, compute_masked_mean, pool_views
from benchmlml_baselines.deep._estimators import AutoencoderEstimator
from benchmlml_baselines.deep._layers import build_decoder, build_encoder, encode_views
from benchmlml_baselines.deep._losses import compute_reconstruction_loss


class MTDModule(nn.Module):
    """The two encoders and the decoder of each view, and the classifier."""

    def __init__(self, view_sizes: list[int], label_count: int, hidden_width: int, width: int) -> None:
        super().__init__()
        self.shared_encoders = nn.ModuleList(build_encoder(size, hidden_width, width) for size in view_sizes)
        self.private_encoders = nn.ModuleList(build_encoder(size, hidden_width, width) for size in view_sizes)
        self.decoders = nn.ModuleList(
            build_decoder([width, width, hidden_width], size) for size in view_sizes
        )
        self.classifier = Linear(width, label_count)

    def encode_rows(self, views: list[Tensor], view_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the shared and the private codes (b x V x k), and z (b x k)."""
        shared = encode_views(self.shared_encoders, views, view_mask)
        private = encode_views(self.private_encoders, views, view_mask)
        return (
            shared,
            private,
            (pool_views(shared, view_mask) * pool_views(private, view_mask).sigmoid()).relu(),
        )

    @override
    def forward(self, views: list[Tensor], view_mask: Tensor) -> Tensor:
        return self.classifier(self.encode_rows(views, view_mask)[2])


def mask_feature_run(view: Tensor, fraction: float) -> Tensor:
    """Return a copy of `view` (b x d) with ⌊fraction d⌋ adjacent features zeroed at random in each row."""
    row_count, size = view.shape
    length = int(fraction * size)
    starts = torch.randint(max(size - length - 1, 1), (row_count, 1), device=view.device)
    columns = torch.arange(size, device=view.device)
    return view.masked_fill((columns >= starts) & (columns < starts + length), 0)


def compute_contrastive_loss(shared: Tensor, private: Tensor, view_mask: Tensor) -> Tensor:
    """Return L_con: the sum of ½ mean_neg(cos²) / mean_pos((1 + cos) / 2) over rows with two or more views.

    Among the codes of a row's observed views, two shared codes are a positive pair, and any other two are a
    negative pair.
    """
    view_count = view_mask.shape[1]
    codes = functional.normalize(torch.cat([shared, private], dim=1), dim=2)
    cosines, code_mask = codes @ codes.mT, view_mask.repeat(1, 2)
    pairs = (code_mask.unsqueeze(2) * code_mask.unsqueeze(1)).triu(1)
    positive_pairs = functional.pad(pairs[:, :view_count, :view_count], (0, view_count, 0, view_count))
    negative_means = compute_masked_mean(cosines.square(), pairs - positive_pairs, dim=(1, 2))
    positive_means = compute_masked_mean((1 + cosines) / 2, positive_pairs, dim=(1, 2))
    return (negative_means / positive_means.clamp_min(1e-6) * (view_mask.sum(1) > 1)).sum() / 2


def compute_graph_loss(z: Tensor, Y: Tensor, label_mask: Tensor) -> Tensor:
    """Return L_graph = Σ_ij T_ij ‖ẑ_i − ẑ_j‖² / (2b²), with T = a / (a + 100), a_ij = (y_i·y_j)(g_i·g_j)."""
    affinities = (Y @ Y.T) * (label_mask @ label_mask.T)
    unit = functional.normalize(z, dim=1)
    products = unit @ unit.T
    # T is symmetric, so that ‖ẑ_i‖² + ‖ẑ_j‖² contributes as much as 2‖ẑ_i‖².
    return (affinities / (affinities + 100) * (products.diagonal() - products)).mean()


@dataclass(kw_only=True, repr=False, eq=False)
class MTD(AutoencoderEstimator):
    """MTD. The parameters that are not listed are those of `benchmlml.kit.deep.TorchEstimator`.

    Parameters
    ----------
    reconstruction_weight : float, default=0.1
        The weight of L_rec.
    contrastive_weight : float, default=0.0001
        The weight of L_con.
    graph_weight : float, default=0.0001
        The weight of L_graph.
    mask_fraction : float, default=0.25
        The fraction of each view's features that is zeroed in training.
    width : int, default=512
        The width of the codes.
    hidden_width : int, default=1500
        The width of the hidden layers next to the codes.
    """

    contrastive_weight: float = 1e-4
    graph_weight: float = 1e-4
    mask_fraction: float = 0.25
    width: int = 512
    epochs: int = 200

    selection_weights = (2, 1, 2)

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("contrastive_weight", self.contrastive_weight)
        check_number("graph_weight", self.graph_weight)
        check_number("mask_fraction", self.mask_fraction, 0, 0.9)
        check_number("width", self.width, 1, integer=True)

    @override
    def build_module(self, view_sizes: list[int], label_count: int) -> MTDModule:
        return MTDModule(view_sizes, label_count, self.hidden_width, self.width)

    @override
    def compute_loss(self, module: MTDModule, batch: Batch) -> Tensor:
        W, Y, G = batch.view_mask, batch.Y, batch.label_mask
        views = [mask_feature_run(view, self.mask_fraction) for view in batch.views]
        shared, private, z = module.encode_rows(views, W)
        codes = (shared + private).unbind(1)
        return (
            compute_masked_cross_entropy(module.classifier(z).sigmoid(), Y, G)
            + self.reconstruction_weight * compute_reconstruction_loss(module.decoders, codes, views, W)
            + self.contrastive_weight * compute_contrastive_loss(shared, private, W)
            + self.graph_weight * compute_graph_loss(z, Y, G)
        )
