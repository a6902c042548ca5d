"""Tests on the paired differences between two algorithms."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, ndtr, stdtr, stdtrit

from benchmlml.analysis.ranks import Floats, compute_midranks

POSTERIOR_SAMPLES = 50_000
PRIOR_STRENGTH = 0.5
MAX_EXACT_DIFFERENCES = 200


class Posterior(NamedTuple):
    """The result of the Bayesian signed-rank test.

    Attributes
    ----------
    better, equivalent, worse : float
        The probabilities that the first algorithm is practically better, equivalent or worse.
    """

    better: float
    equivalent: float
    worse: float


class MeanDifference(NamedTuple):
    """A mean difference over folds. `margin` is half the width of its confidence interval.

    `margin` and `p_value` are None for a single fold.
    """

    mean: float
    margin: float | None
    p_value: float | None


def compute_sign_test_p_value(wins: int, losses: int) -> float:
    """Return the exact two-sided p-value of the sign test. Ties are not counted."""
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def compute_wilcoxon_p_value(differences: Floats, tolerance: float = 0) -> float:
    """Return the two-sided p-value of the signed-rank test, with zero differences dropped.

    Parameters
    ----------
    differences : ndarray of shape (n_datasets,)
        Paired differences.
    tolerance : float, default=0
        Magnitudes within this distance of each other are tied.

    Returns
    -------
    float
        Exact, with or without ties, for up to `MAX_EXACT_DIFFERENCES` non-zero differences. Beyond
        that it is the normal approximation, corrected for ties and continuity.
    """
    nonzero = differences[differences != 0]
    if not len(nonzero):
        return 1.0
    ranks = compute_midranks(np.abs(nonzero), tolerance)
    smaller_sum = min(ranks[nonzero > 0].sum(), ranks[nonzero < 0].sum())
    if len(nonzero) <= MAX_EXACT_DIFFERENCES:
        doubled_ranks = tuple(sorted((2 * ranks).astype(int).tolist()))
        tail = _compute_signed_rank_cdf(doubled_ranks)[int(2 * smaller_sum)]
    else:
        tail = ndtr((2 * smaller_sum + ranks.min() - ranks.sum()) / math.sqrt(ranks @ ranks))
    return min(1.0, 2 * float(tail))


@functools.lru_cache(maxsize=256)
def _compute_signed_rank_cdf(ranks: tuple[int, ...]) -> Floats:
    """Return P(the sum of a random subset of `ranks` <= s), for s up to half of their sum."""
    mass = np.zeros(sum(ranks) // 2 + 1)
    mass[0] = 0.5 ** len(ranks)
    for rank in ranks:
        mass[rank:] = mass[rank:] + mass[:-rank]
    return mass.cumsum()


def adjust_holm(p_values: Floats) -> Floats:
    """Adjust a family of p-values by Holm's step-down procedure."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def compute_signed_rank_posterior(differences: Floats, rope: float, tolerance: float = 0) -> Posterior:
    """Run the Bayesian signed-rank test (Benavoli et al., JMLR 18, 2017) by seeded sampling.

    A posterior draw weights the differences and one prior observation at 0. It counts for the region
    that holds most of the weight of their pairwise means: above `rope`, within ±`rope`, or below.
    """
    points = np.concatenate(([0], differences))
    means = (points[:, None] + points) / 2
    weights = _draw_dirichlet_weights(len(points))

    def compute_mass_above(values: Floats) -> NDArray[np.float32]:
        # A mean on the boundary counts half for each side.
        above = ((values > rope + tolerance) / 2 + (values >= rope - tolerance) / 2).astype(np.float32)
        return np.einsum("ij,ij->j", above @ weights, weights)

    better, worse = compute_mass_above(means), compute_mass_above(-means)
    masses = np.stack([better, 1 - better - worse, worse])
    votes = np.array([np.count_nonzero(row) for row in masses == masses.max(axis=0)])
    return Posterior(*(votes / votes.sum()).tolist())


@functools.lru_cache(maxsize=1)
def _draw_dirichlet_weights(point_count: int) -> NDArray[np.float32]:
    concentration = [PRIOR_STRENGTH] + [1.0] * (point_count - 1)
    draws = np.random.default_rng(0).dirichlet(concentration, POSTERIOR_SAMPLES)
    return np.ascontiguousarray(draws.T, dtype=np.float32)


def compute_corrected_t_test(differences: Floats, size_ratio: float, alpha: float = 0.05) -> MeanDifference:
    """Run the corrected resampled t-test of Nadeau and Bengio (Machine Learning 52, 2003).

    Parameters
    ----------
    differences : ndarray of shape (n_folds,)
        The paired difference on each fold of each repeat.
    size_ratio : float
        Test rows divided by training rows. Training parts overlap, which inflates the variance by
        this much.
    alpha : float, default=0.05
        One minus the level of the confidence interval.

    Returns
    -------
    MeanDifference
        With a two-sided p-value. Equal differences give no estimate of the variance, and get the
        p-value of the sign test.
    """
    count, mean = len(differences), float(differences.mean())
    if count < 2:
        return MeanDifference(mean, None, None)
    standard_error = math.sqrt(differences.var(ddof=1) * (1 / count + size_ratio))
    if standard_error > 1e-12 * abs(mean) and abs(mean) > 1e-15:
        p_value = 2 * float(stdtr(count - 1, -abs(mean) / standard_error))
    else:
        p_value = compute_sign_test_p_value(count * (abs(mean) > 1e-15), 0)
    return MeanDifference(mean, float(stdtrit(count - 1, 1 - alpha / 2)) * standard_error, p_value)
