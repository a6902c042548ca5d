"""Results as JSON: plain names, unrounded numbers, and never NaN or Infinity."""

import json
import math
from dataclasses import asdict
from typing import Any

from benchmlml.analysis.comparison import Comparison
from benchmlml.reporting.document import Table
from benchmlml.results.serialization import to_stored_keys
from benchmlml.results.summary import (
    COST_FIELDS,
    DEVICE_MEMORY_FIELD,
    FoldResults,
    Summary,
    compute_overall_ranks,
)

FORMAT_VERSION = 1
_STATISTICS = (
    *("higher_is_better", "datasets", "alpha", "friedman_f", "critical_value", "p_value", "rejects"),
    *("p_value_method", "critical_difference", "groups", "notes"),
)


def _replace_non_finite(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        case dict():
            return {key: _replace_non_finite(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_replace_non_finite, value))
    return value


def format_json(data: dict[str, Any]) -> str:
    """Return `data` as strict JSON, in which NaN is null and an infinity is the string "inf"."""
    return (
        json.dumps(_replace_non_finite(data), indent=1, ensure_ascii=False, allow_nan=False, default=str)
        + "\n"
    )


def serialize_table(table: Table) -> dict[str, Any]:
    """Return the title, columns, values and notes of `table`."""
    rows = [[cell.value for cell in row] for row in table.rows]
    return {"title": table.title, "columns": table.header, "rows": rows, "notes": table.notes}


def serialize_comparison(comparison: Comparison) -> dict[str, Any]:
    """Return the average ranks and the test statistics of `comparison`."""
    return {"ranks": comparison.average_ranks} | {name: getattr(comparison, name) for name in _STATISTICS}


def _serialize_fold_results(summary: Summary, results: FoldResults) -> dict[str, Any]:
    scores = {
        name: results.scores[name] for name in summary.result_set.displayed_metrics if name in results.scores
    }
    return {
        "status": results.status,
        "messages": list(dict.fromkeys(task.message for task in results.tasks if task.message)),
        **{
            field: list(dict.fromkeys(item for task in results.tasks for item in getattr(task, field)))
            for field in ("warnings", "notes", "ignored_masks")
        },
        "machines": sorted(summary.machines[machine] for machine in results.machines),
        **{field: results.get_cost(field) for field in (*COST_FIELDS, DEVICE_MEMORY_FIELD)},
        "mean": {metric: score.mean for metric, score in scores.items()},
        "sd": {metric: score.sd for metric, score in scores.items()},
    }


def serialize_summary(summary: Summary) -> dict[str, Any]:
    """Return the protocol, entries, scores, ranks and tests of `summary`."""
    result_set, overall = summary.result_set, compute_overall_ranks(summary.compare_across_metrics().values())
    return {
        "format": FORMAT_VERSION,
        "protocol": asdict(result_set.protocol),
        "notes": result_set.notes,
        "overall": overall,
        "unranked": [name for name in summary.algorithms if name not in overall],
        "unranked_datasets": [name for name in summary.datasets if name not in summary.finished_datasets],
        "ablations": summary.ablations,
        "metrics": {
            metric: serialize_comparison(comparison) for metric, comparison in summary.comparisons.items()
        },
        "algorithms": list(map(to_stored_keys, result_set.algorithms)),
        "datasets": list(map(to_stored_keys, result_set.datasets)),
        "machines": {letter: asdict(machine) for machine, letter in summary.machines.items()},
        "results": [
            {"algorithm": algorithm, "dataset": dataset, **_serialize_fold_results(summary, results)}
            for (algorithm, dataset), results in summary.fold_results.items()
            if results.tasks
        ],
        "quoted": [score._asdict() for score in summary.quoted_scores.values()],
    }
