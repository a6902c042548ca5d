"""Results in long form, for other programs."""

import json

from benchmlml.reporting.document import Cell, Table, Value
from benchmlml.results.records import ResultSet
from benchmlml.results.summary import COST_FIELDS, DEVICE_MEMORY_FIELD, Summary

TASK_COLUMNS = ("algorithm", "dataset", "repeat", "fold", "status", *COST_FIELDS)


def _build_data_table(name: str, header: list[str], rows: list[list[Value]]) -> Table:
    return Table(name, name, header, [[Cell("", value) for value in row] for row in rows], key_count=0)


def build_task_table(result_set: ResultSet) -> Table:
    """Return one row per task, with its parameters as JSON and one column per metric."""
    has_device_memory = any(task.peak_device_memory_mb is not None for task in result_set.tasks)
    columns = [*TASK_COLUMNS, *[DEVICE_MEMORY_FIELD] * has_device_memory]
    rows = [
        [
            *(getattr(task, column) for column in columns),
            json.dumps(dict(task.params), sort_keys=True, default=str, ensure_ascii=False),
            *map(task.metrics.get, result_set.metrics),
        ]
        for task in result_set.tasks
    ]
    return _build_data_table("tasks", [*columns, "params", *result_set.metrics], rows)


def build_score_table(summary: Summary) -> Table:
    """Return one row per metric, dataset and competing algorithm."""
    rows: list[list[Value]] = []
    for metric in summary.result_set.displayed_metrics:
        ranks = summary.get_ranks(metric)
        for dataset in summary.datasets:
            for name in summary.algorithms:
                results = summary.fold_results[name, dataset]
                keys = (metric, dataset, name, summary.algorithm_info[name].provenance, results.status)
                rows.append([*keys, *results.scores.get(metric, (None, None, 0)), ranks.get((name, dataset))])
    header = ["metric", "dataset", "algorithm", "provenance", "status", "mean", "sd", "folds", "rank"]
    return _build_data_table("scores", header, rows)
