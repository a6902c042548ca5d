"""Graph attention between the views of one row (Eqs. 5 to 11), with one head for each of the h views.

With shared features c_j and u_mj = W_m c_j in head m:

    view i may attend to view j    where (the sum of c_i's entries) ⟨c_i, c_j⟩ > 0, or j = i
    weight_mij                     = softmax over those j of LeakyReLU(⟨a_m, u_mi⟩ + ⟨b_m, u_mj⟩)
    s_i                            = ELU(mean over m of Σ_j weight_mij u_mj)
    S                              = mean over i of s_i

The u are never formed: ⟨a_m, u_mi⟩ = ⟨W_mᵀ a_m, c_i⟩, and Σ_j weight_mij u_mj = W_m Σ_j weight_mij c_j.
"""

from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from benchmlml.kit.network import Pullback, draw_weights

SLOPE = 0.1
DROPOUT = 0.1


class ViewAttention(nn.Module):
    """The attention layer. Its weights are head x i x j x row, because a short last axis is slow."""

    def __init__(self, view_count: int, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.maps = draw_weights(rng, width, view_count, width, width)  # W_mᵀ
        self.vectors = draw_weights(rng, 2 * width, view_count, 2, width)  # a_m and b_m
        self.rng = rng

    def compute_weights(self, shared: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the weights, LeakyReLU's slopes and the 2h x k vectors W_mᵀ a_m, W_mᵀ b_m."""
        h, b, k = shared.shape
        folded = torch.bmm(self.vectors, self.maps.mT).view(2 * h, k)
        source, target = torch.mm(folded, shared.view(h * b, k).T).view(h, 2, h, b).unbind(1)
        scores = source.unsqueeze(2) + target.unsqueeze(1)
        slopes = scores.sign().clamp_min_(SLOPE)
        return torch.addcmul(_build_mask(shared), scores, slopes).softmax(2), slopes, folded

    @override
    def forward(self, shared: Tensor) -> tuple[Tensor, Pullback]:
        """Return S (b x k) and its pullback."""
        h, b, k = shared.shape
        by_row, maps = shared.transpose(0, 1), self.maps.view(h * k, k)
        weights, slopes, folded = self.compute_weights(shared)
        scaled = weights * self._draw_factors(weights)
        mixing = scaled.permute(3, 1, 0, 2).reshape(b, h * h, h)  # row x (i, head) x j
        mixed = torch.bmm(mixing, by_row).view(b * h, h * k)
        s = torch.mm(mixed, maps).view(b, h, k)
        # ELU(s) = max(s, 0) + exp(min(s, 0)) − 1, and the middle term is also its slope.
        elu_slopes = s.clamp_max(0).exp_()
        S = s.relu_().add_(elu_slopes).mean(1).sub_(1)

        def pullback(d_S: Tensor) -> Tensor:
            assert self.maps.grad is not None
            d_s = elu_slopes.mul_((d_S / h).unsqueeze(1)).view(b * h, k)
            d_maps = torch.mm(mixed.T, d_s, out=self.maps.grad.view(h * k, k))
            d_mixed = torch.mm(d_s, maps.T, out=mixed).view(b, h * h, k)
            d_scaled = torch.bmm(by_row, d_mixed.mT).view(b, h, h, h).permute(3, 2, 1, 0)
            d_scores = scaled * d_scaled  # continued through the softmax and LeakyReLU
            d_scores.addcmul_(weights, d_scores.sum(2, keepdim=True), value=-1).mul_(slopes)
            # `d_terms` is the gradient of `source` and `target`, the two terms of a score.
            d_terms = torch.cat([d_scores.sum(2), d_scores.sum(1)], 1).view(2 * h, h * b)
            d_folded = torch.mm(d_terms, shared.view(h * b, k)).view(h, 2, k)
            torch.bmm(d_folded, self.maps, out=self.vectors.grad)
            d_maps.view(h, k, k).baddbmm_(d_folded.mT, self.vectors)
            through_mixing = torch.bmm(mixing.mT, d_mixed, out=s).transpose(0, 1)
            return torch.mm(d_terms.T, folded, out=d_s).view(h, b, k).add_(through_mixing)

        return S, pullback

    def _draw_factors(self, weights: Tensor) -> Tensor | float:
        """Return what multiplies each weight: 1/h for the mean over heads, and in training the dropout."""
        if not self.training:
            return 1 / len(weights)
        if weights.is_cpu:
            draws = torch.from_numpy(self.rng.random(weights.shape, dtype=np.float32)).to(weights)
        else:  # A CUDA graph cannot copy new draws from the CPU.
            draws = torch.rand_like(weights)
        return draws.ge_(DROPOUT).div_((1 - DROPOUT) * len(weights))


def _build_mask(shared: Tensor) -> Tensor:
    """Return i x j x row: 0 where view i may attend to view j, and −∞ elsewhere."""
    by_row = shared.transpose(0, 1)
    signs = torch.bmm(by_row, by_row.mT).permute(1, 2, 0).mul_(shared.sum(2).unsqueeze(1))
    signs.diagonal().fill_(1)
    return signs.sign_().relu_().log_().contiguous()  # log 1 = 0 and log 0 = −∞
