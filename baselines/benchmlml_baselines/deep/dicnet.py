"""DICNet: a deep instance-level contrastive network (Liu et al., AAAI 2023).

Each view has an autoencoder whose code z_v is as wide as the label set. With W the view mask,

    logits = Linear(ReLU(Σ_v W_v z_v / Σ_v W_v))
    L      = L_cls + reconstruction_weight L_rec + contrastive_weight L_con

L_con pulls the codes of one row's views together, and pushes them from those of the other rows.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmlml.kit import check_number
from benchmlml.kit.deep import Batch, Linear, select_rows
from benchmlml.kit.masks import compute_masked_cross_entropy, compute_masked_mean, pool_views
from benchmlml_baselines.deep._estimators import AutoencoderEstimator
from benchmlml_baselines.deep._layers import build_decoder, build_encoder, encode_views
from benchmlml_baselines.deep._losses import compute_reconstruction_loss


class DICNetModule(nn.Module):
    """The autoencoders and the classifier."""

    def __init__(self, view_sizes: list[int], label_count: int, hidden_width: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(build_encoder(size, hidden_width, label_count) for size in view_sizes)
        inner_widths = [label_count, label_count, hidden_width]
        self.decoders = nn.ModuleList(build_decoder(inner_widths, size) for size in view_sizes)
        self.classifier = Linear(label_count, label_count)

    def classify_codes(self, codes: Tensor, view_mask: Tensor) -> Tensor:
        """Map b x V x l codes to b x l logits."""
        return self.classifier(pool_views(codes, view_mask).relu())

    @override
    def forward(self, views: list[Tensor], view_mask: Tensor) -> Tensor:
        return self.classify_codes(encode_views(self.encoders, views, view_mask), view_mask)


def compute_contrastive_loss(codes: Tensor, view_mask: Tensor, temperature: float) -> Tensor:
    """Return L_con for b x V x k codes.

    Each pair of views contributes the mean of −s_aa′ + log(1 + Σ_{b≠a} exp s_ab) over the codes a of the rows
    that have both views, where s is the cosine over `temperature` and a′ is the row's other code.
    """
    loss = codes.new_zeros(())
    unit_codes = functional.normalize(codes, dim=2).unbind(1)
    for u, v in combinations(range(codes.shape[1]), 2):
        row_mask, first, second = select_rows(view_mask[:, u] * view_mask[:, v], unit_codes[u], unit_codes[v])
        vectors, mask = torch.cat([first, second]), row_mask.repeat(2)
        similarities = torch.addmm(mask.log(), vectors, vectors.T, alpha=1 / temperature)
        # The authors zero each code's similarity to itself instead of removing it, which gives the 1.
        similarities.diagonal().zero_()
        positives = (first * second).sum(1).repeat(2) / temperature
        loss = loss + compute_masked_mean(similarities.logsumexp(1) - positives, mask)
    return loss


@dataclass(kw_only=True, repr=False, eq=False)
class DICNet(AutoencoderEstimator):
    """DICNet. The parameters that are not listed are those of `benchmlml.kit.deep.TorchEstimator`.

    Parameters
    ----------
    reconstruction_weight : float, default=0.1
        The weight of L_rec.
    contrastive_weight : float, default=0.001
        The weight of L_con.
    temperature : float, default=0.5
        The divisor of the cosines in L_con.
    hidden_width : int, default=1500
        The width of the hidden layers next to the code.
    """

    contrastive_weight: float = 1e-3
    temperature: float = 0.5
    epochs: int = 300

    selection_weights = (2, 1, 1)

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("contrastive_weight", self.contrastive_weight)
        check_number("temperature", self.temperature, exclusive=True)

    @override
    def build_module(self, view_sizes: list[int], label_count: int) -> DICNetModule:
        return DICNetModule(view_sizes, label_count, self.hidden_width)

    @override
    def compute_loss(self, module: DICNetModule, batch: Batch) -> Tensor:
        W = batch.view_mask
        codes = encode_views(module.encoders, batch.views, W)
        return (
            compute_masked_cross_entropy(module.classify_codes(codes, W).sigmoid(), batch.Y, batch.label_mask)
            + self.reconstruction_weight
            * compute_reconstruction_loss(module.decoders, codes.unbind(1), batch.views, W)
            + self.contrastive_weight * compute_contrastive_loss(codes, W, self.temperature)
        )
