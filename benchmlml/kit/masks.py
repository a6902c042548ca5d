"""Losses and view pooling that ignore hidden entries. Importing this module imports torch.

A mask is a float tensor that is 1 where an entry is observed and 0 where it is hidden. Hidden entries must be
finite. A mean over no entries is 0.
"""

import torch
from torch import Tensor

_LOG_OFFSET = 1e-5


def compute_masked_mean(values: Tensor, mask: Tensor, dim: int | tuple[int, ...] | None = None) -> Tensor:
    """Average the observed entries.

    Parameters
    ----------
    values : Tensor
        The entries.
    mask : Tensor
        1 where an entry is observed. Along `dim`, its size must be that of `values`.
    dim : int or tuple of int, optional
        The dimensions to average over. The default is all.

    Returns
    -------
    Tensor
        The means, which are 0 where nothing is observed.
    """
    return (values * mask).sum(dim) / mask.sum(dim).clamp_min(1)


def compute_masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Apply the softmax to the observed entries of the last dimension.

    Parameters
    ----------
    logits : Tensor
        Broadcastable to the shape of `mask`.
    mask : Tensor of shape (..., k)
        1 where an entry is observed.

    Returns
    -------
    Tensor of shape (..., k)
        Weights that sum to 1 and are 0 for hidden entries; uniform where nothing is observed.
    """
    return torch.where(mask > 0, logits, torch.finfo(logits.dtype).min).softmax(-1)


def compute_cross_entropy(probabilities: Tensor, targets: Tensor) -> Tensor:
    """Compute −y log(p + 1e-5) − (1 − y) log(1 − p + 1e-5) for each entry.

    Parameters
    ----------
    probabilities : Tensor
        The predictions p, in [0, 1].
    targets : Tensor
        The targets y, in [0, 1] and broadcastable with `probabilities`.

    Returns
    -------
    Tensor
        The elementwise losses.
    """
    log_positive, log_negative = (probabilities + _LOG_OFFSET).log(), (1 - probabilities + _LOG_OFFSET).log()
    return -torch.lerp(log_negative, log_positive, targets)


def compute_masked_cross_entropy(probabilities: Tensor, Y: Tensor, label_mask: Tensor) -> Tensor:
    """Average `compute_cross_entropy` over the observed labels.

    Parameters
    ----------
    probabilities : Tensor of shape (b, l)
        The predicted probabilities.
    Y : Tensor of shape (b, l)
        The 0/1 labels.
    label_mask : Tensor of shape (b, l)
        1 where a label is observed.

    Returns
    -------
    Tensor of shape ()
        The loss.
    """
    return compute_masked_mean(compute_cross_entropy(probabilities, Y), label_mask)


def pool_views(codes: Tensor, view_mask: Tensor) -> Tensor:
    """Average each row's codes over its observed views.

    Parameters
    ----------
    codes : Tensor of shape (b, view_count, k)
        One code per row and view.
    view_mask : Tensor of shape (b, view_count)
        1 where a view is observed.

    Returns
    -------
    Tensor of shape (b, k)
        The means.
    """
    return compute_masked_mean(codes, view_mask.unsqueeze(2), dim=1)
