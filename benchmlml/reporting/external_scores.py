"""The report of `compare`: the ranks and tests of a user's own table of scores."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmlml.analysis.comparison import Comparison
from benchmlml.analysis.score_table import ScoreTable, build_score_tables
from benchmlml.data.file_io import prefix_errors_with_path
from benchmlml.reporting.document import Block, Cell, Heading, Table, make_text_cell
from benchmlml.reporting.formats.json import serialize_comparison
from benchmlml.reporting.score_file import read_score_entries
from benchmlml.reporting.sections import scores
from benchmlml.reporting.sections.significance import Significance
from benchmlml.reporting.writer import Report

_MAX_DECIMALS = 6


def read_score_tables(path: Path, metrics: Sequence[str] = ()) -> list[ScoreTable]:
    """Read one complete table per metric in the file at `path`, or only those of `metrics`."""
    entries = read_score_entries(path)
    with prefix_errors_with_path(path):
        return build_score_tables(entries, metrics)


def _build_table(table: ScoreTable, comparison: Comparison, name: str, heading: str) -> Table:
    values = [value for value in table.means.ravel().tolist() if not math.isnan(value)]
    is_exact = [all(math.isclose(round(v, count), v) for v in values) for count in range(_MAX_DECIMALS)]
    decimals, rows = [*is_exact, True].index(True), []
    for index, dataset in enumerate(table.datasets):
        cells = [
            Cell("failed", "failed", failed=True)
            if math.isnan(mean)
            else Cell(scores.format_score(mean, None if math.isnan(sd) else sd, decimals), mean)
            for mean, sd in zip(table.means[index].tolist(), table.deviations[index].tolist(), strict=True)
        ]
        cells, ranks = scores.mark_best(cells, comparison.higher_is_better), comparison.dataset_ranks[index]
        rows.append([make_text_cell(dataset), *map(scores.append_rank, cells, ranks.tolist(), strict=True)])
    notes = [
        *table.notes,
        *["An algorithm that failed on a dataset ranks last there."] * (len(values) < table.means.size),
    ]
    footer = [
        [make_text_cell("Average rank"), *scores.make_rank_cells(comparison.average_ranks, table.algorithms)]
    ]
    title = f"{heading}: {'higher' if comparison.higher_is_better else 'lower'} is better (rank)"
    return Table(name, title, ["Dataset", *table.algorithms], rows, notes, footer)


def build_table_report(
    tables: Sequence[ScoreTable], higher_is_better: bool | None, control: str | None, rope: float
) -> Report:
    """Return the report on `tables`. If `higher_is_better` is None, each table's metric decides."""
    blocks: list[Block] = []
    data: dict[str, Any] = {}
    for table in tables:
        comparison = Comparison.from_table(table, higher_is_better)
        if control is not None:
            comparison.get_column_index(control)
        name = table.metric if len(tables) > 1 else "scores"
        heading = scores.format_direction(table.metric or "Scores", comparison.higher_is_better)
        tests = Significance(name, table.metric or name, comparison)
        blocks += [
            *[Heading(heading)] * (len(tables) > 1),
            _build_table(table, comparison, name, heading),
            *tests.build_test_summary(),
            *tests.build_diagram(heading),
            *tests.build_pairwise_table(),
            *tests.build_control_tables(control, rope),
        ]
        data[name] = serialize_comparison(comparison) | {"notes": [*table.notes, *comparison.notes]}
    return Report(lambda **_: blocks, lambda: {"metrics": data} if len(tables) > 1 else data["scores"])
