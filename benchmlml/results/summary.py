"""The tasks of a result set grouped by algorithm and dataset, and the rule for what is ranked."""

import copy
import itertools
import math
import statistics
import string
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from benchmlml.analysis.comparison import Comparison
from benchmlml.analysis.coverage import Coverage, select_shared_results
from benchmlml.analysis.score_columns import QUOTED_SUFFIX
from benchmlml.errors import InputError, format_suggestion
from benchmlml.registry.discovery import get_registry
from benchmlml.results.records import FAILURES, Machine, ResultSet, TaskResult

COST_FIELDS = ("fit_seconds", "predict_seconds", "tune_seconds", "peak_memory_mb")
DEVICE_MEMORY_FIELD = "peak_device_memory_mb"
COMPLEMENT_PREFIX = "1-"
RECONSTRUCTION_MARK, IGNORED_MASKS_MARK = "†", "§"
_FOOTNOTES = {
    RECONSTRUCTION_MARK: "A reconstruction: it may differ from its authors' method.",
    IGNORED_MASKS_MARK: "Could not use every mask, and so took missing views (filled with training means) "
    "or missing labels (set to 0) as observed.",
}


class Score(NamedTuple):
    """The mean and the sample standard deviation over `fold_count` folds. One fold has no deviation."""

    mean: float
    sd: float | None
    fold_count: int


class QuotedScore(NamedTuple):
    """A figure from another publication, `source`. It is shown, but never ranked or tested."""

    algorithm: str
    dataset: str
    metric: str
    mean: float
    sd: float | None = None
    source: str = ""


@dataclass(frozen=True)
class FoldResults:
    """The `tasks` of one algorithm on one dataset, of which a complete run has `split_count`."""

    tasks: Sequence[TaskResult]
    split_count: int

    @cached_property
    def status(self) -> str:
        """The first failure, else "unsupported", "not run", "incomplete" or "ok"."""
        statuses = [task.status for task in self.tasks]
        for status in (*FAILURES, "unsupported"):
            if status in statuses:
                return status
        return "ok" if len(statuses) >= self.split_count else "incomplete" if statuses else "not run"

    @property
    def failed(self) -> bool:
        """Whether any task failed."""
        return self.status in FAILURES

    @cached_property
    def scores(self) -> dict[str, Score]:
        """The score by metric. Empty unless every fold succeeded, since a partial mean is not comparable."""
        values = defaultdict(list)
        for task in self.tasks if self.status == "ok" else ():
            for metric, value in task.metrics.items():
                if math.isfinite(value):
                    values[metric].append(value)
        return {metric: _compute_score(fold_values) for metric, fold_values in values.items()}

    @cached_property
    def machines(self) -> set[Machine]:
        """The machines on which a task succeeded."""
        return {task.machine for task in self.tasks if task.status == "ok"}

    def get_cost(self, field: str) -> float | None:
        """Return the mean over folds of a time `field`, or the maximum of a memory `field`."""
        values = [value for task in self.tasks if (value := getattr(task, field)) is not None]
        if self.status != "ok" or not values:
            return None
        return max(values) if field.endswith("_mb") else statistics.fmean(values)


def _compute_score(values: Sequence[float]) -> Score:
    count, mean = len(values), statistics.fmean(values)
    return Score(mean, math.dist(values, [mean] * count) / math.sqrt(count - 1) if count > 1 else None, count)


class Summary:
    """The scores, ranks and labels from which every report is built.

    Parameters
    ----------
    result_set : ResultSet
        The results.
    quoted : sequence of QuotedScore, optional
        Figures to show beside the results.
    ablations : collection of str, optional
        Algorithms that are variants of another one, and do not compete.
    pinned_datasets : bool, default=False
        Rank on every dataset that has a score, instead of on the datasets that the algorithms share.
    display_names : bool, default=False
        Label algorithms and metrics as papers print them, instead of by their identifiers.

    Attributes
    ----------
    algorithms : list of str
        The algorithms that compete, which excludes `ablations` and the points of a sweep.
    fold_results : dict
        The `FoldResults` of each (algorithm, dataset).
    quoted_scores : dict
        The `QuotedScore` of each (label in `quoted_algorithms`, dataset, metric).
    """

    def __init__(
        self,
        result_set: ResultSet,
        *,
        quoted: Sequence[QuotedScore] = (),
        ablations: Collection[str] = (),
        pinned_datasets: bool = False,
        display_names: bool = False,
    ) -> None:
        self.result_set, self.ablations = result_set, list(ablations)
        self.pinned_datasets, self.display_names = pinned_datasets, display_names
        self.algorithm_info = {info.name: info for info in result_set.algorithms}
        self.dataset_info = {info.name: info for info in result_set.datasets}
        self.algorithms = [
            info.name
            for info in result_set.algorithms
            if not (info.swept_algorithm or info.name in ablations)
        ]
        self.datasets = list(self.dataset_info)
        tasks, self._masks_ignored_by = defaultdict(list), set()
        for task in sorted(result_set.tasks, key=lambda task: (task.repeat, task.fold)):
            tasks[task.algorithm, task.dataset].append(task)
            if task.ignored_masks:
                self._masks_ignored_by.add(task.algorithm)
        self.fold_results = {
            (name, dataset.name): FoldResults(tasks[name, dataset.name], dataset.split_count)
            for name in self.algorithm_info
            for dataset in result_set.datasets
        }
        self.quoted_scores = {(q.algorithm + QUOTED_SUFFIX, q.dataset, q.metric): q for q in quoted}
        self.quoted_algorithms = list(dict.fromkeys(label for label, _, _ in self.quoted_scores))
        self._comparisons: dict[tuple[str, tuple[str, ...], tuple[str, ...]], Comparison | None] = {}

    def copy_with_display_names(self) -> Self:
        """Return a copy that labels by display names and shares all computed statistics."""
        summary = copy.copy(self)
        summary.display_names = True
        return summary

    def get_marks(self, algorithm: str) -> str:
        """Return the footnote marks that follow the name of `algorithm`."""
        is_reconstruction = self.algorithm_info[algorithm].provenance == "reconstruction"
        ignores_masks = algorithm in self._masks_ignored_by
        return RECONSTRUCTION_MARK * is_reconstruction + IGNORED_MASKS_MARK * ignores_masks

    @cached_property
    def _display_names(self) -> dict[str, str]:
        names = {name: info.display_name or name for name, info in self.algorithm_info.items()}
        counts = Counter(names.values())
        return {name: display if counts[display] == 1 else name for name, display in names.items()}

    def get_label(self, algorithm: str) -> str:
        """Return the name of `algorithm` as tables and figures show it, with its footnote marks."""
        return (self._display_names[algorithm] if self.display_names else algorithm) + self.get_marks(
            algorithm
        )

    def get_metric_label(self, metric: str) -> str:
        """Return the name of `metric` as tables and figures show it."""
        name = metric.removeprefix(COMPLEMENT_PREFIX)
        if not self.display_names or name not in (metrics := get_registry().metrics):
            return metric
        return "1 − " * (name != metric) + (metrics[name].display_name or name)

    def describe_missing_rates(self, dataset: str) -> str:
        """Return a phrase such as "50% views, 30% labels" for what is hidden in `dataset`."""
        info = self.dataset_info[dataset]
        rates = {"views": info.missing_views, "labels": info.missing_labels}
        return ", ".join(f"{100 * rate:.4g}% {part}" for part, rate in rates.items() if rate) or "0%"

    def get_dataset_label(self, dataset: str) -> str:
        """Return the name of `dataset` as tables and figures show it."""
        base = self.dataset_info[dataset].variant_of
        if self.display_names and base and dataset.startswith(f"{base}["):
            return f"{base} ({self.describe_missing_rates(dataset)} missing)"
        return dataset

    def get_footnotes(self, algorithms: Iterable[str]) -> list[str]:
        """Return the footnotes that a table or figure of `algorithms` needs."""
        marks = "".join(map(self.get_marks, algorithms))
        return [f"{mark} {text}" for mark, text in _FOOTNOTES.items() if mark in marks]

    def check_control(self, control: str | None) -> None:
        """Raise `InputError` unless `control` is None or an algorithm that competes."""
        if control is not None and control not in self.algorithms:
            raise InputError(
                f"The control {control!r} is not among the algorithms compared."
                f"{format_suggestion(control, self.algorithms)} "
                f"They are: {', '.join(self.algorithms) or 'none'}."
            )

    @property
    def main_metric(self) -> str:
        """The tuning metric if it is displayed, else the first displayed metric."""
        return max(self.result_set.displayed_metrics, key=self.result_set.protocol.tune_metric.__eq__)

    @property
    def score_legend(self) -> str:
        """The description of a score cell in a caption."""
        has_folds = self.result_set.protocol.split not in ("holdout", "given")
        return f"mean ± sd over {'folds' if has_folds else 'splits'}"

    def get_mean(self, algorithm: str, dataset: str, metric: str) -> float | None:
        """Return the mean over folds, or None if there is no complete result."""
        score = self.fold_results[algorithm, dataset].scores.get(metric)
        return score.mean if score else None

    def group_variants(self, datasets: Iterable[str]) -> dict[str, list[str]]:
        """Group the datasets that differ only in their missing rates, under their name in a `Comparison`."""
        groups = defaultdict(list)
        for name in datasets:
            groups[self.dataset_info[name].variant_of or name].append(name)
        return {
            f"{base} (mean of {len(names)} variants)" if len(names) > 1 else names[0]: names
            for base, names in groups.items()
        }

    def select_ranked(self, metric: str, algorithms: Sequence[str], datasets: Sequence[str]) -> Coverage:
        """Return those of `algorithms` and `datasets` that are ranked. A failure counts as a result."""
        scored = [d for d in datasets if any(metric in self.fold_results[a, d].scores for a in algorithms)]
        results, not_run = {}, {}
        for name in algorithms:
            cells = {dataset: self.fold_results[name, dataset] for dataset in scored}
            results[name] = frozenset(d for d, cell in cells.items() if metric in cell.scores or cell.failed)
            not_run[name] = {d for d, cell in cells.items() if cell.status == "not run"}
        if self.pinned_datasets:
            return Coverage([name for name in algorithms if len(results[name]) == len(scored) > 0], scored)
        return select_shared_results(results, scored, not_run)

    @cached_property
    def coverage(self) -> dict[str, Coverage]:
        """The ranked algorithms and datasets of each displayed metric."""
        metrics = self.result_set.displayed_metrics
        return {metric: self.select_ranked(metric, self.algorithms, self.datasets) for metric in metrics}

    def compare_algorithms(
        self, metric: str, algorithms: Sequence[str], datasets: Sequence[str]
    ) -> Comparison | None:
        """Rank and test what `select_ranked` returns, or return None if that is empty.

        The variants of a dataset are not independent, so they form one row, with their mean score.
        """
        if (key := (metric, tuple(algorithms), tuple(datasets))) not in self._comparisons:
            names, ranked_datasets = self.select_ranked(metric, algorithms, datasets)
            groups = self.group_variants(ranked_datasets)
            scores = [
                np.array([[self.get_mean(a, d, metric) for a in names] for d in group], dtype=float).mean(
                    axis=0
                )
                for group in groups.values()
            ]
            direction = self.result_set.metrics[metric]
            self._comparisons[key] = (
                Comparison(names, list(groups), np.array(scores), direction) if names else None
            )
        return self._comparisons[key]

    def _compare_by_metric(self, datasets: Sequence[str]) -> dict[str, Comparison]:
        return {
            metric: comparison
            for metric in self.result_set.displayed_metrics
            if (comparison := self.compare_algorithms(metric, self.algorithms, datasets))
        }

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """The comparison of each displayed metric on which anything can be ranked."""
        return self._compare_by_metric(self.datasets)

    def get_ranks(self, metric: str) -> dict[tuple[str, str], float]:
        """Return the rank of each (algorithm, dataset), for single variants and for their mean alike."""
        if not (comparison := self.comparisons.get(metric)):
            return {}
        variants = [name for name in self.coverage[metric].datasets if name not in comparison.datasets]
        comparisons = [self.compare_algorithms(metric, comparison.algorithms, [name]) for name in variants]
        return {
            cell: rank
            for c in filter(None, [comparison, *comparisons])
            for cell, rank in zip(
                itertools.product(c.algorithms, c.datasets), c.dataset_ranks.T.ravel().tolist(), strict=True
            )
        }

    def compare_across_metrics(self, datasets: Sequence[str] | None = None) -> dict[str, Comparison]:
        """Compare the algorithms that are ranked on every metric, so that their ranks can be averaged."""
        comparisons = self._compare_by_metric(self.datasets if datasets is None else datasets)
        common = [name for name in self.algorithms if all(name in c.algorithms for c in comparisons.values())]
        return {metric: c.select_algorithms(common) for metric, c in comparisons.items() if common}

    @cached_property
    def machines(self) -> dict[Machine, str]:
        """A letter for each machine on which a task succeeded."""
        machines = dict.fromkeys(task.machine for task in self.result_set.tasks if task.status == "ok")
        letters = string.ascii_uppercase
        return {machine: letters[index % 26] * (index // 26 + 1) for index, machine in enumerate(machines)}

    @cached_property
    def finished_datasets(self) -> list[str]:
        """The datasets that are ranked on any metric, over which runtimes are averaged."""
        ranked = {name for coverage in self.coverage.values() for name in coverage.datasets}
        return [name for name in self.datasets if name in ranked]

    def compute_geometric_mean_fit_time(
        self, algorithm: str, datasets: Sequence[str], field: str = "fit_seconds"
    ) -> tuple[Machine, float] | None:
        """Return the machine and the geometric mean of a time `field`, if one machine ran all `datasets`."""
        cells = [self.fold_results[algorithm, dataset] for dataset in datasets]
        machines = {machine for cell in cells for machine in cell.machines}
        times = [max(time, 1e-6) for cell in cells if (time := cell.get_cost(field)) is not None]
        if len(machines) != 1 or len(times) < len(cells):
            return None
        return machines.pop(), statistics.geometric_mean(times)


def compute_overall_ranks(comparisons: Iterable[Comparison]) -> dict[str, float]:
    """Return the mean over `comparisons` of each algorithm's average rank, the best first."""
    ranks = defaultdict(list)
    for comparison in comparisons:
        for name, rank in comparison.average_ranks.items():
            ranks[name].append(rank)
    means = {name: round(statistics.fmean(values), 12) for name, values in ranks.items()}
    return dict(sorted(means.items(), key=lambda item: item[1]))
