"""The encoders and decoders that the methods for incomplete data share."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from benchmlml.kit.deep import MLP, Linear

# The papers' widest view gives 3,277 units. Without a limit, a text view's weights would exhaust the memory.
_MAX_VIEW_WIDTH = 4096


def build_encoder(view_size: int, hidden_width: int, code_width: int) -> MLP:
    """Return the layers d → h → h → hidden_width → code_width with h = 0.8 d, and a batch norm."""
    widths = [*_list_outer_widths(view_size), hidden_width, code_width]
    return MLP(*_build_relu_layers(widths), nn.BatchNorm1d(code_width))


def build_decoder(inner_widths: Sequence[int], view_size: int) -> MLP:
    """Return the layers `inner_widths` → h → h → d with h = 0.8 d."""
    return MLP(*_build_relu_layers([*inner_widths, *reversed(_list_outer_widths(view_size))]))


def build_blocks(widths: Sequence[int], dropout: float = 0) -> list[nn.Module]:
    """Return a linear layer, a batch norm, GELU and optional dropout for each consecutive pair of widths."""
    layers: list[nn.Module] = []
    for input_width, output_width in pairwise(widths):
        layers += [Linear(input_width, output_width), nn.BatchNorm1d(output_width), nn.GELU()]
        if dropout:
            layers.append(nn.Dropout(dropout))
    return layers


def encode_views(encoders: Iterable[nn.Module], views: Sequence[Tensor], view_mask: Tensor) -> Tensor:
    """Apply each view's `MLP` to it, and return the b x V x k codes."""
    triples = zip(encoders, views, view_mask.unbind(1), strict=True)
    return torch.stack([encoder(view, row_mask) for encoder, view, row_mask in triples], dim=1)


def _list_outer_widths(view_size: int) -> list[int]:
    width = min(round(0.8 * view_size), _MAX_VIEW_WIDTH)
    return [view_size, width, width]


def _build_relu_layers(widths: Sequence[int]) -> Sequence[nn.Module]:
    """Return linear layers with ReLU between them."""
    return [layer for pair in pairwise(widths) for layer in (Linear(*pair), nn.ReLU(inplace=True))][:-1]
