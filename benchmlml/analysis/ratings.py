"""Bradley-Terry ratings on the Elo scale, and win rates.

The leaderboard's script repeats this calculation for the visitor's subset, and is tested against it.
"""

# Without this, `inspect.signature` fails on the names that only type checkers import.
from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from benchmlml.analysis.comparison import Comparison
from benchmlml.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

ELO_MEAN = 1000
ELO_SCALE = 400 / math.log(10)
PRIOR_GAMES = 0.1
"""The weight, in datasets, of the ties that each algorithm is assumed to have, spread over its opponents."""
RESAMPLE_COUNT = 200
DRAW_RANGE = 2**16
STEP_TOLERANCE = 1e-4
"""Newton's method converges quadratically, so the error after such a step is about its square."""


@dataclass(frozen=True, eq=False)
class Ratings:
    """The result of `compute_ratings`.

    Attributes
    ----------
    algorithms : sequence of str
        The order of the arrays' axes.
    elo : ndarray of shape (n_algorithms,)
        The ratings. Their mean is 1000, and a lead of 400 means odds of 10 to 1 of winning on a dataset.
    lower, upper : ndarray of shape (n_algorithms,)
        The 95% bootstrap percentile interval over datasets; NaN if there is only one dataset.
    win_rates : ndarray of shape (n_algorithms, n_algorithms)
        The fraction of datasets on which the row's algorithm beats the column's. A tie counts as half.
    """

    algorithms: Sequence[str]
    elo: NDArray[np.float64]
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    win_rates: NDArray[np.float64]

    def to_frame(self) -> pd.DataFrame:
        """Return the ratings as a table.

        Returns
        -------
        pandas.DataFrame
            The columns ``elo``, ``lower`` and ``upper``, with one row per algorithm, the best first.
        """
        import pandas as pd

        frame = pd.DataFrame(
            {"elo": self.elo, "lower": self.lower, "upper": self.upper}, list(self.algorithms)
        )
        return frame.sort_values("elo", ascending=False, kind="stable")


def compute_ratings(*comparisons: Comparison, seed: int = 0) -> Ratings:
    """Fit a Bradley-Terry model in which every two algorithms play one game per dataset.

    Each algorithm also has ties worth a tenth of a game in total, which keep its rating finite if it wins
    or loses everything. The intervals come from 200 resamples of the datasets.

    Parameters
    ----------
    *comparisons : Comparison
        One per metric, all of the same algorithms. A dataset's game is divided equally among the metrics.
    seed : int, default=0
        The seed of the bootstrap.

    Returns
    -------
    Ratings
        The ratings, their intervals and the win rates.

    Raises
    ------
    InputError
        If there is no comparison, or their algorithms differ.
    """
    if len({tuple(comparison.algorithms) for comparison in comparisons}) != 1:
        raise InputError("compute_ratings needs one or more comparisons, all of the same algorithms.")
    outcomes = _compute_outcomes(comparisons)
    # Every pair plays equally often, so an algorithm's total of wins is a sufficient statistic.
    wins = outcomes.sum(axis=2)
    dataset_count, algorithm_count = wins.shape
    strengths = _fit_strengths(wins.mean(axis=0), dataset_count, np.zeros(algorithm_count))
    bounds = np.full((2, algorithm_count), np.nan)
    if dataset_count > 1:
        resamples = draw_bootstrap_integers(dataset_count, seed).T * dataset_count // DRAW_RANGE
        fits = [_fit_strengths(wins[indices].mean(axis=0), dataset_count, strengths) for indices in resamples]
        bounds = np.percentile(fits, [2.5, 97.5], axis=0)
    elo, lower, upper = ELO_MEAN + ELO_SCALE * np.vstack([strengths, bounds])
    return Ratings(comparisons[0].algorithms, elo, lower, upper, outcomes.mean(axis=0))


def draw_bootstrap_integers(dataset_count: int, seed: int = 0) -> NDArray[np.int64]:
    """Return uniform integers below `DRAW_RANGE`, of shape (dataset_count, RESAMPLE_COUNT).

    A row does not depend on `dataset_count`, so one array serves every subset of the datasets.
    """
    return (np.random.default_rng(seed).random((dataset_count, RESAMPLE_COUNT)) * DRAW_RANGE).astype(np.int64)


def _compute_outcomes(comparisons: Sequence[Comparison]) -> NDArray[np.float64]:
    """Return the fraction of each game that the first algorithm wins: (n_datasets, n_first, n_second)."""
    ranks_by_dataset = defaultdict(list)
    for comparison in comparisons:
        for dataset, ranks in zip(comparison.datasets, comparison.dataset_ranks, strict=True):
            ranks_by_dataset[dataset].append(ranks)
    return np.array(
        [
            (1 + np.sign(ranks[:, None, :] - ranks[:, :, None]).mean(axis=0)) / 2
            for ranks in map(np.array, ranks_by_dataset.values())
        ]
    )


def _fit_strengths(
    mean_wins: NDArray[np.float64], dataset_count: int, start: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the log-strengths, of mean 0, whose expected wins per dataset are `mean_wins` with the prior.

    `mean_wins` includes half a win for the game of each algorithm against itself.
    """
    count = len(mean_wins)
    prior = PRIOR_GAMES / max(1, count - 1)
    target = (dataset_count * mean_wins + prior * count / 2) / (dataset_count + prior)
    strengths, step_size = start, math.inf
    while step_size > STEP_TOLERANCE:
        probabilities = expit(strengths[:, None] - strengths)
        variances = probabilities * probabilities.T
        # Adding a constant to the singular Hessian selects the step of mean 0.
        hessian = np.diag(variances.sum(axis=1)) - variances + 1 / count
        step = np.linalg.solve(hessian, target - probabilities.sum(axis=1))
        step_size = float(np.ptp(step))
        # The logistic loss is generalised self-concordant, so this damping guarantees descent.
        strengths = strengths + step * (math.log1p(step_size) / step_size if step_size else 1)
    return strengths
