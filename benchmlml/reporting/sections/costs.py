"""Runtimes and memory. Measurements from different machines are marked, and never compete."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from benchmlml.reporting.document import Cell, Chart, Table, make_text_cell
from benchmlml.reporting.sections.scores import make_absent_cell, mark_best
from benchmlml.reporting.text_utils import format_count, format_significant_digits, join_names
from benchmlml.results.records import Machine
from benchmlml.results.summary import DEVICE_MEMORY_FIELD, FoldResults, Summary

COST_TITLES = {
    "fit_seconds": "Runtime of the final fit, in seconds: mean over folds",
    "tune_seconds": "Runtime of tuning, in seconds: mean over folds",
    "predict_seconds": "Runtime of prediction, in seconds: mean over folds",
    "peak_memory_mb": "Peak memory, in MB: largest over folds",
    DEVICE_MEMORY_FIELD: "Peak GPU memory, in MB: largest over folds",
}


def describe_machine(machine: Machine) -> str:
    """Return the processor, system, thread count and device of `machine`, with the name of its GPU."""
    device = f"{machine.device} ({machine.gpu})" if machine.gpu else machine.device
    return f"{machine.processor}, {machine.system}, {format_count(machine.threads, 'thread')}, {device}"


def build_machine_notes(summary: Summary) -> list[str]:
    """Return the footnotes that describe the machines."""
    if len(summary.machines) < 2:
        return [f"Measured on {describe_machine(machine)}." for machine in summary.machines]
    return [
        "Runtimes from different machines are not comparable, and are not ranked together.",
        *(f"[{letter}] {describe_machine(machine)}." for machine, letter in summary.machines.items()),
    ]


def make_measurement_cell(summary: Summary, value: float, machines: set[Machine]) -> Cell:
    """Return a cell with `value`. If the results span machines, it is text with their letters."""
    text = format_significant_digits(value)
    if len(summary.machines) < 2:
        return Cell(text, value)
    return make_text_cell(f"{text} [{'+'.join(sorted(summary.machines[m] for m in machines))}]")


def _make_cost_cell(summary: Summary, results: FoldResults, field: str) -> Cell:
    if (value := results.get_cost(field)) is None:
        return Cell("–") if results.status == "ok" else make_absent_cell(results)
    return make_measurement_cell(summary, value, results.machines)


def build_cost_tables(summary: Summary, fields: Sequence[str]) -> list[Table]:
    """Return one table for each of the tasks' `fields` that was measured."""
    names, tables = [*summary.algorithms, *summary.ablations], []
    for field in fields:
        if not any(summary.fold_results[a, d].get_cost(field) for a in names for d in summary.datasets):
            continue
        rows = []
        for dataset in summary.datasets:
            cells = [_make_cost_cell(summary, summary.fold_results[name, dataset], field) for name in names]
            rows.append(
                [
                    make_text_cell(summary.get_dataset_label(dataset)),
                    *mark_best(cells, higher_is_better=False),
                ]
            )
        notes = [*summary.get_footnotes(names), *build_machine_notes(summary)]
        tables.append(
            Table(field, COST_TITLES[field], ["Dataset", *map(summary.get_label, names)], rows, notes)
        )
    return tables


def build_metric_pareto_chart(summary: Summary, metric: str) -> list[Chart]:
    """Return the chart of the average rank in `metric` against the fit time."""
    quality = f"Average rank in {summary.get_metric_label(metric)}"
    return _build_pareto_chart(summary, metric, quality, summary.comparisons[metric].average_ranks)


def build_overall_pareto_chart(summary: Summary, ranks: Mapping[str, float]) -> list[Chart]:
    """Return the chart of the overall `ranks` against the fit time."""
    return _build_pareto_chart(summary, "overall", "Mean rank over all metrics", ranks)


def _build_pareto_chart(summary: Summary, name: str, quality: str, ranks: Mapping[str, float]) -> list[Chart]:
    """Each machine has its own panel and front."""
    panels: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    untimed = []
    for algorithm, rank in ranks.items():
        if timing := summary.compute_geometric_mean_fit_time(algorithm, summary.finished_datasets):
            machine, seconds = timing
            panel = f"[{summary.machines[machine]}] {describe_machine(machine)}" * (len(summary.machines) > 1)
            panels[panel][summary.get_label(algorithm)] = (seconds, rank)
        else:
            untimed.append(summary.get_label(algorithm))
    if len(ranks) - len(untimed) < 2:
        return []
    notes = summary.get_footnotes(ranks)
    if untimed:
        notes.append(
            f"Not shown, for lack of a time on every dataset from one machine: {join_names(untimed)}."
        )
    title = f"{quality} against fit time. Nothing is both better and faster than a point on the Pareto front"
    return [
        Chart(f"pareto-{name}", title, "pareto", (dict(sorted(panels.items())), quality), " ".join(notes))
    ]
