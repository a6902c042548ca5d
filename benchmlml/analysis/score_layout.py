"""Turns a wide or long table of text cells into one entry per algorithm, dataset and metric."""

import math
import re
import statistics
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from benchmlml.analysis.score_cells import (
    ParsedScore,
    has_decimal_commas,
    is_empty,
    is_name,
    is_score,
    is_text_column,
    parse_cell,
)
from benchmlml.analysis.score_columns import (
    find_count_columns,
    get_column_role,
    get_exclusion_reason,
    is_row_name_heading,
    is_summary_name,
)
from benchmlml.errors import InputError

FOLDS_NOTE = (
    "The rows are folds, not datasets. Folds share training rows, so tests that assume independent "
    "datasets overstate the evidence."
)


class ScoreEntry(NamedTuple):
    """One cell. `metric` is empty if the table names none, and `score` is None if the cell is empty."""

    metric: str
    dataset: str
    algorithm: str
    score: ParsedScore | None
    source: str = ""


class ScoreEntries(NamedTuple):
    """The `entries` of a table, `notes` on what was left out, and `captions` that may name its metric."""

    entries: Sequence[ScoreEntry]
    notes: Sequence[str]
    captions: Sequence[str] = ()


def parse_frame(table: Any) -> ScoreEntries:
    """Parse a DataFrame, or anything that its constructor takes, as `parse_grid` does."""
    import pandas as pd

    frame = pd.DataFrame(table)
    if frame.index.nlevels > 1 or get_column_role(str(frame.index.name)):
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    header, rows = list(map(str, frame.columns)), [list(map(str, row)) for row in cells]
    is_numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
    return parse_grid(header, rows, list(map(str, frame.index)), find_names=is_numbered)


def parse_grid(
    header: Sequence[str], rows: Sequence[Sequence[str]], row_names: Sequence[str], *, find_names: bool
) -> ScoreEntries:
    """Parse a table of text cells.

    A wide table has one column per algorithm. A long table has an algorithm column, and either a value
    column or one column per metric. Both may have a metric column and fold columns.

    Parameters
    ----------
    header : sequence of str
        The column headings.
    rows : sequence of sequence of str
        The cells, of shape (n_rows, len(header)).
    row_names : sequence of str
        The datasets' names, unless a column holds them.
    find_names : bool
        Whether any text column may replace `row_names`. A column headed "Dataset" always does.

    Returns
    -------
    ScoreEntries
        The scores of a dataset's folds are averaged.

    Raises
    ------
    InputError
        If the layout or a cell is ambiguous, or an entry is repeated.
    """
    grid = _Grid(header, rows)
    datasets = grid.extract_dataset_names(row_names, find_names)
    score_indices = grid.select_score_columns()
    entries = grid.parse_entries(datasets, score_indices)
    if not entries:
        raise InputError(
            "The table has no scores. It needs one row per dataset and one column per algorithm."
        )
    return ScoreEntries(
        _average_folds(entries, grid.fold_indices), list(dict.fromkeys(grid.notes)), header[:1]
    )


class _Grid:
    """A table whose columns are assigned to roles in turn. `unassigned` holds the remaining indices."""

    def __init__(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.header, self.row_count = list(map(_normalize_name, header)), len(rows)
        self.columns = [[row[index] for row in rows] for index in range(len(header))]
        self.notes: list[str] = []
        self.roles: dict[str | None, list[int]] = defaultdict(list)
        for index, heading in enumerate(header):
            role = get_column_role(heading)
            # A column headed "split" whose cells are "train" and "test" numbers no folds.
            names = (cell for cell in self.columns[index] if cell and not is_summary_name(cell))
            if role == "fold" and not all(re.search(r"\d", cell) for cell in names):
                continue
            # A numeric column headed "model" or "reference" holds an algorithm's scores.
            is_numeric = any(is_score(cell) and not cell.isdigit() for cell in self.columns[index])
            if role in ("value", "sd") or not is_numeric or is_text_column(self.columns[index]):
                self.roles[role].append(index)
        self.fold_indices = self.roles["fold"]
        self.unassigned = [index for index in range(len(header)) if index not in self.fold_indices]
        self.algorithms, self.metrics, self.sources = map(
            self._extract_role, ("algorithm", "metric", "source")
        )

    def _extract_role(self, role: str) -> list[str] | None:
        return self._extract_column(self.roles[role][0]) if self.roles[role] else None

    def _extract_column(self, index: int) -> list[str]:
        self.unassigned.remove(index)
        return list(map(_normalize_name, self.columns[index]))

    def extract_dataset_names(self, row_names: Sequence[str], find_names: bool) -> Sequence[str]:
        candidates = [index for index in self.unassigned if is_text_column(self.columns[index])]
        candidates.sort(key=lambda index: not is_row_name_heading(self.header[index]))
        if self.algorithms is not None or not find_names:
            candidates = []
        candidates = [index for index in self.roles["dataset"] if any(self.columns[index])] or candidates
        if candidates:
            names = self._extract_column(candidates[0])
            # Papers name a dataset only in the first row of its block of metrics.
            for index in range(1, len(names)) if self.metrics or self.fold_indices else ():
                is_total = self.algorithms and is_summary_name(self.algorithms[index])
                names[index] = names[index] or ("" if is_total else names[index - 1])
            return names
        if self.fold_indices and find_names:
            self.notes.append(FOLDS_NOTE)
            names = list(map(self._format_fold_name, range(self.row_count)))
            self.fold_indices = []
            return names
        if self.algorithms:
            raise InputError(
                f"The rows are headed {self.header[self.roles['algorithm'][0]]!r}, but no column names the "
                "datasets. Transpose the table, or add a column headed 'Dataset'."
            )
        for index in self.unassigned if find_names else ():
            is_headed = is_row_name_heading(self.header[index]) and (self.header[index] or index == 0)
            if is_headed and any(self.columns[index]):
                return self._extract_column(index)
        return row_names

    def _format_fold_name(self, row: int) -> str:
        parts = [(self.header[index], self.columns[index][row]) for index in self.fold_indices]
        return ", ".join(cell if is_name(cell) else f"{heading} {cell}" for heading, cell in parts if cell)

    def select_score_columns(self) -> list[int]:
        if self.algorithms is not None and self.roles["value"]:
            return self.roles["value"][:1]
        indices: list[int] = []
        for index in self.unassigned:
            heading = self.header[index]
            reason = get_exclusion_reason(heading, self.columns[index])
            if not reason and is_row_name_heading(heading) and (heading or not indices):
                reason = "it holds no scores"
            if not reason and not heading:
                raise InputError(f"Column {index + 1} has no heading.")
            if not reason:
                indices.append(index)
            elif heading and self.algorithms is None:
                self.notes.append(f"The column {heading!r} is left out: {reason}.")
        for index in find_count_columns({index: self.columns[index] for index in indices}, self.header):
            self.notes.append(f"The column {self.header[index]!r} is left out: it holds counts, not scores.")
            indices.remove(index)
        if self.algorithms is not None and self.metrics and len(indices) > 1:
            headings = ", ".join(self.header[index] for index in indices)
            raise InputError(f"Any of the columns {headings} could hold the scores. Head one of them 'mean'.")
        for heading, count in Counter(self.header[index] for index in indices).most_common(1):
            if count > 1:
                raise InputError(f"The algorithm {heading!r} appears {count} times. Give each one once.")
        return indices

    def parse_entries(self, datasets: Sequence[str], score_indices: Sequence[int]) -> list[ScoreEntry]:
        decimal_commas = has_decimal_commas(cell for index in score_indices for cell in self.columns[index])
        entries = []
        for row, dataset in enumerate(datasets):
            cells = [self.columns[index][row] for index in score_indices]
            labels = [dataset, *(self.columns[index][row] for index in self.fold_indices)]
            labels += [self.algorithms[row]] if self.algorithms and not dataset else []
            if summary := next(filter(is_summary_name, labels), None):
                self.notes.append(f"The row {summary!r} is left out: it summarises other scores.")
            elif dataset and (self.algorithms is None or self.algorithms[row]):
                entries += [self._parse_entry(row, index, dataset, decimal_commas) for index in score_indices]
            elif any(map(is_score, cells)):
                noun = "algorithm" if dataset else "dataset"
                raise InputError(
                    f"The row with the score {next(filter(is_score, cells))!r} has no {noun} name."
                )
        return entries

    def _parse_entry(self, row: int, index: int, dataset: str, decimal_commas: bool) -> ScoreEntry:
        algorithm, metric, text = self.header[index], "", self.columns[index][row]
        if self.algorithms is not None:
            algorithm, metric = self.algorithms[row], "" if self.roles["value"] else self.header[index]
            for status in (self.columns[status_index][row] for status_index in self.roles["status"]):
                text = status if is_empty(text) and not is_name(status) and not is_score(status) else text
        location = f"{algorithm} on {dataset}"
        score = parse_cell(text, location, decimal_commas)
        if score and self.algorithms is not None and self.roles["sd"]:
            deviation = parse_cell(self.columns[self.roles["sd"][0]][row], location, decimal_commas)
            score = score._replace(sd=deviation.mean) if deviation else score
        metric = self.metrics[row] if self.metrics else metric
        return ScoreEntry(metric, dataset, algorithm, score, self.sources[row] if self.sources else "")


def _normalize_name(text: str) -> str:
    """Compose accents, and remove the apostrophe that keeps a spreadsheet from evaluating a name."""
    return re.sub(r"^'(?=[-=+@])", "", unicodedata.normalize("NFC", text))


def _average_folds(entries: Sequence[ScoreEntry], fold_indices: Sequence[int]) -> list[ScoreEntry]:
    """Merge the entries of each cell. A cell with fewer folds than another on its dataset has no score."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry[:3]].append(entry)
    fold_counts: Counter[tuple[str, str]] = Counter()
    for (metric, dataset, algorithm), group in groups.items():
        if len(group) > 1 and not fold_indices:
            raise InputError(
                f"The dataset {dataset!r} appears {len(group)} times for {algorithm!r}. Give each dataset "
                "once, or add a column headed 'fold' or 'metric'."
            )
        fold_counts[metric, dataset] = max(fold_counts[metric, dataset], sum(bool(e.score) for e in group))
    averaged = []
    for (metric, dataset, _), group in groups.items():
        means, score = [entry.score.mean for entry in group if entry.score], None
        if any(map(math.isnan, means)):
            score = ParsedScore(math.nan, math.nan)
        elif len(means) == fold_counts[metric, dataset] > 1:
            score = ParsedScore(statistics.fmean(means), statistics.stdev(means))
        elif len(means) == fold_counts[metric, dataset]:
            score = next((entry.score for entry in group if entry.score), None)
        averaged.append(group[0]._replace(score=score))
    return averaged
