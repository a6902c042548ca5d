"""Differences between algorithms on one dataset, paired by fold and corrected for shared training rows."""

import itertools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmlml.analysis.paired import MeanDifference, adjust_holm, compute_corrected_t_test
from benchmlml.reporting.document import Block, Chart, Paragraph, Table, make_number_cell, make_text_cell
from benchmlml.reporting.sections.scores import choose_decimals, format_metric_heading
from benchmlml.reporting.sections.significance import make_p_value_cell
from benchmlml.reporting.text_utils import format_count, join_names
from benchmlml.results.summary import Summary

ALPHA = 0.05
# The test part of a predefined split is rarely more than a third of the rows.
_GIVEN_SIZE_RATIO = 0.5


class FoldTest(NamedTuple):
    """The `differences` of the other algorithms from the `best`, with Holm-adjusted p-values."""

    best: str
    differences: dict[str, MeanDifference]

    @property
    def indistinguishable(self) -> list[str]:
        """The algorithms that the test does not show to be worse than the best."""
        return [name for name, d in self.differences.items() if d.p_value is None or d.p_value >= ALPHA]

    @property
    def is_testable(self) -> bool:
        """Whether there is a second algorithm, and more than one fold."""
        return any(difference.p_value is not None for difference in self.differences.values())


def _get_size_ratio(summary: Summary, fold_count: int) -> float:
    """Return the number of test rows divided by the number of training rows."""
    protocol = summary.result_set.protocol
    if protocol.split == "holdout":
        return (1 - protocol.train_fraction - protocol.validation_fraction) / protocol.train_fraction
    if protocol.split == "time":
        return statistics.fmean(1 / window for window in range(1, fold_count + 1))
    return 1 / (fold_count - 1) if fold_count > 1 else _GIVEN_SIZE_RATIO


def _has_fixed_splits(summary: Summary, dataset: str) -> bool:
    """Return whether every repeat has the same test rows, so that repeats add no evidence.

    Of the predefined splits, only those of a masks file differ between repeats.
    """
    split, info = summary.result_set.protocol.split, summary.dataset_info[dataset]
    return split in ("modulo", "time") or (split == "given" and not info.has_given_repeats)


def compute_paired_difference(
    summary: Summary, algorithm: str, reference: str, dataset: str, metric: str
) -> MeanDifference | None:
    """Return the mean over folds of `algorithm` minus `reference`, or None if either has no result."""
    results, reference_results = (summary.fold_results[name, dataset] for name in (algorithm, reference))
    if results.status != "ok" or reference_results.status != "ok":
        return None
    fold_count = len({task.fold for task in results.tasks})
    is_fixed = _has_fixed_splits(summary, dataset)
    differences: dict[tuple[int, int], list[float]] = {}
    for task, other in zip(results.tasks, reference_results.tasks, strict=True):
        if metric in task.metrics and metric in other.metrics:
            key = (0 if is_fixed else task.repeat, task.fold)
            differences.setdefault(key, []).append(task.metrics[metric] - other.metrics[metric])
    if not differences:
        return None
    means = np.array(list(map(statistics.fmean, differences.values())))
    return compute_corrected_t_test(means, _get_size_ratio(summary, fold_count), ALPHA)


def compare_with_best(summary: Summary, dataset: str, metric: str) -> FoldTest | None:
    """Test every algorithm against the best on `dataset`; return None if no algorithm has a score.

    The best is chosen from the same scores, so Holm's adjustment covers all pairs of algorithms.
    """
    means = {
        a: mean for a in summary.algorithms if (mean := summary.get_mean(a, dataset, metric)) is not None
    }
    if not (names := sorted(means, key=means.__getitem__, reverse=summary.result_set.metrics[metric])):
        return None
    pairs = {
        (reference, name): difference
        for reference, name in itertools.combinations(names, 2)
        if (difference := compute_paired_difference(summary, name, reference, dataset, metric))
    }
    p_values = {pair: d.p_value for pair, d in pairs.items() if d.p_value is not None}
    adjusted = dict(zip(p_values, adjust_holm(np.array(list(p_values.values()))).tolist(), strict=True))
    return FoldTest(
        names[0],
        {pair[1]: d._replace(p_value=adjusted.get(pair)) for pair, d in pairs.items() if pair[0] == names[0]},
    )


def build_fold_tests(summary: Summary, metric: str, datasets: Sequence[str], *, full: bool) -> list[Block]:
    """Return a sentence per dataset on what differs from the best and, if `full`, the test's table."""
    blocks: list[Block] = []
    for dataset in datasets:
        test = compare_with_best(summary, dataset, metric)
        if not test or not test.differences:
            continue
        text = f"{summary.get_label(test.best)} has the best mean on {summary.get_dataset_label(dataset)}."
        if not test.is_testable:
            blocks.append(Paragraph(f"{text} One split gives no test of the differences."))
            continue
        names = list(map(summary.get_label, test.indistinguishable))
        outcome = (
            f"Indistinguishable from it: {join_names(names)}" if names else "Every other algorithm is worse"
        )
        blocks.append(Paragraph(f"{text} {outcome} (corrected paired t-test over folds, α = {ALPHA:g})."))
        if full:
            name = f"folds-{metric}" + f"-{dataset}" * (len(datasets) > 1)
            blocks.append(_build_test_table(summary, test, name, dataset, metric))
    return blocks


def _build_test_table(summary: Summary, test: FoldTest, name: str, dataset: str, metric: str) -> Table:
    decimals, indistinguishable = choose_decimals(summary, metric), test.indistinguishable
    rows = [
        [
            make_text_cell(summary.get_label(algorithm)),
            make_number_cell(difference.mean, f"+.{decimals}f"),
            make_number_cell(difference.margin, f".{decimals}f"),
            make_p_value_cell(difference.p_value),
            make_text_cell("indistinguishable" if algorithm in indistinguishable else "worse"),
        ]
        for algorithm, difference in test.differences.items()
    ]
    pairs = format_count(len(rows) * (len(rows) + 1) // 2, "pair")
    notes = [
        *summary.get_footnotes([test.best, *test.differences]),
        f"Nadeau and Bengio's corrected t-test, with Holm's step-down over {pairs}. The margin is half the "
        "width of the unadjusted 95% interval. With few splits, even a large difference may be undetected.",
    ]
    heading = f"{format_metric_heading(summary, metric)} on {summary.get_dataset_label(dataset)}"
    title = f"{heading}: difference from {summary.get_label(test.best)}"
    return Table(name, title, ["Algorithm", "Difference", "Margin", "Holm p", "Verdict"], rows, notes)


def build_ablation_chart(summary: Summary, metric: str, reference: str) -> list[Chart]:
    """Return the chart of differences from `reference`: of its ablations if any, else of all algorithms."""
    names = [name for name in summary.ablations or summary.algorithms if name != reference]
    panels = {
        summary.get_label(name): [
            compute_paired_difference(summary, name, reference, dataset, metric)
            for dataset in summary.datasets
        ]
        for name in names
    }
    if not any(map(any, panels.values())):
        return []
    heading = f"{format_metric_heading(summary, metric)}: difference from {summary.get_label(reference)}"
    title = f"{heading}, paired by fold, with 95% intervals corrected for overlapping training parts"
    arguments = (
        panels,
        list(map(summary.get_dataset_label, summary.datasets)),
        heading,
        summary.result_set.metrics[metric],
    )
    note = " ".join(summary.get_footnotes([reference, *names]))
    return [Chart(f"ablation-{metric}", title, "differences", arguments, note)]
