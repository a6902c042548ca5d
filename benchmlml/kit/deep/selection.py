"""The validation criteria that select an epoch, computed on the training device from one sort."""

from typing import NamedTuple

import torch
from torch import Tensor

from benchmlml.kit.masks import compute_masked_mean


class RankingScores(NamedTuple):
    """Three measures of a ranking, each in [0, 1]; higher is better."""

    average_precision: float
    ranking_accuracy: float
    """1 − the ranking loss."""
    top_k_auc: float


def compute_ranking_scores(scores: Tensor, Y: Tensor, label_mask: Tensor) -> RankingScores:
    """Rank the observed labels of each row, and measure the rankings.

    The means are over all rows, as in the papers on incomplete data: a row without positives has an average
    precision of 0 and a ranking loss of 0. Ties are broken by label index.

    Parameters
    ----------
    scores : Tensor of shape (n, l)
        The scores.
    Y : Tensor of shape (n, l)
        The 0/1 labels; 0 where hidden.
    label_mask : Tensor of shape (n, l)
        1 where a label is observed.

    Returns
    -------
    RankingScores
        The three measures.
    """
    order = scores.masked_fill(label_mask == 0, -torch.inf).argsort(dim=1, descending=True, stable=True)
    positives, negatives = Y.gather(1, order), (label_mask - Y).gather(1, order)
    true_counts, false_counts = positives.cumsum(1), negatives.cumsum(1)
    precisions = true_counts / (true_counts + false_counts).clamp_min(1)
    average_precision = compute_masked_mean(precisions, positives, dim=1).mean()
    ranking_loss = compute_masked_mean(
        false_counts / false_counts[:, -1:].clamp_min(1), positives, dim=1
    ).mean()
    true_totals, false_totals = true_counts.sum(0), false_counts.sum(0)
    area = torch.trapezoid(true_totals / true_totals[-1].clamp_min(1), false_totals)
    top_k_auc = area / (false_totals[-1] - false_totals[0]).clamp_min(1)
    return RankingScores(*torch.stack([average_precision, 1 - ranking_loss, top_k_auc]).tolist())
