"""Ranks with ties, and the distribution of their range."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

type Floats = NDArray[np.float64]

# (0.03 + 0.05) / 2 and (0.02 + 0.06) / 2 are the same score, although their last bits differ.
RELATIVE_TIE_TOLERANCE = 1e-13


def compute_tie_tolerance(values: Floats) -> float:
    """Return the largest gap between two of `values` that floating-point rounding alone explains."""
    return RELATIVE_TIE_TOLERANCE * float(np.abs(values[np.isfinite(values)]).max(initial=0))


def compute_midranks(values: Floats, tolerance: float) -> Floats:
    """Rank a vector from 1 for its smallest. Values within `tolerance` get their mean rank."""
    order = np.argsort(values)
    ordered = values[order]
    starts = np.flatnonzero(np.concatenate(([True], ordered[1:] > ordered[:-1] + tolerance, [True])))
    ranks = np.empty(len(values))
    ranks[order] = np.repeat((starts[:-1] + starts[1:] + 1) / 2, np.diff(starts))
    return ranks


def rank_scores(scores: Floats, higher_is_better: bool) -> Floats:
    """Rank a vector of scores from 1 for the best."""
    return compute_midranks(-scores if higher_is_better else scores, compute_tie_tolerance(scores))


@functools.cache
def compute_nemenyi_quantile(k: int, alpha: float) -> float:
    """Return the studentized range quantile for `k` groups and infinite degrees of freedom, over √2.

    Solves k ∫ φ(z) (Φ(z) − Φ(z − q))^(k−1) dz = 1 − alpha for q by bisection.
    """
    z, step = np.linspace(-10, 10, 401, retstep=True)
    weights = k * step * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    low, high = 0.0, 20.0
    for _ in range(50):
        q = (low + high) / 2
        low, high = (q, high) if weights @ (ndtr(z) - ndtr(z - q)) ** (k - 1) < 1 - alpha else (low, q)
    return low / math.sqrt(2)


def find_pareto_front(costs: Floats, ranks: Floats) -> NDArray[np.bool_]:
    """Return a mask of the points that no other point dominates. Lower `costs` and `ranks` are better."""
    no_worse = (costs[:, None] <= costs) & (ranks[:, None] <= ranks)
    return np.asarray((no_worse.T | ~no_worse).all(axis=0))
