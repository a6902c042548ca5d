"""Complete tables of scores, one per metric, from the entries of a user's table."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmlml.analysis.metric_names import infer_direction
from benchmlml.analysis.ranks import Floats
from benchmlml.analysis.score_columns import QUOTED_SUFFIX
from benchmlml.analysis.score_layout import ScoreEntries, ScoreEntry
from benchmlml.errors import InputError, check_choices


class ScoreTable(NamedTuple):
    """The scores of one `metric`, which is empty if the table names none.

    `means` and `deviations` have the shape (n_datasets, n_algorithms). NaN is a failure in `means`, and
    a missing value in `deviations`.
    """

    metric: str
    higher_is_better: bool
    algorithms: Sequence[str]
    datasets: Sequence[str]
    means: Floats
    deviations: Floats
    notes: Sequence[str]


def build_score_tables(parsed: ScoreEntries, metrics: Sequence[str] = ()) -> list[ScoreTable]:
    """Group entries by metric, and keep the datasets on which every algorithm has a score.

    Parameters
    ----------
    parsed : ScoreEntries
        The entries of a table.
    metrics : sequence of str, optional
        The metrics to keep. By default, all that have a score.

    Returns
    -------
    list of ScoreTable
        At least one table.

    Raises
    ------
    InputError
        If a metric is unknown, or has no dataset with a score for every algorithm.
    """
    by_metric = defaultdict(list)
    for entry in parsed.entries:
        by_metric[entry.metric].append(entry)
    if list(by_metric) == [""] and len(metrics) == 1:
        return [_build_score_table(metrics[0], by_metric[""], parsed)]
    check_choices("metric", metrics, list(by_metric))
    scored_metrics = [name for name, entries in by_metric.items() if any(entry.score for entry in entries)]
    return [
        _build_score_table(name, by_metric[name], parsed) for name in metrics or scored_metrics or by_metric
    ]


def _build_score_table(metric: str, entries: Sequence[ScoreEntry], parsed: ScoreEntries) -> ScoreTable:
    scores = {(entry.dataset, entry.algorithm): entry.score for entry in entries if entry.score}
    algorithms, notes = [], list(parsed.notes)
    scored_algorithms = {algorithm for _, algorithm in scores}
    for name in dict.fromkeys(entry.algorithm for entry in entries):
        if name.endswith(QUOTED_SUFFIX):
            notes.append(f"The algorithm {name!r} is left out: quoted figures enter no test.")
        elif name not in scored_algorithms:
            notes.append(f"The algorithm {name!r} is left out: it has no score.")
        else:
            algorithms.append(name)
    rows = {}
    for dataset in dict.fromkeys(entry.dataset for entry in entries):
        if missing := [name for name in algorithms if (dataset, name) not in scores]:
            notes.append(f"The dataset {dataset!r} is left out: it has no score for {', '.join(missing)}.")
        else:
            rows[dataset] = [scores[dataset, name] for name in algorithms]
    if not rows or not algorithms:
        raise InputError(f"No dataset has a score for every algorithm. {notes[-1]}")
    directions = [infer_direction(metric, is_heading=True)]
    directions += [infer_direction(caption, is_heading=False) for caption in parsed.captions if not metric]
    direction = next((direction for direction in directions if direction is not None), True)
    values = np.array(list(rows.values()), dtype=float)
    return ScoreTable(metric, direction, algorithms, list(rows), values[..., 0], values[..., 1], notes)
