"""The parameters and the optimiser that DICNet, MTD and RANK share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, override

import torch
from torch import nn

from benchmlml.kit import check_number
from benchmlml.kit.deep import TorchEstimator


@dataclass(kw_only=True, repr=False, eq=False)
class AutoencoderEstimator(TorchEstimator):
    """One autoencoder per view, trained by SGD with momentum 0.9 on batches that are drawn once."""

    reconstruction_weight: float = 0.1
    hidden_width: int = 1500
    learning_rate: float = 0.1

    reshuffles = False
    training_submodules: ClassVar[tuple[str, ...]] = ("decoders",)
    supports_cuda_graph = True

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("reconstruction_weight", self.reconstruction_weight)
        check_number("hidden_width", self.hidden_width, 1, integer=True)

    @override
    def build_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.SGD(parameters, self.learning_rate, momentum=0.9, fused=True)
