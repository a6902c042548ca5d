"""The per-label tables and chart of a report on one dataset."""

from benchmlml.reporting.document import Block, Chart, Heading, Table, make_number_cell, make_text_cell
from benchmlml.reporting.label_metrics import LABEL_METRICS, LabelMetrics, compute_label_metrics
from benchmlml.reporting.text_utils import join_names
from benchmlml.results.summary import Summary

MAX_SHORT_REPORT_LABELS = 20
MAX_CHART_LABELS = 40
_HEADINGS = dict(zip(LABEL_METRICS, ("Precision", "Recall", "F1", "AUC"), strict=True))


def _sort_by_support(metrics: LabelMetrics) -> list[int]:
    return sorted(range(len(metrics.names)), key=lambda index: -metrics.support[index])


def _describe_truncation(label_count: int, max_count: int | None) -> list[str]:
    is_truncated = max_count is not None and label_count > max_count
    return [f"These are the {max_count} most frequent of {label_count:,} labels."] * is_truncated


def _build_table(summary: Summary, algorithm: str, metrics: LabelMetrics, max_count: int | None) -> Table:
    indices, dataset = _sort_by_support(metrics), summary.datasets[0]
    columns = [values.tolist() for values in metrics.values.values()]
    rows = [
        [
            make_text_cell(metrics.names[index]),
            make_number_cell(metrics.support[index]),
            *(make_number_cell(column[index], ".3f") for column in columns),
            make_number_cell(metrics.absent_fold_counts[index]),
        ]
        for index in indices[:max_count]
    ]
    notes = [
        *summary.get_footnotes([algorithm]),
        *_describe_truncation(len(indices), max_count),
        "Precision, recall and F1 pool the test rows of all folds. AUC is the mean over the folds that have "
        "both classes.",
    ]
    if absent := [metrics.names[index] for index in indices if metrics.absent_fold_counts[index]]:
        notes.append(
            f"Absent from the test rows of some fold: {join_names(absent, MAX_SHORT_REPORT_LABELS)}."
        )
    title = f"Each label of {dataset}, for {summary.get_label(algorithm)}"
    header = ["Label", "Support", *_HEADINGS.values(), "Absent folds"]
    return Table(f"labels-{algorithm}", title, header, rows, notes)


def build_label_section(summary: Summary, cache: dict[str, LabelMetrics], *, full: bool) -> list[Block]:
    """Return the per-label results if there is one dataset, and its outputs are stored.

    The short report has the best algorithm's most frequent labels. The full one has every algorithm's
    table, and the chart. `cache` keeps each algorithm's metrics between calls.
    """
    dataset, *other_datasets = summary.datasets or [""]
    comparison = summary.comparisons.get(summary.main_metric)
    if other_datasets or not comparison:
        return []
    names = [
        name
        for name in comparison.average_ranks
        if summary.fold_results[name, dataset].status == "ok"
        and all(task.load_outputs for task in summary.fold_results[name, dataset].tasks)
    ][: None if full else 1]
    cache |= {name: compute_label_metrics(summary, name, dataset) for name in names if name not in cache}
    max_count = None if full else MAX_SHORT_REPORT_LABELS
    blocks: list[Block] = [_build_table(summary, name, cache[name], max_count) for name in names]
    if full and names:
        best = cache[names[0]]
        indices = _sort_by_support(best)[:MAX_CHART_LABELS]
        panels = {
            heading: [cache[name].values[metric][indices] for name in names]
            for metric, heading in _HEADINGS.items()
        }
        labels = [f"{best.names[index]} ({best.support[index]:,})" for index in indices]
        notes = [*_describe_truncation(len(best.names), MAX_CHART_LABELS), *summary.get_footnotes(names[:1])]
        title = f"Each label of {dataset}, with its support"
        arguments = (panels, labels, summary.get_label(names[0]), title)
        blocks.insert(0, Chart("labels", title, "labels", arguments, " ".join(notes)))
    return [Heading("Labels"), *blocks] if blocks else []
