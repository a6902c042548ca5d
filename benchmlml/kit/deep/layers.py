"""Layers that give the results of their ``torch.nn`` counterparts with less work on the CPU.

On the CPU they skip the rows that a mask makes redundant. On an accelerator they compute every row, because
a shape that depends on the data needs a synchronisation and cannot be captured in a CUDA graph.
"""

from typing import Any, override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmlml.kit.memory import require_memory


def can_skip_rows(tensor: Tensor) -> bool:
    """Return True if shapes on the device of `tensor` may depend on the data."""
    return tensor.is_cpu


def select_rows(weights: Tensor, *tensors: Tensor) -> tuple[Tensor, ...]:
    """Drop the rows whose weight is 0, on the CPU. The caller must still apply the weights.

    Parameters
    ----------
    weights : Tensor of shape (b,)
        Each row's weight in a sum.
    *tensors : Tensor of shape (b, ...)
        The inputs from which the terms of the sum are computed.

    Returns
    -------
    tuple of Tensor
        The remaining rows of `weights` and of each of `tensors`.
    """
    if not can_skip_rows(weights) or weights.all():
        return weights, *tensors
    indices = weights.nonzero().squeeze(1)
    return tuple(tensor.index_select(0, indices) for tensor in (weights, *tensors))


class Linear(nn.Linear):
    """A ``torch.nn.Linear`` for matrices that, on the CPU, writes its weight's gradient into one buffer.

    Allocating that gradient anew in each step costs as much as computing it. Use the layer with
    ``Tensor.backward``: ``torch.autograd.grad`` does not see the weight.

    Parameters
    ----------
    in_features, out_features : int
        The input and output widths.

    Raises
    ------
    MemoryError
        If the weight exceeds the available memory.
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        require_memory(4 * in_features * out_features, f"a {in_features} x {out_features} weight matrix")
        super().__init__(in_features, out_features, dtype=torch.float32)
        self._gradient_buffer: Tensor | None = None

    @override
    def forward(self, input: Tensor) -> Tensor:
        """Map b x in_features to b x out_features."""
        if self.training and input.is_cpu and input.ndim == 2 and self.weight.requires_grad:
            return _BufferedLinear.apply(input, self.bias, self)
        return functional.linear(input, self.weight, self.bias)

    @override
    def train(self, mode: bool = True) -> Linear:
        """Set the mode. Without a pending gradient, also release the buffer."""
        if self.weight.grad is None:
            self._gradient_buffer = None
        return super().train(mode)

    def _accumulate_gradient(self, inputs: Tensor, d_outputs: Tensor) -> None:
        if self.weight.grad is not None:
            self.weight.grad.addmm_(d_outputs.T, inputs)
            return
        if self._gradient_buffer is None:
            self._gradient_buffer = torch.empty_like(self.weight)
        self.weight.grad = _multiply_matrices(d_outputs.T, inputs, self._gradient_buffer)


def _multiply_matrices(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """Return `left @ right`. numpy's BLAS is up to 1.5 times as fast as torch's on an AMD core."""
    if out is None:
        out = left.new_empty(len(left), right.shape[1])
    if torch.get_num_threads() > 1:  # The two libraries' thread pools would compete for the cores.
        return torch.mm(left, right, out=out)
    with np.errstate(all="ignore"):  # The trainer reports divergence.
        np.matmul(left.detach().numpy(), right.detach().numpy(), out=out.numpy())
    return out


class _BufferedLinear(torch.autograd.Function):
    @staticmethod
    @override
    def forward(ctx: Any, inputs: Tensor, bias: Tensor, layer: Linear) -> Tensor:
        ctx.save_for_backward(inputs)
        ctx.layer = layer
        return _multiply_matrices(inputs, layer.weight.T).add_(bias)

    @staticmethod
    @override
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (inputs,), (d_outputs,) = ctx.saved_tensors, gradients
        d_inputs = _multiply_matrices(d_outputs, ctx.layer.weight) if ctx.needs_input_grad[0] else None
        ctx.layer._accumulate_gradient(inputs, d_outputs)
        return d_inputs, d_outputs.sum(0), None


class MLP(nn.Sequential):
    """A ``torch.nn.Sequential`` that computes the identical rows of a hidden view only once.

    Those rows still enter the batch-norm statistics with their full count, so the results and the gradients
    are those of ``torch.nn.Sequential``. Every layer but ``BatchNorm1d`` must treat rows independently, and
    only ``Dropout`` may be random.

    Parameters
    ----------
    *args : torch.nn.Module
        The layers.
    """

    @override
    def forward(self, input: Tensor, row_mask: Tensor | None = None) -> Tensor:
        """Apply the layers.

        Parameters
        ----------
        input : Tensor of shape (b, d) or (g, b, d)
            One batch, or g batches that are normalised separately, as in g calls.
        row_mask : Tensor of shape (b,) or (g, b), optional
            1 for the observed rows. The other rows of a batch must all be equal.

        Returns
        -------
        Tensor of shape (b, k) or (g, b, k)
            The outputs of all rows.
        """
        batch_size, values = input.shape[-2], input.flatten(0, -2)
        distinct = inverse = None
        if row_mask is not None and can_skip_rows(values) and not self._has_active_dropout():
            distinct, inverse = _find_distinct_rows(row_mask.reshape(-1, batch_size))
        values = _take_rows(values, distinct)
        for layer in self:
            if isinstance(layer, nn.BatchNorm1d) and self.training:
                values = _take_rows(values, inverse)
                values = (
                    layer(values)
                    if input.ndim == 2
                    else torch.cat([*map(layer, torch.split(values, batch_size))])
                )
                values = _take_rows(values, distinct)
            else:
                values = layer(values)
        return _take_rows(values, inverse).unflatten(0, input.shape[:-1])  # type: ignore[no-untyped-call]

    def _has_active_dropout(self) -> bool:
        return self.training and any(isinstance(layer, nn.Dropout) and layer.p > 0 for layer in self)


def _find_distinct_rows(row_mask: Tensor) -> tuple[Tensor | None, Tensor | None]:
    """For a g x b mask, return the flat indices of the distinct rows, and each row's index among those."""
    if row_mask.all():
        return None, None
    indices = torch.arange(row_mask.numel()).view_as(row_mask)
    first_hidden = indices.gather(1, row_mask.argmin(1, keepdim=True))
    return torch.unique(torch.where(row_mask > 0, indices, first_hidden).flatten(), return_inverse=True)


def _take_rows(values: Tensor, indices: Tensor | None) -> Tensor:
    return values if indices is None else values.index_select(0, indices)
