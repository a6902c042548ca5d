"""Layers that compute their own gradients, because on small data autograd costs more than the products.

A layer's `backward` takes the loss's gradient with respect to its output, and overwrites its
parameters' `.grad`. The initial weights come from a numpy generator.
"""

from collections.abc import Callable, Iterable
from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from benchmlml.kit.arrays import Array
from benchmlml.kit.network.compiled import add_sparse_product
from benchmlml.kit.network.inputs import Batch, Layout

type Pullback = Callable[[Tensor], Tensor]
"""Maps the gradient of a step's output to that of its input, and sets the `.grad` of its parameters."""


def draw_weights(rng: np.random.Generator, fan_in: int | Array, *shape: int) -> nn.Parameter:
    """Draw float32 weights uniformly from ±1/√fan_in.

    Parameters
    ----------
    rng : numpy.random.Generator
        The generator.
    fan_in : int or ndarray
        The input width, broadcastable to `shape`.
    *shape : int
        The shape of the weights.

    Returns
    -------
    torch.nn.Parameter
        The weights.
    """
    weights = rng.random(shape, dtype=np.float32)
    weights -= 0.5
    weights *= np.float32(2 / np.sqrt(fan_in))
    return nn.Parameter(torch.from_numpy(weights))


def apply_with_autograd(
    step: Callable[[Tensor], Tensor], inputs: Tensor, parameters: Iterable[nn.Parameter]
) -> tuple[Tensor, Pullback]:
    """Apply a step whose gradient is not written by hand.

    Parameters
    ----------
    step : callable
        A differentiable function of one tensor.
    inputs : Tensor
        Its argument.
    parameters : iterable of torch.nn.Parameter
        The parameters that `step` uses.

    Returns
    -------
    outputs : Tensor
        ``step(inputs)``.
    pullback : callable
        Maps the gradient of the outputs to that of the inputs, and sets the parameters' ``grad``.
    """
    with torch.inference_mode(False):
        leaves = [inputs.clone().requires_grad_(), *parameters]
        outputs = step(leaves[0])

    def pullback(d_outputs: Tensor) -> Tensor:
        # Passing d_outputs as `grad_outputs` would make torch import sympy, which is slow.
        with torch.inference_mode(False):
            d_inputs, *gradients = torch.autograd.grad((outputs * d_outputs.clone()).sum(), leaves)
        for parameter, gradient in zip(leaves[1:], gradients, strict=True):
            assert parameter.grad is not None
            parameter.grad.copy_(gradient)
        return d_inputs

    return outputs.detach(), pullback


class Affine(nn.Module):
    """The map xW + b, for a matrix x.

    Parameters
    ----------
    inputs, outputs : int
        The input and output widths.
    rng : numpy.random.Generator
        The generator of the initial weights.
    """

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.weight = draw_weights(rng, inputs, inputs, outputs)
        self.bias = draw_weights(rng, inputs, outputs)

    @override
    def forward(self, x: Tensor) -> Tensor:
        """Map b x inputs to b x outputs."""
        return torch.addmm(self.bias, x, self.weight)

    def backward(self, x: Tensor, d_output: Tensor, out: Tensor | None = None) -> Tensor:
        """Set the parameters' gradients, and return that of x. `out` may be x itself."""
        weight = self.weight
        torch.mm(x.T, d_output, out=weight.grad)
        torch.sum(d_output, 0, out=self.bias.grad)
        return torch.mm(d_output, weight.T, out=out)


class InputLayer(nn.Module):
    """One affine map for each view, from its z-scores to `width` units.

    `weight` holds, view by view, the rows of the dense columns and then the bias. `sparse_weight`
    is a buffer and has no `.grad`: the optimiser computes its gradient during the step.

    Parameters
    ----------
    layout : Layout
        The views and their blocks of columns.
    width : int
        The output width.
    rng : numpy.random.Generator
        The generator of the initial weights.
    """

    sparse_weight: Tensor

    def __init__(self, layout: Layout, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.dense_sizes = [1] * len(layout.views)
        self.sparse_blocks: list[tuple[int, slice]] = []  # the view, and the rows of `sparse_weight`
        sparse_fan_in: list[int] = []
        for block in layout.blocks:
            start, size = len(sparse_fan_in), len(block.columns)
            if block.is_sparse:
                self.sparse_blocks.append((block.view, slice(start, start + size)))
                sparse_fan_in += [layout.views[block.view]] * size
            else:
                self.dense_sizes[block.view] += size
        self.weight = draw_weights(
            rng, np.repeat(layout.views, self.dense_sizes)[:, None], sum(self.dense_sizes), width
        )
        sparse_weight = draw_weights(rng, np.array(sparse_fan_in)[:, None], len(sparse_fan_in), width)
        self.register_buffer("sparse_weight", sparse_weight.detach())

    @override
    def forward(self, batch: Batch) -> Tensor:
        """Return the outputs of the h views, as h x b x width."""
        weights = self.weight.split_with_sizes(self.dense_sizes)
        output = weights[0].new_empty(len(weights), len(batch.rows), weights[0].shape[1])
        for part, weight, view_output in zip(batch.dense, weights, output.unbind(), strict=True):
            torch.mm(part, weight, out=view_output)
        if batch.sparse:
            W, outputs = self.sparse_weight.numpy(), output.numpy()
            for block, (view, span) in zip(batch.sparse, self.sparse_blocks, strict=True):
                add_sparse_product(*block, batch.rows.numpy(), W[span], outputs[view])
        return output

    def backward(self, batch: Batch, d_output: Tensor) -> None:
        """Set the gradient of `weight` from that of the h x b x width output."""
        assert self.weight.grad is not None
        gradients = self.weight.grad.split_with_sizes(self.dense_sizes)
        for part, gradient, view_d_output in zip(batch.dense, gradients, d_output.unbind(), strict=True):
            torch.mm(part.T, view_d_output, out=gradient)
