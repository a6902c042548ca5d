"""SCSD: a shared codebook and fused-teacher self-distillation (Yan et al., ICLR 2026).

Each view's code is quantised to q_v with one codebook for all views, and predicts p_v = σ(Linear_v(q_v)).
A view's quality r_v is higher if the co-occurrences of p_v are closer to those of the training labels.

    p = Σ_v w_v p_v,    w = the softmax of r_v / temperature over the row's observed views
    L = L_cls + L_dis + reconstruction_weight L_x + L_vq

Prediction uses a running mean of r_v from training, whereas the authors recompute it on each test batch.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmlml.kit import check_boolean, check_number
from benchmlml.kit.deep import MLP, Batch, Linear, TorchEstimator
from benchmlml.kit.masks import (
    compute_cross_entropy,
    compute_masked_cross_entropy,
    compute_masked_mean,
    compute_masked_softmax,
)
from benchmlml_baselines.deep._layers import build_blocks, encode_views
from benchmlml_baselines.deep._losses import compute_co_occurrence, compute_decoder_error
from benchmlml_baselines.deep._quantizer import SEGMENT_LENGTH, Quantizer

_QUALITY_MOMENTUM = 0.1
_MIN_RANDOM_START_ROW_COUNT = 1000


class CrossViewDecoder(nn.Module):
    """Reconstructs one view from the quantised code of each view."""

    def __init__(self, widths: list[int], view_size: int, dropout: float) -> None:
        super().__init__()
        self.blocks = MLP(*build_blocks(widths, dropout))
        self.head = Linear(widths[-1], view_size)

    @override
    def forward(self, codes: Tensor, view_mask: Tensor, view: Tensor, row_weights: Tensor) -> Tensor:
        """Return Σ_i w_i Σ_u W_iu ‖decoder(q_iu) − x_i‖² / d, for b x V x k codes."""
        hidden = self.blocks(codes.transpose(0, 1), view_mask.T).flatten(0, 1)
        weights = (view_mask.T * row_weights).flatten()
        return compute_decoder_error(self.head, hidden, view.repeat(codes.shape[1], 1), weights)


class SCSDModule(nn.Module):
    """The encoders, the quantiser, the decoders and one classifier per view."""

    running_quality: Tensor
    label_structure: Tensor

    def __init__(self, view_sizes: list[int], label_count: int, settings: SCSD) -> None:
        super().__init__()
        width, dropout, self.temperature = settings.width, settings.dropout, settings.temperature
        hidden = [4 * width, 2 * width, width][: settings.depth]
        self.encoders = nn.ModuleList(
            MLP(*build_blocks([size, *hidden], dropout), Linear(hidden[-1], width)) for size in view_sizes
        )
        self.decoders = nn.ModuleList(
            CrossViewDecoder([width, *hidden[::-1]], size, dropout) for size in view_sizes
        )
        self.classifiers = nn.ModuleList(Linear(width, label_count) for _ in view_sizes)
        self.quantizer = Quantizer(settings.codebook_size)
        self.register_buffer("running_quality", torch.zeros(len(view_sizes)))

    def encode_rows(self, views: list[Tensor], view_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the quantised codes (b x V x k), each view's logits (b x V x l) and L_vq."""
        codes, quantization_loss = self.quantizer(encode_views(self.encoders, views, view_mask), view_mask)
        logits = [
            classifier(code) for classifier, code in zip(self.classifiers, codes.unbind(1), strict=True)
        ]
        return codes, torch.stack(logits, dim=1), quantization_loss

    def compute_view_weights(self, quality: Tensor, view_mask: Tensor) -> Tensor:
        """Return w as b x V x 1."""
        return compute_masked_softmax(quality / self.temperature, view_mask).unsqueeze(2)

    @override
    def forward(self, views: list[Tensor], view_mask: Tensor) -> Tensor:
        logits = self.encode_rows(views, view_mask)[1]
        log_weights = self.compute_view_weights(self.running_quality, view_mask).log()
        # log p − log(1 − p), without rounding p to 0 or 1.
        log_positive, log_negative = (
            (log_weights + functional.logsigmoid(x)).logsumexp(1) for x in (logits, -logits)
        )
        return log_positive - log_negative


def compute_label_structure(M: Tensor) -> Tensor:
    """Return S(M): the symmetrised co-occurrences of M (..., n, l) off the diagonal, with rows of sum 1."""
    K = compute_co_occurrence(M) * (1 - torch.eye(M.shape[-1], device=M.device))
    K = (K + K.mT) / 2
    return K / (K.sum(-1, keepdim=True) + 1e-9)


def compute_view_quality(view_probabilities: Tensor, view_mask: Tensor, label_structure: Tensor) -> Tensor:
    """Return r_v = −‖S(P_v) − S(Y)‖_F, where P_v holds the predictions of the rows that have view v."""
    observed = (view_probabilities * view_mask.unsqueeze(2)).transpose(0, 1)
    return -torch.linalg.matrix_norm(compute_label_structure(observed) - label_structure)


def compute_distillation_loss(
    view_probabilities: Tensor, fused: Tensor, batch: Batch, teacher_weight: float
) -> Tensor:
    """Return L_dis = Σ_v λ A_v + (1 − λ) H_v, over the rows that have view v.

    A_v is the cross-entropy against the fused prediction, summed over the labels, and H_v is L_cls.
    """
    soft_losses = compute_cross_entropy(view_probabilities, fused.detach().unsqueeze(1)).sum(2)
    hard_losses = compute_cross_entropy(view_probabilities, batch.Y.unsqueeze(1))
    entry_mask = batch.view_mask.unsqueeze(2) * batch.label_mask.unsqueeze(1)
    soft, hard = (
        compute_masked_mean(soft_losses, batch.view_mask, 0),
        compute_masked_mean(hard_losses, entry_mask, (0, 2)),
    )
    return torch.lerp(hard, soft, teacher_weight).sum()


def compute_cross_view_loss(decoders: Iterable[nn.Module], codes: Tensor, batch: Batch) -> Tensor:
    """Return L_x: the mean over rows of Σ_{u,v observed} ‖decoder_v(q_u) − x_v‖² / (m d_v), for m views."""
    W = batch.view_mask
    row_weights = W / (len(W) * W.sum(1, keepdim=True).clamp_min(1))
    terms = zip(decoders, batch.views, row_weights.T, strict=True)
    return torch.stack([decoder(codes, W, view, weights) for decoder, view, weights in terms]).sum()


@dataclass(kw_only=True, repr=False, eq=False)
class SCSD(TorchEstimator):
    """SCSD. The parameters that are not listed are those of `benchmlml.kit.deep.TorchEstimator`.

    Parameters
    ----------
    reconstruction_weight : float, default=0.1
        The weight of L_x, the paper's α.
    teacher_weight : float, default=0.1
        The paper's λ: the weight of the fused prediction, against that of the labels, in L_dis.
    temperature : float, default=5
        The paper's τ, which divides the view qualities.
    dropout : float, default=0
        The dropout probability after each hidden layer.
    width : int, default=512
        The width of the codes, a multiple of 4.
    depth : int, default=3
        The number of hidden layers, from 1 to 3. Their widths are 4, 2 and 1 times `width`.
    codebook_size : int, default=2048
        The number of codebook entries.
    prior_bias : bool or None, default=None
        Whether the classifiers start at the label frequencies; the authors' start at random. None means
        True below 1,000 training rows, where the random start ranks worse than the frequencies.
    """

    reconstruction_weight: float = 0.1
    teacher_weight: float = 0.1
    temperature: float = 5.0
    dropout: float = 0.0
    width: int = 512
    depth: int = 3
    codebook_size: int = 2048
    prior_bias: bool | None = None
    epochs: int = 500
    n_iter_no_change: int | None = 21

    max_gradient_norm = 0.01
    training_submodules = ("decoders",)
    supports_cuda_graph = True

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("reconstruction_weight", self.reconstruction_weight)
        check_number("teacher_weight", self.teacher_weight, 0, 1)
        check_number("temperature", self.temperature, exclusive=True)
        check_number("dropout", self.dropout, 0, 0.9)
        check_number("depth", self.depth, 1, 3, integer=True)
        check_number("codebook_size", self.codebook_size, 1, 2**16, integer=True)
        check_number("width", self.width, 1, integer=True)
        if self.prior_bias is not None:
            check_boolean("prior_bias", self.prior_bias)
        if self.width % SEGMENT_LENGTH:
            raise ValueError(f"width must be a multiple of {SEGMENT_LENGTH}, not {self.width!r}.")

    @override
    def build_module(self, view_sizes: list[int], label_count: int) -> SCSDModule:
        return SCSDModule(view_sizes, label_count, self)

    @override
    def build_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(parameters, self.learning_rate, weight_decay=1e-3, fused=True)

    @override
    def prepare_training(self, module: SCSDModule, training: Batch) -> None:
        module.register_buffer("label_structure", compute_label_structure(training.Y), persistent=False)
        is_small = len(training.Y) < _MIN_RANDOM_START_ROW_COUNT
        if is_small if self.prior_bias is None else self.prior_bias:
            frequencies = (training.Y.sum(0) + 0.5) / (training.label_mask.sum(0) + 1)
            state = {
                "weight": training.Y.new_zeros(len(frequencies), self.width),
                "bias": frequencies.logit(),
            }
            for classifier in module.classifiers:
                classifier.load_state_dict(state)

    @override
    def compute_loss(self, module: SCSDModule, batch: Batch) -> Tensor:
        W = batch.view_mask
        codes, logits, quantization_loss = module.encode_rows(batch.views, W)
        view_probabilities = logits.sigmoid()
        quality = compute_view_quality(view_probabilities, W, module.label_structure)
        module.running_quality.lerp_(quality.detach(), _QUALITY_MOMENTUM)
        fused = (module.compute_view_weights(quality, W) * view_probabilities).sum(1)
        return (
            compute_masked_cross_entropy(fused, batch.Y, batch.label_mask)
            + compute_distillation_loss(view_probabilities, fused, batch, self.teacher_weight)
            + self.reconstruction_weight * compute_cross_view_loss(module.decoders, codes, batch)
            + quantization_loss
        )
