"""Reads figures from other publications, and matches them to the datasets and metrics of a result set."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmlml.analysis.metric_names import MetricName, find_metric
from benchmlml.analysis.score_columns import QUOTED_SUFFIX
from benchmlml.analysis.score_layout import ScoreEntries
from benchmlml.data.file_io import prefix_errors_with_path
from benchmlml.errors import InputError, format_suggestion
from benchmlml.registry.discovery import get_registry
from benchmlml.reporting.score_file import read_score_entries
from benchmlml.reporting.text_utils import join_names
from benchmlml.results.records import ResultSet
from benchmlml.results.summary import QuotedScore


def read_quoted_scores(paths: Iterable[Path], result_set: ResultSet) -> tuple[list[QuotedScore], list[str]]:
    """Read the quoted figures that concern `result_set`.

    Parameters
    ----------
    paths : iterable of Path
        Tables in any layout that `compare` reads. The metric is named in a column, the title or the
        file's name. A figure given as 1 minus a loss is converted to the loss.
    result_set : ResultSet
        Its datasets are matched by name, ignoring case and punctuation.

    Returns
    -------
    scores : list of QuotedScore
        The figures.
    notes : list of str
        Sentences on the rows and columns that are left out.

    Raises
    ------
    InputError
        If a metric is unknown, a figure is out of range or given twice, or a file matches no dataset.
    """
    scores: dict[tuple[str, str, str], QuotedScore] = {}
    notes = []
    for path in map(Path, paths):
        parsed = read_score_entries(path)
        with prefix_errors_with_path(path):
            matched, unmatched = _match_entries(parsed, result_set)
            for score in matched:
                if scores.setdefault(score[:3], score) != score:
                    raise InputError(
                        f"{score.algorithm!r} has two {score.metric} figures on {score.dataset!r}."
                    )
        notes += [f"{path.name}: {note}" for note in parsed.notes]
        if unmatched:
            notes.append(f"{path.name}: Not quoted, since they were not run: {join_names(unmatched)}.")
    return list(scores.values()), notes


def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def _match_entries(parsed: ScoreEntries, result_set: ResultSet) -> tuple[list[QuotedScore], list[str]]:
    """Return the figures on the datasets of `result_set`, and the names of the other datasets."""
    names = [info.name for info in result_set.datasets]
    datasets = {_normalize_name(name): name for name in names}
    entries = [entry for entry in parsed.entries if entry.score and not math.isnan(entry.score.mean)]
    metrics = {
        text: _match_metric(text, parsed.captions) for text in {entry.metric: None for entry in entries}
    }
    scores, unmatched = [], dict[str, None]()
    for text, name, algorithm, score, source in entries:
        dataset = name if name in names else datasets.get(_normalize_name(name))
        if dataset is None or score is None:
            unmatched[name] = None
            continue
        metric, is_complement = metrics[text]
        if find_metric(metric, is_heading=True) and not 0 <= score.mean <= 1:
            raise InputError(
                f"{metric} lies in [0, 1], but is {score.mean:g} for {algorithm!r} on {name!r}. "
                "Write a fraction, or a percentage with its % sign."
            )
        mean, sd = 1 - score.mean if is_complement else score.mean, None if math.isnan(score.sd) else score.sd
        scores.append(QuotedScore(algorithm.removesuffix(QUOTED_SUFFIX), dataset, metric, mean, sd, source))
    if not scores:
        raise InputError(
            f"The table has no figure for a dataset of these results ({join_names(names, 10)}). "
            f"Its datasets are {join_names(unmatched or ['none'], 10)}."
        )
    return scores, list(unmatched)


def _match_metric(text: str, captions: Sequence[str]) -> MetricName:
    names = [metric.name for metric in get_registry().metrics]
    if text in names:
        return MetricName(text, False)
    matches = (
        [find_metric(text, is_heading=True)] if text else [find_metric(c, is_heading=False) for c in captions]
    )
    if match := next(filter(None, matches), None):
        return match
    if not text:
        raise InputError("The table does not name its metric. Add a column headed 'metric'.")
    raise InputError(f"Unknown metric {text!r}.{format_suggestion(text, names)} Known: {', '.join(names)}.")
