"""The trainer of the shared/private network: Adam over shuffled batches."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmlml.kit.estimator import DivergenceError
from benchmlml.kit.network.adam import Adam
from benchmlml.kit.network.inputs import Batch
from benchmlml.kit.network.model import Network
from benchmlml.kit.torch_runtime import CudaGraphStep, flush_denormals

_CHECKED_ROW_COUNT = 128
# Logits that are all 0 have a cross-entropy of log 2.
_DIVERGED_LOSS = 20 * math.log(2)


@dataclass(frozen=True)
class TrainingConfig:
    """The optimiser's settings, and the weights of the terms of the loss."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    shared_weight: float
    private_weight: float


def train_network(
    network: Network, rows: Batch, Y: Tensor, config: TrainingConfig, rng: np.random.Generator
) -> list[float]:
    """Train in place, and return each epoch's mean l_ml. The short last batch of an epoch is kept."""
    optimizer = Adam(network, config.learning_rate, config.weight_decay)
    loss_sum, loss_sums = Y.new_zeros(()), Y.new_zeros(config.epochs)

    @torch.inference_mode()
    def run_step(indices: Tensor) -> None:
        batch, labels = rows.take_rows(indices), Y.index_select(0, indices)
        d_hidden, loss = network.backward(batch, labels, config.shared_weight, config.private_weight)
        optimizer.update_weights(batch, d_hidden)
        loss_sum.add_(loss)

    def draw_permutation() -> Tensor:
        return torch.from_numpy(rng.permutation(len(Y))).to(Y.device)

    step = CudaGraphStep(run_step, Y.device) if Y.is_cuda else run_step
    with flush_denormals():
        for epoch in range(config.epochs):
            for indices in torch.split(draw_permutation(), config.batch_size):
                step(indices)
            loss_sums[epoch] = loss_sum
            loss_sum.zero_()
        with torch.inference_mode():
            sample = draw_permutation()[:_CHECKED_ROW_COUNT]
            loss = functional.binary_cross_entropy_with_logits(network(rows.take_rows(sample)), Y[sample])
    if not (loss < _DIVERGED_LOSS and optimizer.is_finite()):
        raise DivergenceError("Training diverged. Decrease learning_rate, shared_weight or private_weight.")
    return (loss_sums / math.ceil(len(Y) / config.batch_size)).tolist()
