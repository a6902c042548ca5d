"""The one screen that `run` prints: the ranking, the best algorithm of each metric, and the notes."""

import shlex
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmlml.reporting.document import Block, Cell, Paragraph, Table, make_number_cell, make_text_cell
from benchmlml.reporting.formats import text
from benchmlml.reporting.sections import costs, failures, scores, setup, sweeps
from benchmlml.reporting.sections.fold_tests import compare_with_best
from benchmlml.reporting.sections.significance import make_p_value_cell
from benchmlml.reporting.text_utils import format_count, join_names, shorten_names
from benchmlml.results.records import ResultSet
from benchmlml.results.summary import Summary, compute_overall_ranks

MAX_NAME_LENGTH = 32
MAX_MESSAGE_LENGTH = 240
MAX_NOTES_PER_CATEGORY = 6
_MAX_SCORE_COLUMNS = 3
_PREFERRED_METRICS = ("average_precision", "micro_f1", "macro_f1")


def format_run_summary(result_set: ResultSet, directory: Path | None) -> str:
    """Summarise a run on one screen.

    Parameters
    ----------
    result_set : ResultSet
        The results of the run.
    directory : Path or None
        The output directory, for the command that prints the whole report. None omits the command.

    Returns
    -------
    str
        Plain text that ends in a newline.
    """
    summary = Summary(result_set)
    names = list(summary.algorithm_info)
    labels = {
        name: short_name + summary.get_marks(name)
        for name, short_name in zip(names, shorten_names(names, MAX_NAME_LENGTH), strict=True)
    }
    tuned_count = len(setup.get_tuned_algorithms(summary))
    tuning = f"; {tuned_count} tuned" if tuned_count else ""
    blocks: list[Block] = [
        Paragraph(
            f"{setup.describe_entries(summary)} under {setup.describe_split(result_set.protocol)}{tuning}."
        )
    ]
    if summary.algorithms:
        blocks += [_build_ranking_table(summary, labels), *_build_metric_table(summary, labels)]
    blocks += sweeps.build_sweep_sections(summary, [summary.main_metric])
    lines = [text.wrap_text(note, indent="  ") for note in _build_notes(summary, labels.__getitem__)]
    if directory is not None:
        path = shlex.quote(str(directory))
        lines.append(f"Every table and test: benchmlml report {path}    (-o DIR adds LaTeX and figures)")
    return text.render_blocks(blocks) + "".join(f"\n{line}" for line in lines) + "\n" * bool(lines)


def _make_time_cell(summary: Summary, algorithm: str, field: str) -> Cell:
    timing = summary.compute_geometric_mean_fit_time(algorithm, summary.finished_datasets, field)
    if timing is None or (field == "tune_seconds" and algorithm not in setup.get_tuned_algorithms(summary)):
        return Cell("–")
    return costs.make_measurement_cell(summary, timing[1], {timing[0]})


def _build_score_columns(summary: Summary, names: list[str]) -> scores.Columns:
    """Return the main scores if there is one dataset, or the main metric's on a few datasets."""
    metrics = [summary.main_metric, *_PREFERRED_METRICS, *summary.result_set.displayed_metrics]
    metrics = [name for name in dict.fromkeys(metrics) if name in summary.result_set.displayed_metrics]
    if len(summary.datasets) == 1:
        pairs = {
            scores.format_metric_heading(summary, m): (summary.datasets[0], m)
            for m in metrics[:_MAX_SCORE_COLUMNS]
        }
    elif len(summary.group_variants(summary.datasets)) == 1:
        pairs = {f"{summary.describe_missing_rates(d)} missing": (d, metrics[0]) for d in summary.datasets}
    elif len(names) == 1:
        pairs = {dataset: (dataset, metrics[0]) for dataset in summary.datasets}
    else:
        return []
    columns = []
    for heading, (dataset, metric) in pairs.items():
        decimals = scores.choose_decimals(summary, metric)
        cells = [
            scores.make_score_cell(summary.fold_results[name, dataset], metric, decimals) for name in names
        ]
        columns.append((heading, scores.mark_best(cells, summary.result_set.metrics[metric])))
    return columns


def _build_ranking_table(summary: Summary, labels: Mapping[str, str]) -> Table:
    comparisons = summary.compare_across_metrics()
    ranks = compute_overall_ranks(comparisons.values())
    names = list(dict.fromkeys([*ranks, *summary.algorithms]))
    columns = _build_score_columns(summary, names)
    title = (
        f"Overall ranking: mean rank over {format_count(len(comparisons), 'metric')}"
        if len(ranks) > 1
        else "Results"
    )
    if columns:
        metric = f" in {scores.format_metric_heading(summary, summary.main_metric)}" * (
            len(summary.datasets) > 1
        )
        title += f"; {summary.score_legend}{metric}"
    if len(ranks) > 1:
        rank_columns = scores.build_overall_columns(comparisons)[: 1 if columns else None]
        columns[:0] = [
            (heading, cells + [Cell("–")] * (len(names) - len(ranks))) for heading, cells in rank_columns
        ]
    for heading, field in (("Fit (s)", "fit_seconds"), ("Tuning (s)", "tune_seconds")):
        cells = [_make_time_cell(summary, name, field) for name in names]
        columns += [(heading, cells)] * any(cell.value is not None for cell in cells)
    rows = [
        [make_text_cell(labels[name]), *(cells[index] for _, cells in columns)]
        for index, name in enumerate(names)
    ]
    return Table("ranking", title, ["Algorithm", *(heading for heading, _ in columns)], rows)


def _describe_indistinguishable(summary: Summary, metric: str, labels: Mapping[str, str]) -> Cell:
    datasets = summary.coverage[metric].datasets
    test = compare_with_best(summary, datasets[0], metric) if len(datasets) == 1 else None
    if not test or not test.is_testable:
        return Cell("–", "")
    names = ", ".join(labels[name] for name in test.indistinguishable) or "none"
    count = f"{len(test.indistinguishable)} of the {len(test.differences)} others"
    return make_text_cell(names if len(names) <= MAX_NAME_LENGTH else count)


def _build_metric_table(summary: Summary, labels: Mapping[str, str]) -> list[Table]:
    """Return one row per metric: the test over datasets or, if there is only one dataset, over folds."""
    rank_rows, score_rows = [], []
    for metric, comparison in summary.comparisons.items():
        ranks = comparison.average_ranks
        best, *tied = [name for name, rank in ranks.items() if rank == min(ranks.values())]
        label = labels[best] + f" (+{len(tied)} tied)" * bool(tied)
        keys = [make_text_cell(scores.format_metric_heading(summary, metric)), make_text_cell(label)]
        if comparison.is_testable:
            numbers = [make_number_cell(ranks[best], ".2f"), make_p_value_cell(comparison.p_value)]
            rank_rows.append([*keys, *numbers, make_number_cell(comparison.critical_difference, ".2f")])
        else:
            score = float(comparison.scores[:, comparison.get_column_index(best)].mean())
            score_cell = make_number_cell(score, f".{scores.choose_decimals(summary, metric)}f")
            score_rows.append([*keys, score_cell, _describe_indistinguishable(summary, metric, labels)])
    title, rank_header = "The best on each metric", ["Metric", "Best", "Average rank", "Friedman p", "CD"]
    tables = [Table("best", title, rank_header, rank_rows)] if rank_rows else []
    header = ["Metric", "Best", "Score" if len(summary.datasets) == 1 else "Mean score"]
    if any(row[-1].value for row in score_rows):
        title += ", with a corrected paired t-test over folds"
        header.append("Indistinguishable from it")
    return tables + [Table("best", title, header, [row[: len(header)] for row in score_rows])] * bool(
        score_rows
    )


def _shorten_message(message: str) -> str:
    message = " ".join(message.split())
    return message if len(message) <= MAX_MESSAGE_LENGTH else f"{message[: MAX_MESSAGE_LENGTH - 1]}…"


def _build_task_messages(summary: Summary, get_label: Callable[[str], str]) -> list[list[str]]:
    """Return one line per algorithm and status, and one per algorithm with warnings."""
    status_lines, warning_lines = [], []
    for (name, status), tasks in failures.group_tasks(summary, lambda t: [(t.algorithm, t.status)]).items():
        if status != "ok":
            datasets = join_names(dict.fromkeys(task.dataset for task in tasks), 3)
            count, message = format_count(len(tasks), "task"), _shorten_message(tasks[0].message)
            status_lines.append(f"{get_label(name)} on {datasets}: {status}, {count}. {message}")
    for name, tasks in failures.group_tasks(summary, lambda t: [t.algorithm] * bool(t.warnings)).items():
        count, message = format_count(len(tasks), "task"), _shorten_message(tasks[0].warnings[0])
        warning_lines.append(f"{get_label(name)} warned in {count}: {message}")
    return [status_lines, warning_lines]


def _build_notes(summary: Summary, get_label: Callable[[str], str]) -> list[str]:
    status_lines, warning_lines = _build_task_messages(summary, get_label)
    ranking_notes = []
    if summary.algorithms:
        ranking_notes = scores.build_ranking_notes(summary, summary.main_metric)
        ranking_notes += scores.build_baseline_warnings(summary, summary.main_metric, summary.datasets)
        if any(results.failed for results in summary.fold_results.values()) and len(summary.algorithms) > 1:
            ranking_notes.append(scores.FAILURE_NOTE)
    comparison = summary.comparisons.get(summary.main_metric)
    ranking_notes += [note for note in comparison.notes if "too few" in note] if comparison else []
    categories = [
        status_lines,
        ranking_notes,
        failures.build_dataset_notes(summary),
        failures.build_task_notes(summary, get_label),
        warning_lines,
        list(summary.result_set.notes),
        summary.get_footnotes(summary.algorithms),
        costs.build_machine_notes(summary) if len(summary.machines) > 1 else [],
    ]
    notes = [note for category in categories for note in category[:MAX_NOTES_PER_CATEGORY]]
    if omitted_count := sum(map(len, categories)) - len(notes):
        notes.append(f"The report has {format_count(omitted_count, 'more note')}.")
    return notes
