"""The listing of all results in an output directory, including those that a later run superseded."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from benchmlml.evaluation.protocol import Protocol
from benchmlml.reporting.document import Table, make_number_cell, make_text_cell
from benchmlml.reporting.formats import text
from benchmlml.reporting.text_utils import format_parameters, join_names
from benchmlml.results.reader import list_protocols

_MAX_NAMES = 4


def format_protocol_listing(directories: Iterable[Path]) -> str:
    """Return one table per directory, with the number that selects each set of results."""
    defaults, tables = asdict(Protocol()), []
    for directory in directories:
        rows = []
        for stored in list_protocols(directory):
            values = {
                n: v
                for n, v in asdict(stored.protocol).items()
                if v != defaults[n] or n in ("folds", "split")
            }
            texts = (
                f"{stored.number}{' (current)' * stored.is_current}",
                format_parameters(values),
                join_names(stored.algorithms, _MAX_NAMES),
                join_names(stored.datasets, _MAX_NAMES),
                stored.last_run[:16].replace("T", " "),
            )
            rows.append([*map(make_text_cell, texts), make_number_cell(stored.task_count)])
        header = ["N", "Protocol", "Algorithms", "Datasets", "Last run", "Tasks"]
        tables.append(
            Table("protocols", f"Results in {directory}", header, rows, ["Select one with --protocol N."])
        )
    return text.render_blocks(tables)
