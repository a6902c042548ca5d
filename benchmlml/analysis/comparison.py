"""The comparison of several algorithms over several datasets, as in Demšar (JMLR 7, 2006)."""

# Without this, `inspect.signature` fails on the names that only type checkers import.
from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, override

import numpy as np
from scipy.special import chdtrc, fdtrc, fdtri, ndtri

from benchmlml.analysis.friedman import compute_permutation_p_value
from benchmlml.analysis.paired import (
    Posterior,
    adjust_holm,
    compute_sign_test_p_value,
    compute_signed_rank_posterior,
    compute_wilcoxon_p_value,
)
from benchmlml.analysis.ranks import Floats, compute_nemenyi_quantile, compute_tie_tolerance, rank_scores
from benchmlml.errors import InputError, format_suggestion

if TYPE_CHECKING:
    import pandas as pd

    from benchmlml.analysis.score_table import ScoreTable

DEFAULT_ROPE = 0.01
_FAILURE_GAP = 1e100
# Above this p-value, no usual level rejects under either null distribution.
_MAX_CHECKED_P_VALUE = 0.25


class Pair(NamedTuple):
    """Wilcoxon's signed-rank test of two algorithms.

    Attributes
    ----------
    first, second : str
        The algorithms.
    wins, ties, losses : int
        The numbers of datasets on which `first` is better than, equal to and worse than `second`.
    p_value, holm_p_value : float
        The two-sided p-value, before and after Holm's adjustment.
    """

    first: str
    second: str
    wins: int
    ties: int
    losses: int
    p_value: float
    holm_p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Ranks and significance tests for a table of scores.

    `friedman_f`, `critical_value` and `p_value` are None with fewer than two algorithms or datasets.

    Parameters
    ----------
    algorithms : sequence of str
        The names of the columns.
    datasets : sequence of str
        The names of the rows.
    scores : ndarray of shape (n_datasets, n_algorithms)
        NaN is a failure, which ranks last.
    higher_is_better : bool, default=True
        The direction of the scores.
    alpha : float, default=0.05
        The significance level.

    Raises
    ------
    InputError
        If `alpha` is not between 0 and 1.
    """

    algorithms: Sequence[str]
    datasets: Sequence[str]
    scores: Floats
    higher_is_better: bool = True
    alpha: float = 0.05
    _wilcoxon_cache: dict[tuple[str, str], Pair] = field(default_factory=dict, init=False)
    _posterior_cache: dict[tuple[str, str, float], Posterior] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, not {self.alpha!r}.")

    @classmethod
    def from_table(cls, table: ScoreTable, higher_is_better: bool | None, alpha: float = 0.05) -> Comparison:
        """Compare a parsed `table`. If `higher_is_better` is None, the table's metric decides."""
        direction = table.higher_is_better if higher_is_better is None else higher_is_better
        return cls(table.algorithms, table.datasets, table.means, direction, alpha)

    def select_algorithms(self, names: Sequence[str]) -> Comparison:
        """Return the comparison of the algorithms `names` alone, on the same datasets."""
        if list(names) == list(self.algorithms):
            return self
        return replace(self, algorithms=names, scores=self.scores[:, list(map(self.get_column_index, names))])

    def get_column_index(self, name: str) -> int:
        """Return the column of `scores` that holds the algorithm `name`, or raise `InputError`."""
        if name not in self.algorithms:
            raise InputError(f"Unknown algorithm {name!r}.{format_suggestion(name, self.algorithms)}")
        return self.algorithms.index(name)

    @cached_property
    def _gains(self) -> Floats:
        signed = self.scores if self.higher_is_better else -self.scores
        return np.where(np.isnan(signed), -np.inf, signed)

    @cached_property
    def _tie_tolerance(self) -> float:
        return compute_tie_tolerance(self.scores.ravel())

    @cached_property
    def dataset_ranks(self) -> Floats:
        """The rank of each algorithm on each dataset, in the shape of `scores`; 1 is the best."""
        return np.array([rank_scores(row, higher_is_better=True) for row in self._gains])

    @cached_property
    def average_ranks(self) -> dict[str, float]:
        """The average rank of each algorithm, the best first."""
        ranks = zip(self.algorithms, self.dataset_ranks.mean(axis=0).tolist(), strict=True)
        return dict(sorted(ranks, key=lambda item: item[1]))

    @property
    def ranks(self) -> pd.Series:
        """The average ranks, in the order of the table's columns."""
        import pandas as pd

        return pd.Series({name: self.average_ranks[name] for name in self.algorithms}, name="average rank")

    @property
    def degrees_of_freedom(self) -> tuple[int, int]:
        """The degrees of freedom of the F distribution that approximates `friedman_f`."""
        n, k = self.scores.shape
        return k - 1, (k - 1) * (n - 1)

    @property
    def is_testable(self) -> bool:
        """Whether there are at least two algorithms and two datasets."""
        return min(self.scores.shape) >= 2

    @cached_property
    def _rank_dispersion(self) -> float:
        """The sum of squares of the centred rank sums. They are multiples of 0.5, so it is exact."""
        n, k = self.scores.shape
        return float(((self.dataset_ranks.sum(axis=0) - n * (k + 1) / 2) ** 2).sum())

    @cached_property
    def friedman_f(self) -> float | None:
        """Iman and Davenport's F_F, without a correction for ties. Infinite when all datasets agree."""
        if not self.is_testable:
            return None
        n, k = self.scores.shape
        remainder = n * n * k * (k * k - 1) / 12 - self._rank_dispersion
        return (n - 1) * self._rank_dispersion / remainder if remainder else math.inf

    @property
    def critical_value(self) -> float | None:
        """The 1 − `alpha` quantile of the F distribution that approximates `friedman_f`."""
        return float(fdtri(*self.degrees_of_freedom, 1 - self.alpha)) if self.is_testable else None

    @cached_property
    def _friedman_test(self) -> tuple[float | None, str]:
        if not self.is_testable:
            return None, ""
        n, k = self.scores.shape
        if k == 2:
            wins, losses = (self.dataset_ranks == 1).sum(axis=0).tolist()
            return compute_sign_test_p_value(wins, losses), "exact sign test"
        if self.friedman_f == math.inf:
            return self.min_p_value, "permutation test"
        approximate = float(fdtrc(*self.degrees_of_freedom, self.friedman_f))
        # The chi-squared approximation is conservative in the far tail, where a simulation has no draws.
        is_decisive = chdtrc(k - 1, 12 * self._rank_dispersion / (n * k * (k + 1))) < self.alpha / 500
        if approximate < max(_MAX_CHECKED_P_VALUE, self.alpha) and not is_decisive:
            exact = compute_permutation_p_value(self.dataset_ranks)
            if exact > approximate:
                return exact, "permutation test"
        return approximate, "F approximation"

    @property
    def p_value(self) -> float | None:
        """The p-value of Friedman's test.

        With two algorithms it is that of the exact sign test. Otherwise it is that of the F
        approximation, or of the permutation test where the approximation overstates the evidence.
        """
        return self._friedman_test[0]

    @property
    def p_value_method(self) -> str:
        """The source of `p_value`: "F approximation", "permutation test" or "exact sign test"."""
        return self._friedman_test[1]

    @property
    def min_p_value(self) -> float:
        """The probability that equal algorithms have the same order on every dataset."""
        n, k = self.scores.shape
        return math.exp((1 - n) * math.lgamma(k + 1))

    @property
    def rejects(self) -> bool:
        """Whether Friedman's test finds that the algorithms differ."""
        return self.p_value is not None and self.p_value < self.alpha

    @property
    def _standard_error(self) -> float:
        n, k = self.scores.shape
        return math.sqrt(k * (k + 1) / (6 * n))

    @property
    def critical_difference(self) -> float:
        """The smallest difference between two average ranks that is significant in Nemenyi's test."""
        return compute_nemenyi_quantile(len(self.algorithms), self.alpha) * self._standard_error

    @property
    def control_difference(self) -> float:
        """The critical difference of the Bonferroni-Dunn test against one control."""
        other_count = max(1, len(self.algorithms) - 1)
        return float(ndtri(1 - self.alpha / (2 * other_count))) * self._standard_error

    @cached_property
    def groups(self) -> list[tuple[str, ...]]:
        """The maximal sets of two or more algorithms that Nemenyi's test cannot separate, the best first.

        Nemenyi's is a post-hoc test: unless Friedman's test rejects, all algorithms form one group.
        """
        names, ranks = tuple(self.average_ranks), np.array(list(self.average_ranks.values()))
        difference = self.critical_difference if self.rejects else math.inf
        ends = np.searchsorted(ranks, ranks + difference).tolist()
        return [
            names[start:end]
            for start, (previous, end) in enumerate(itertools.pairwise([0, *ends]))
            if end > max(previous, start + 1)
        ]

    def bonferroni_dunn(self, control: str) -> dict[str, str]:
        """Run the Bonferroni-Dunn post-hoc test against one algorithm.

        Parameters
        ----------
        control : str
            The algorithm with which the others are compared.

        Returns
        -------
        dict of str to str
            "better", "worse" or "not separated" for each other algorithm. None is separated unless
            Friedman's test rejects.

        Raises
        ------
        InputError
            If `control` is unknown.
        """
        self.get_column_index(control)
        difference = self.control_difference if self.rejects else math.inf
        gaps = {name: rank - self.average_ranks[control] for name, rank in self.average_ranks.items()}
        return {
            name: "not separated" if abs(gap) < difference else "worse" if gap > 0 else "better"
            for name, gap in gaps.items()
            if name != control
        }

    def pairs(self, control: str | None = None) -> list[Pair]:
        """Run Wilcoxon's signed-rank test on pairs of algorithms.

        Parameters
        ----------
        control : str, optional
            Compare each other algorithm with this one, instead of comparing every pair.

        Returns
        -------
        list of Pair
            Holm's adjustment covers the returned pairs.

        Raises
        ------
        InputError
            If `control` is unknown.
        """
        names = list(itertools.combinations(self.average_ranks, 2))
        if control is not None:
            names = [(name, control) for name in self.average_ranks if name != control]
        pairs = list(itertools.starmap(self._test_pair, names))
        adjusted = adjust_holm(np.array([pair.p_value for pair in pairs])).tolist()
        return [pair._replace(holm_p_value=p_value) for pair, p_value in zip(pairs, adjusted, strict=True)]

    def _test_pair(self, first: str, second: str) -> Pair:
        if (first, second) not in self._wilcoxon_cache:
            gaps = self._compute_differences(first, second)
            wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
            p_value = compute_wilcoxon_p_value(gaps, self._tie_tolerance)
            pair = Pair(first, second, wins, len(gaps) - wins - losses, losses, p_value, p_value)
            self._wilcoxon_cache[first, second] = pair
        return self._wilcoxon_cache[first, second]

    def bayesian(self, first: str, second: str, rope: float = DEFAULT_ROPE) -> Posterior:
        """Run the Bayesian signed-rank test on two algorithms.

        Parameters
        ----------
        first, second : str
            The algorithms.
        rope : float, default=0.01
            Scores that differ by less are practically equivalent.

        Returns
        -------
        Posterior
            The probabilities that `first` is better, equivalent or worse.

        Raises
        ------
        InputError
            If an algorithm is unknown, or `rope` is negative or not finite.
        """
        if not 0 <= rope < math.inf:
            raise InputError(f"rope must be a number of at least 0, not {rope!r}.")
        if (key := (first, second, rope)) not in self._posterior_cache:
            differences = self._compute_differences(first, second)
            self._posterior_cache[key] = compute_signed_rank_posterior(differences, rope, self._tie_tolerance)
        return self._posterior_cache[key]

    def _compute_differences(self, first: str, second: str) -> Floats:
        """Return the advantage of `first` on each dataset. A failure is a greater loss than any other."""
        columns = [self.get_column_index(first), self.get_column_index(second)]
        gains, ranks = np.maximum(self._gains[:, columns], -_FAILURE_GAP), self.dataset_ranks[:, columns]
        return np.where(ranks[:, 0] == ranks[:, 1], 0, gains[:, 0] - gains[:, 1])

    @property
    def notes(self) -> list[str]:
        """Sentences on the limits of the tests for this table."""
        n, k = self.scores.shape
        if not self.is_testable:
            return [f"No test is possible with one {'algorithm' if k < 2 else 'dataset'}."]
        notes = []
        if self.min_p_value >= self.alpha:
            notes.append(
                f"{n} datasets are too few for Friedman's test to find anything: equal algorithms would "
                f"have the same order on all of them with probability {self.min_p_value:.2g}."
            )
        elif not self.rejects:
            notes.append("Friedman's test does not reject: these datasets do not show that the ranks differ.")
        if (self.dataset_ranks == (k + 1) / 2).all():
            notes.append("All algorithms tie on every dataset.")
        difference = f"CD ({self.critical_difference:.2f})"
        if self.critical_difference > k - 1:
            notes.append(
                f"{difference} exceeds the largest possible gap ({k - 1}): {n} datasets are too few "
                "for Nemenyi's test to separate any two algorithms."
            )
        elif self.critical_difference > 0.75 * (k - 1):
            notes.append(
                f"{difference} is nearly the largest possible gap ({k - 1}): {n} datasets are too few "
                "for Nemenyi's test to separate any but the extremes."
            )
        return notes

    @override
    def __repr__(self) -> str:
        ranks = ", ".join(f"{name} {rank:.2f}" for name, rank in self.average_ranks.items())
        return f"<Comparison on {len(self.datasets)} datasets; average ranks: {ranks}>"


def compare(
    table: pd.DataFrame,
    higher_is_better: bool | None = None,
    *,
    alpha: float = 0.05,
    metric: str | None = None,
) -> Comparison:
    """Rank and test a table of scores.

    Parameters
    ----------
    table : DataFrame
        One row per dataset and one column per algorithm, with the datasets' names in the index or in a
        text column; or a long table with an algorithm column and a dataset column. Cells are numbers,
        or text such as ``0.62±0.01`` or ``failed``.
    higher_is_better : bool, optional
        The direction of the scores. By default it follows the metric that the table names, and is
        True if it names none.
    alpha : float, default=0.05
        The significance level.
    metric : str, optional
        The metric to compare, if the table holds several.

    Returns
    -------
    Comparison
        The ranks and tests. Each row or column that is left out causes a warning.

    Raises
    ------
    InputError
        If the table is ambiguous or has no dataset with a score for every algorithm.
    """
    from benchmlml.analysis.score_layout import parse_frame
    from benchmlml.analysis.score_table import build_score_tables

    scores, *others = build_score_tables(parse_frame(table), [metric] if metric else [])
    if others:
        names = ", ".join(item.metric for item in (scores, *others))
        raise InputError(f"The table holds several metrics: {names}. Select one with metric=NAME.")
    for note in scores.notes:
        warnings.warn(note, stacklevel=2)
    return Comparison.from_table(scores, higher_is_better, alpha)
