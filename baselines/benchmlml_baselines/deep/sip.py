"""SIP: semantic invariance learning and prototype modelling (Liu et al., ICML 2024).

Each view is encoded as a Gaussian, and the observed views' Gaussians are multiplied with a standard normal
prior. z is drawn from that product, and each label c has a prototype e_c that is drawn likewise.

    logit_c = w_c · [z; e_c] + b_c
    L       = L_cls + reconstruction_weight L_rec + kl_weight L_kl + prototype_weight L_proto

Prediction uses the means of z and e_c, whereas the authors' program also samples at test time.
"""

from dataclasses import dataclass
from typing import NamedTuple, override

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmlml.kit import check_number
from benchmlml.kit.deep import MLP, Batch, Linear, TorchEstimator
from benchmlml.kit.masks import compute_masked_cross_entropy, compute_masked_mean
from benchmlml_baselines.deep._layers import build_blocks, encode_views
from benchmlml_baselines.deep._losses import compute_reconstruction_loss

_DRAW_COUNT = 10


class Gaussian(NamedTuple):
    """Independent normal distributions."""

    mean: Tensor
    variance: Tensor

    def draw_sample(self) -> Tensor:
        """Return the mean of ten draws."""
        noise = torch.randn(self.mean.shape, dtype=self.mean.dtype, device=self.mean.device)
        return self.mean + (self.variance / _DRAW_COUNT).sqrt() * noise


class GaussianEncoder(nn.Module):
    """Two blocks and a linear map to a mean and a variance of `width` entries each."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.layers = MLP(*build_blocks([input_width, 2 * width, width]), Linear(width, 2 * width))

    @override
    def forward(self, inputs: Tensor, row_mask: Tensor | None = None) -> Gaussian:
        mean, variance = self.layers(inputs, row_mask).chunk(2, dim=-1)
        return Gaussian(mean, functional.softplus(variance).clamp_min(1e-12))


class SIPModule(nn.Module):
    """The encoders of the views and of the prototypes, the decoders and the classifier."""

    def __init__(self, view_sizes: list[int], label_count: int, width: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(MLP(*build_blocks([size, 2 * width, width])) for size in view_sizes)
        self.shared_encoder = GaussianEncoder(width, width)
        self.decoder_blocks = nn.ModuleList(MLP(*build_blocks([width, width])) for _ in view_sizes)
        self.decoder_heads = nn.ModuleList(Linear(width, size) for size in view_sizes)
        # Batch norm needs two rows, so a single label gets an unused second prototype.
        self.label_embeddings = nn.Parameter(torch.eye(max(label_count, 2), label_count))
        self.prototype_encoder = GaussianEncoder(label_count, width)
        self.classifier = nn.Linear(2 * width, label_count)

    def encode_experts(self, views: list[Tensor], view_mask: Tensor) -> Gaussian:
        """Return each view's distribution, as V x b x k."""
        return self.shared_encoder(encode_views(self.encoders, views, view_mask).transpose(0, 1), view_mask.T)

    def encode_prototypes(self) -> Gaussian:
        """Return the l x k distribution of the prototypes."""
        label_count = self.classifier.out_features
        return Gaussian(*(part[:label_count] for part in self.prototype_encoder(self.label_embeddings)))

    def classify_codes(self, z: Tensor, prototypes: Tensor) -> Tensor:
        """Return the b x l logits."""
        code_weights, prototype_weights = self.classifier.weight.chunk(2, dim=1)
        return functional.linear(
            z, code_weights, (prototype_weights * prototypes).sum(1) + self.classifier.bias
        )

    @override
    def forward(self, views: list[Tensor], view_mask: Tensor) -> Tensor:
        joint = multiply_experts(self.encode_experts(views, view_mask), view_mask)
        return self.classify_codes(joint.mean, self.encode_prototypes().mean)


def multiply_experts(experts: Gaussian, view_mask: Tensor) -> Gaussian:
    """Return the b x k product of a standard normal prior and the observed ones of V x b x k experts."""
    precisions = view_mask.T.unsqueeze(2) / (experts.variance + 1e-5)
    variance = 1 / (1 + precisions.sum(0))
    return Gaussian(variance * (precisions * experts.mean).sum(0), variance)


def compute_kl_loss(joint: Gaussian, experts: Gaussian, view_mask: Tensor) -> Tensor:
    """Return L_kl: the mean of KL(joint ‖ expert) over the observed views and the coordinates."""
    ratios = (joint.variance + (joint.mean - experts.mean).square()) / experts.variance
    divergences = (experts.variance.log() + ratios).mean(2) - joint.variance.log().mean(1) - 1
    return compute_masked_mean(divergences, view_mask.T) / 2


def compute_prototype_loss(z: Tensor, prototypes: Tensor, Y: Tensor) -> Tensor:
    """Return L_proto: the mean squared difference of z from the mean prototype of its known positives."""
    return (z - Y @ prototypes / Y.sum(1, keepdim=True).clamp_min(1)).square().mean()


@dataclass(kw_only=True, repr=False, eq=False)
class SIP(TorchEstimator):
    """SIP. The parameters that are not listed are those of `benchmlml.kit.deep.TorchEstimator`.

    Parameters
    ----------
    reconstruction_weight : float, default=1
        The weight of L_rec.
    kl_weight : float, default=1
        The weight of L_kl.
    prototype_weight : float, default=0.001
        The weight of L_proto, the paper's β.
    width : int, default=512
        The width of z. The hidden layers have once or twice this width.
    """

    reconstruction_weight: float = 1.0
    kl_weight: float = 1.0
    prototype_weight: float = 1e-3
    width: int = 512
    epochs: int = 200

    training_submodules = ("decoder_blocks", "decoder_heads")
    supports_cuda_graph = True

    @override
    def check_params(self) -> None:
        super().check_params()
        for name in ("reconstruction_weight", "kl_weight", "prototype_weight"):
            check_number(name, getattr(self, name))
        check_number("width", self.width, 1, integer=True)

    @override
    def build_module(self, view_sizes: list[int], label_count: int) -> SIPModule:
        return SIPModule(view_sizes, label_count, self.width)

    @override
    def compute_loss(self, module: SIPModule, batch: Batch) -> Tensor:
        W = batch.view_mask
        experts = module.encode_experts(batch.views, W)
        joint = multiply_experts(experts, W)
        z, prototypes = joint.draw_sample(), module.encode_prototypes().draw_sample()
        probabilities = module.classify_codes(z, prototypes).sigmoid()
        hidden = [block(z) for block in module.decoder_blocks]
        return (
            compute_masked_cross_entropy(probabilities, batch.Y, batch.label_mask)
            + self.reconstruction_weight
            * compute_reconstruction_loss(module.decoder_heads, hidden, batch.views, W)
            + self.kl_weight * compute_kl_loss(joint, experts, W)
            + self.prototype_weight * compute_prototype_loss(z, prototypes, batch.Y)
        )
