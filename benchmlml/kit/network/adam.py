"""Adam on a whole network at once, with the weight decay added to the gradient."""

import math
from itertools import accumulate

import numpy as np
from torch import Tensor
from torch.optim.adam import adam

from benchmlml.kit.network.compiled import BETA1, BETA2, EPSILON, apply_adam_step, apply_sparse_adam_step
from benchmlml.kit.network.inputs import Batch
from benchmlml.kit.network.model import Network

# In float32 numbers. Products are faster on matrices that are aligned to a cache line.
_CACHE_LINE = 16


class Adam:
    """Makes the network's trainable parameters views of `weights`, and their `.grad` views of `gradient`."""

    def __init__(self, network: Network, rate: float, weight_decay: float) -> None:
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        sizes = [math.ceil(parameter.numel() / _CACHE_LINE) * _CACHE_LINE for parameter in parameters]
        self.weights, self.gradient, self.mean, self.square = parameters[0].new_zeros(4, sum(sizes))
        for parameter, start in zip(parameters, accumulate(sizes, initial=0), strict=False):
            span = slice(start, start + parameter.numel())
            parameter.data = self.weights[span].view_as(parameter).copy_(parameter.data)
            parameter.grad = self.gradient[span].view_as(parameter)
        self.sparse_blocks = network.first.sparse_blocks
        self.sparse_weights = network.first.sparse_weight.numpy() if self.sparse_blocks else np.zeros(0)
        self.sparse_mean = np.zeros_like(self.sparse_weights)
        self.sparse_square = np.zeros_like(self.sparse_weights)
        self.rate, self.weight_decay = rate, weight_decay
        self.step_count = 0
        # torch's kernel increments this one, so that a step can be replayed from a CUDA graph.
        self._device_step_count = self.weights.new_zeros(())

    def update_weights(self, batch: Batch, d_hidden: Tensor) -> None:
        """Update every weight after `network.backward(batch, ...)`, which returned `d_hidden`."""
        if self.weights.is_cpu:
            self._update_on_cpu(batch, d_hidden)
        else:
            self._update_with_torch()

    def _update_on_cpu(self, batch: Batch, d_hidden: Tensor) -> None:
        self.step_count += 1
        t = self.step_count
        settings = np.array(
            [self.rate / (1 - BETA1**t), (1 - BETA2**t) ** -0.5, self.weight_decay], np.float32
        )
        apply_adam_step(
            self.weights.numpy(), self.mean.numpy(), self.square.numpy(), self.gradient.numpy(), settings
        )
        for part, (view, span) in zip(batch.sparse, self.sparse_blocks, strict=True):
            state = self.sparse_weights[span], self.sparse_mean[span], self.sparse_square[span]
            apply_sparse_adam_step(*part, batch.rows.numpy(), *state, d_hidden.numpy()[view], settings)

    def _update_with_torch(self) -> None:
        # The function, because the class `torch.optim.Adam` imports torch's compiler, which takes seconds.
        adam(
            [self.weights],
            [self.gradient],
            [self.mean],
            [self.square],
            [],
            [self._device_step_count],
            fused=True,
            capturable=self.weights.is_cuda,
            amsgrad=False,
            beta1=BETA1,
            beta2=BETA2,
            lr=self.rate,
            weight_decay=self.weight_decay,
            eps=EPSILON,
            maximize=False,
        )

    def is_finite(self) -> bool:
        """Return True if nothing overflowed. An infinite second moment would silently freeze its weight."""
        state = self.weights, self.square, self.sparse_weights, self.sparse_square
        return all(math.isfinite(values.sum()) for values in state)
