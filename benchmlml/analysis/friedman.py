"""The permutation null distribution of Friedman's statistic, conditional on the ties in each dataset."""

import functools
import itertools
import math

import numpy as np
from numpy.typing import NDArray

from benchmlml.analysis.ranks import Floats

SIMULATED_TABLES = 20_000
_MAX_ENUMERATED_ALGORITHMS = 7
_MAX_ENUMERATED_STATES = 150_000

type RankPatterns = tuple[tuple[int, ...], ...]
type Distribution = tuple[NDArray[np.int64], Floats]


def compute_permutation_p_value(ranks: Floats) -> float:
    """Return the probability of rank sums at least as dispersed if each row is permuted at random.

    Parameters
    ----------
    ranks : ndarray of shape (n_datasets, n_algorithms)
        The midranks within each dataset.

    Returns
    -------
    float
        Exact where the distinct rank sums can be enumerated quickly, and otherwise estimated from
        `SIMULATED_TABLES` seeded permutations. Two standard errors are added to the estimate, so that
        its sampling error does not make the test liberal.
    """
    centred = (2 * ranks).astype(np.int64) - (ranks.shape[1] + 1)
    patterns = tuple(sorted(tuple(row) for row in np.sort(centred).tolist() if any(row)))
    if len(patterns) < 2:
        return 1.0
    observed = (centred.sum(axis=0) ** 2).sum()
    if distribution := _enumerate_rank_sums(patterns):
        statistics, probabilities = distribution
        return min(1.0, float(probabilities[statistics >= observed].sum()))
    count = int(np.count_nonzero(_simulate_statistics(patterns) >= observed))
    estimate = (count + 1) / (SIMULATED_TABLES + 1)
    return min(1.0, estimate + 2 * math.sqrt(estimate * (1 - estimate) / SIMULATED_TABLES))


@functools.lru_cache(maxsize=64)
def _enumerate_rank_sums(patterns: RankPatterns) -> Distribution | None:
    """Add one dataset at a time to the distribution of the sorted rank sums; None if that is too large."""
    algorithm_count = len(patterns[0])
    base = 2 * algorithm_count * len(patterns)
    if algorithm_count > _MAX_ENUMERATED_ALGORITHMS or algorithm_count * math.log2(base) > 62:
        return None
    sums, probabilities, state_count = np.array(patterns[:1]), np.ones(1), 0
    for pattern in patterns[1:]:
        permutations = np.array(sorted(set(itertools.permutations(pattern))))
        if (state_count := state_count + len(sums) * len(permutations)) > _MAX_ENUMERATED_STATES:
            return None
        sums = np.sort((sums[:, None] + permutations).reshape(-1, algorithm_count))
        codes = sums @ base ** np.arange(algorithm_count)
        _, first_indices, inverse = np.unique(codes, return_index=True, return_inverse=True)
        sums = sums[first_indices]
        probabilities = np.bincount(inverse, np.repeat(probabilities / len(permutations), len(permutations)))
    return (sums**2).sum(axis=1), probabilities


@functools.lru_cache(maxsize=64)
def _simulate_statistics(patterns: RankPatterns) -> NDArray[np.int64]:
    generator = np.random.default_rng(0)
    permutations = _draw_permutations(len(patterns[0]))
    sums = np.zeros(permutations.shape, dtype=np.int32)
    for pattern, copies in itertools.groupby(patterns):
        rows = np.array(pattern, dtype=np.int32)[permutations]
        for _ in copies:
            sums += rows.take(generator.integers(SIMULATED_TABLES, size=SIMULATED_TABLES), axis=0)
    return np.einsum("ij,ij->i", sums, sums, dtype=np.int64)


@functools.lru_cache(maxsize=1)
def _draw_permutations(length: int) -> NDArray[np.intp]:
    return np.random.default_rng(1).random((SIMULATED_TABLES, length)).argsort(axis=1)
