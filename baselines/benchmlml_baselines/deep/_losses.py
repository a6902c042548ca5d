"""The loss terms that the methods for incomplete data share."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from benchmlml.kit.deep import select_rows


def compute_decoder_error(decoder: nn.Module, codes: Tensor, targets: Tensor, row_weights: Tensor) -> Tensor:
    """Return Σ_i w_i ‖decoder(code_i) − x_i‖² / d. The decoder must treat rows independently."""
    row_weights, codes, targets = select_rows(row_weights, codes, targets)
    return (decoder(codes) - targets).square().mean(1) @ row_weights


def compute_reconstruction_loss(
    decoders: Iterable[nn.Module], codes: Iterable[Tensor], views: Sequence[Tensor], view_mask: Tensor
) -> Tensor:
    """Return L_rec = Σ_v Σ_i W_iv ‖decoder_v(code_iv) − x_iv‖² / (b d_v), from one b x k code per view."""
    terms = zip(decoders, codes, views, view_mask.unbind(1), strict=True)
    return torch.stack([compute_decoder_error(*term) for term in terms]).sum() / len(view_mask)


def compute_co_occurrence(M: Tensor) -> Tensor:
    """Return K with K_cj = (MᵀM)_cj / (MᵀM)_cc, or 0 for a zero column, for M of shape (..., n, l)."""
    products = M.mT @ M
    totals = products.diagonal(dim1=-2, dim2=-1).unsqueeze(-1)
    # A smaller denominator would overflow in float32 when it is squared for the gradient.
    return products / totals.clamp_min(1e-18)
