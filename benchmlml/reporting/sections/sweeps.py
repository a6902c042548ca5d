"""Sensitivity tables and charts. A sweep sees the test folds, so its points are never ranked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from benchmlml.reporting.document import (
    Block,
    Cell,
    Chart,
    Heading,
    LinePanel,
    Paragraph,
    Table,
    make_text_cell,
)
from benchmlml.reporting.sections.curves import make_score_series
from benchmlml.reporting.sections.scores import (
    build_cell_notes,
    choose_decimals,
    format_metric_heading,
    make_score_cell,
)
from benchmlml.reporting.text_utils import format_parameters, format_value
from benchmlml.results.records import AlgorithmInfo
from benchmlml.results.summary import Summary

CAVEAT = (
    "These scores come from the test folds, to show how sensitive an algorithm is. The best of them is "
    "not a tuned result, and none is ranked."
)


def _format_axis_values(values: Iterable[Any]) -> list[str]:
    """Return the distinct values as text: numbers in ascending order, and others in their own order."""
    distinct = {format_value(value): value for value in values}
    is_numeric = all(isinstance(value, int | float) for value in distinct.values())
    return sorted(distinct, key=distinct.__getitem__) if is_numeric else list(distinct)


def build_sweep_sections(summary: Summary, metrics: Sequence[str]) -> list[Block]:
    """Return one section per sweep, with a table and a chart for each dataset and each of `metrics`."""
    grids = defaultdict(list)
    for info in summary.result_set.algorithms:
        if info.swept_algorithm:
            fixed = {name: value for name, value in info.params.items() if name not in info.sweep_point}
            grids[info.swept_algorithm, frozenset(info.sweep_point), format_parameters(fixed)].append(info)
    blocks: list[Block] = []
    for (algorithm, _, fixed_text), points in grids.items():
        display_name = points[0].display_name.partition("[")[0].strip() if summary.display_names else ""
        label = (display_name or algorithm) + summary.get_marks(points[0].name)
        heading = f"Sensitivity of {label} to {' and '.join(points[0].sweep_point)}"
        blocks += [Heading(heading + (f", at {fixed_text}" if fixed_text else "")), Paragraph(CAVEAT)]
        for dataset in summary.datasets:
            if any(summary.fold_results[point.name, dataset].tasks for point in points):
                for metric in metrics:
                    blocks += _build_sensitivity_blocks(summary, label, points, dataset, metric)
    return blocks


def _build_sensitivity_blocks(
    summary: Summary, label: str, points: Sequence[AlgorithmInfo], dataset: str, metric: str
) -> list[Block]:
    """The last parameter varies along the columns and the other, if there are two, along the rows."""
    *row_parameters, column_parameter = points[0].sweep_point
    row_values = [point.sweep_point[row_parameters[0]] if row_parameters else label for point in points]
    column_values = [point.sweep_point[column_parameter] for point in points]
    results = {
        (format_value(row), format_value(column)): summary.fold_results[point.name, dataset]
        for point, row, column in zip(points, row_values, column_values, strict=True)
    }
    decimals, columns = choose_decimals(summary, metric), _format_axis_values(column_values)
    cells = {key: make_score_cell(value, metric, decimals) for key, value in results.items()}
    rows = [
        [make_text_cell(row), *(cells.get((row, column), Cell("–")) for column in columns)]
        for row in _format_axis_values(row_values)
    ]
    name = "-".join(["sweep", points[0].swept_algorithm, *row_parameters, column_parameter, dataset, metric])
    heading, footnotes = format_metric_heading(summary, metric), summary.get_footnotes([points[0].name])
    title = f"{heading} of {label} on {dataset}"
    header = [" \\ ".join([*row_parameters, column_parameter]), *columns]
    notes = [*footnotes, *build_cell_notes(rows, ranked=False)]
    table = Table(name, f"{title}: {summary.score_legend}", header, rows, notes)
    if row_parameters:
        arguments = (
            table,
            title,
            column_parameter,
            row_parameters[0],
            summary.result_set.metrics[metric],
            decimals,
        )
        return [table, Chart(name, title, "heat_map", arguments, " ".join(footnotes))]
    series = make_score_series(
        {index: results[label, column] for index, column in enumerate(columns)}, metric
    )
    panel = LinePanel(
        f"{label} on {dataset}", column_parameter, heading, {label: series}, dict(enumerate(columns))
    )
    return [table, Chart(name, table.title, "curves", ([panel], False), " ".join(footnotes))]
