"""Line charts: the score against the missing rate, and the convergence of iterative algorithms."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from benchmlml.reporting.document import Chart, LinePanel, Series
from benchmlml.reporting.sections.scores import format_metric_heading
from benchmlml.reporting.sections.setup import format_percentage
from benchmlml.results.records import DatasetInfo
from benchmlml.results.summary import FoldResults, Summary


def make_score_series(results: Mapping[float, FoldResults], metric: str) -> Series:
    """Return the mean and deviation of `metric` at each position. A missing score interrupts the line."""
    positions = sorted(results)
    scores = [results[position].scores.get(metric) for position in positions]
    means = [score.mean if score else math.nan for score in scores]
    return Series(positions, means, [(score.sd or 0.0) if score else 0.0 for score in scores])


def _group_by_varied_rate(variants: Sequence[DatasetInfo]) -> dict[tuple[str, str], dict[float, str]]:
    """Map (x-axis label, description of the fixed rate) to the name of the variant at each rate."""
    if all(info.missing_views == info.missing_labels for info in variants):
        return {("Missing views and labels", ""): {info.missing_views: info.name for info in variants}}
    rates = {
        "views": [info.missing_views for info in variants],
        "labels": [info.missing_labels for info in variants],
    }
    varied, fixed = sorted(rates, key=lambda part: -len(set(rates[part])))
    groups: dict[tuple[str, str], dict[float, str]] = defaultdict(dict)
    for info, rate, fixed_rate in zip(variants, rates[varied], rates[fixed], strict=True):
        suffix = f", {format_percentage(fixed_rate)} missing {fixed}" if any(rates[fixed]) else ""
        groups[f"Missing {varied}", suffix][rate] = info.name
    return groups


def build_missing_rate_chart(summary: Summary, metric: str) -> list[Chart]:
    """Return the chart of `metric` against the missing rate, with a panel per dataset that has variants."""
    heading, panels = format_metric_heading(summary, metric), []
    for names in summary.group_variants(summary.datasets).values():
        variants = [summary.dataset_info[name] for name in names]
        for (x_label, suffix), datasets in _group_by_varied_rate(variants).items() if len(names) > 1 else ():
            series = {
                summary.get_label(name): make_score_series(
                    {rate: summary.fold_results[name, dataset] for rate, dataset in datasets.items()}, metric
                )
                for name in summary.algorithms
            }
            ticks = {rate: format_percentage(rate) for rate in sorted(datasets)}
            panels.append(
                LinePanel((variants[0].variant_of or names[0]) + suffix, x_label, heading, series, ticks)
            )
    title = f"{heading} against the missing rate: {summary.score_legend}"
    note = " ".join(summary.get_footnotes(summary.algorithms))
    return [Chart(f"missing-rate-{metric}", title, "curves", (panels, True), note)] if panels else []


def build_convergence_charts(summary: Summary) -> list[Chart]:
    """Return one chart per algorithm with a `history_`: a panel per quantity and a line per dataset."""
    charts = []
    for name in (*summary.algorithms, *summary.ablations):
        series: dict[str, dict[str, Series]] = defaultdict(dict)
        for dataset in summary.datasets:
            history = next(
                (task.history for task in summary.fold_results[name, dataset].tasks if task.history), {}
            )
            for quantity, values in history.items():
                if len(values) > 1:
                    y = [math.nan if value is None else value for value in values]
                    series[quantity][summary.get_dataset_label(dataset)] = Series(
                        range(1, len(values) + 1), y
                    )
        label = summary.get_label(name)
        panels = [
            LinePanel(label, "Iteration or epoch", quantity, lines) for quantity, lines in series.items()
        ]
        if panels:
            title = f"Convergence of {label} on the first fold of each dataset"
            note = " ".join(summary.get_footnotes([name]))
            charts.append(Chart(f"convergence-{name}", title, "curves", (panels, True), note))
    return charts
