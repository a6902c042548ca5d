"""The table of each metric, with mean ± sd over folds and ranks, and the overall ranking."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from benchmlml.analysis.comparison import Comparison
from benchmlml.analysis.ranks import compute_tie_tolerance
from benchmlml.reporting.document import Cell, Table, make_number_cell, make_text_cell
from benchmlml.reporting.text_utils import join_names
from benchmlml.results.summary import FoldResults, Summary, compute_overall_ranks

FAILURE_NOTE = "An algorithm that failed on any fold of a dataset ranks last there."
NOTHING_RANKED = "Nothing is ranked: the algorithms have no complete results on a common dataset."
FEWER_FOLDS_MARK = "‡"

type Columns = list[tuple[str, list[Cell]]]


def format_direction(name: str, higher_is_better: bool) -> str:
    """Return `name` followed by an arrow that points towards the better values."""
    return f"{name} {'↑' if higher_is_better else '↓'}"


def format_metric_heading(summary: Summary, metric: str) -> str:
    """Return the label of `metric` with its direction."""
    return format_direction(summary.get_metric_label(metric), summary.result_set.metrics[metric])


def choose_decimals(summary: Summary, metric: str) -> int:
    """Return 3, or 4 if three decimals would leave a score with a single significant digit."""
    means = [abs(cell.scores[metric].mean) for cell in summary.fold_results.values() if metric in cell.scores]
    return 4 if any(0 < mean < 0.01 for mean in means) else 3


def format_score(mean: float, sd: float | None, decimals: int) -> str:
    """Format a score as ``mean±sd``."""
    return f"{mean:.{decimals}f}" + ("" if sd is None else f"±{sd:.{decimals}f}")


def append_rank(cell: Cell, rank: float | None) -> Cell:
    """Return `cell` with `rank` in parentheses after its text."""
    return cell if rank is None else cell._replace(text=f"{cell.text} ({rank:g})")


def make_absent_cell(results: FoldResults) -> Cell:
    """Return a cell that says why `results` have no number."""
    if results.status == "ok":
        return Cell("n/a")
    progress = f" {len(results.tasks)}/{results.split_count}" if results.status == "incomplete" else ""
    return Cell(results.status + progress, results.status, failed=results.failed)


def make_score_cell(results: FoldResults, metric: str, decimals: int) -> Cell:
    """Return a cell with the mean and deviation of `metric`, or with the reason for their absence."""
    if not (score := results.scores.get(metric)):
        return make_absent_cell(results)
    mark = FEWER_FOLDS_MARK if score.fold_count < len(results.tasks) else ""
    return Cell(format_score(score.mean, score.sd, decimals) + mark, score.mean)


def make_quoted_cells(summary: Summary, dataset: str, metric: str, decimals: int) -> list[Cell]:
    """Return one cell per quoted algorithm. No zeros are appended to a published figure's three decimals."""
    cells = []
    for label in summary.quoted_algorithms:
        if score := summary.quoted_scores.get((label, dataset, metric)):
            is_short = all(abs(value - round(value, 3)) < 1e-12 for value in (score.mean, score.sd or 0))
            cells.append(Cell(format_score(score.mean, score.sd, 3 if is_short else decimals), score.mean))
        else:
            cells.append(Cell("–"))
    return cells


def build_quoted_notes(summary: Summary) -> list[str]:
    """Return the footnote of the quoted columns, with their sources."""
    sources = dict.fromkeys(score.source.rstrip(".") for score in summary.quoted_scores.values())
    text = f"Quoted figures come from {'; '.join(filter(None, sources)) or 'other publications'}."
    return [f"{text} They were not rerun, and enter no rank or test."] if sources else []


def mark_best(cells: Sequence[Cell], higher_is_better: bool, *, second: bool = False) -> list[Cell]:
    """Mark the best numbers among two or more `cells` and, with `second`, those of the next best value."""
    sign = 1 if higher_is_better else -1
    gains = [sign * cell.value if isinstance(cell.value, float) else -np.inf for cell in cells]
    if len(cells) < 2 or (best := max(gains)) == -np.inf:
        return list(cells)
    tolerance = compute_tie_tolerance(np.array(gains))
    remaining = [gain for gain in gains if -np.inf < gain < best - tolerance]
    runner_up = max(remaining) if second and remaining and len(cells) > 2 else np.inf
    return [
        cell._replace(best=gain >= best - tolerance, second_best=abs(gain - runner_up) <= tolerance)
        for cell, gain in zip(cells, gains, strict=True)
    ]


def build_cell_notes(rows: Iterable[Sequence[Cell]], *, ranked: bool = True) -> list[str]:
    """Return the footnotes for the marks that `make_score_cell` has used in `rows`."""
    cells = [cell for row in rows for cell in row[1:]]
    notes = [FAILURE_NOTE] if ranked and any(cell.failed for cell in cells) else []
    if any(FEWER_FOLDS_MARK in cell.text for cell in cells):
        notes.append(f"{FEWER_FOLDS_MARK} Over fewer folds: on the others the metric had nothing to average.")
    if any(cell.text == "n/a" for cell in cells):
        notes.append("n/a: the metric had nothing to average on any fold.")
    return notes


def make_rank_cells(ranks: Mapping[str, float], algorithms: Sequence[str]) -> list[Cell]:
    """Return one cell per algorithm with its average rank; the lowest is marked."""
    return mark_best([make_number_cell(ranks.get(name), ".2f") for name in algorithms], False)


def build_baseline_warnings(summary: Summary, metric: str, datasets: Sequence[str]) -> list[str]:
    """Return a warning on the `datasets` where nothing beats ranking the labels by their frequency."""
    sign = 1 if summary.result_set.metrics[metric] else -1
    flagged = []
    for dataset in datasets:
        if (baseline := summary.dataset_info[dataset].frequency_baseline.get(metric)) is not None:
            means = [summary.get_mean(name, dataset, metric) for name in summary.algorithms]
            gains = [sign * (mean - baseline) for mean in means if mean is not None]
            if gains and max(gains) < 1e-9:
                flagged.append(f"{dataset} ({baseline:.3f})")
    if not flagged:
        return []
    label = summary.get_metric_label(metric)
    return [f"Nothing beats ranking the labels by frequency in {label} on {join_names(flagged)}."]


def build_ranking_notes(summary: Summary, metric: str) -> list[str]:
    """Return sentences on the algorithms and datasets that the ranks of `metric` leave out or merge."""
    algorithms, datasets = summary.coverage[metric]
    if not algorithms:
        return [NOTHING_RANKED]
    notes = []
    if unranked := [summary.get_label(name) for name in summary.algorithms if name not in algorithms]:
        notes.append(f"Not ranked, for lack of a result on every ranked dataset: {join_names(unranked)}.")
    reasons: dict[bool, list[str]] = {False: [], True: []}
    for name in summary.datasets:
        if name not in datasets:
            reasons[any(metric in summary.fold_results[a, name].scores for a in summary.algorithms)].append(
                name
            )
    for has_scores, names in reasons.items():
        reason = "not every ranked algorithm has a result" if has_scores else "no algorithm has a score"
        notes += [f"Left out of the ranks, since {reason} there: {join_names(names)}."] if names else []
    if len(summary.group_variants(datasets)) < len(datasets):
        notes.append(
            "Variants of one dataset are not independent, so they count once in average ranks and tests, "
            "by their mean score."
        )
    return notes


def build_metric_table(summary: Summary, metric: str) -> Table:
    """Return a table with one row per dataset and one column per algorithm, the unranked ones last."""
    ranked = summary.coverage[metric].algorithms
    names = sorted(summary.algorithms, key=lambda name: name not in ranked)
    ranks = summary.get_ranks(metric) if len(ranked) > 1 else {}
    decimals, higher_is_better = choose_decimals(summary, metric), summary.result_set.metrics[metric]

    def build_row(dataset: str, cells: Sequence[Cell]) -> list[Cell]:
        marked = zip(mark_best(cells, higher_is_better), names, strict=True)
        return [
            make_text_cell(summary.get_dataset_label(dataset) if dataset in summary.datasets else dataset),
            *(append_rank(cell, ranks.get((name, dataset))) for cell, name in marked),
            *make_quoted_cells(summary, dataset, metric, decimals),
        ]

    rows = [
        build_row(
            dataset, [make_score_cell(summary.fold_results[a, dataset], metric, decimals) for a in names]
        )
        for dataset in summary.datasets
    ]
    footer = []
    if ranks:
        comparison = summary.comparisons[metric]
        for group, means in zip(comparison.datasets, comparison.scores.tolist(), strict=True):
            if group not in summary.dataset_info:
                padded = [*means, *[None] * (len(names) - len(ranked))]
                footer.append(build_row(group, [make_number_cell(mean, f".{decimals}f") for mean in padded]))
        rank_cells = make_rank_cells(comparison.average_ranks, names)
        footer.append(
            [make_text_cell("Average rank"), *rank_cells, *[Cell("–")] * len(summary.quoted_algorithms)]
        )
    notes = [
        *summary.get_footnotes(names),
        *build_cell_notes(rows),
        *build_quoted_notes(summary),
        *build_ranking_notes(summary, metric),
        *build_baseline_warnings(summary, metric, summary.datasets),
    ]
    title = f"{format_metric_heading(summary, metric)}: {summary.score_legend}{' (rank)' if ranks else ''}"
    header = ["Dataset", *map(summary.get_label, names), *summary.quoted_algorithms]
    return Table(metric, title, header, rows, notes, footer)


def compute_win_fractions(comparisons: Iterable[Comparison]) -> dict[str, float]:
    """Return the fraction of (dataset, metric) cells in which each algorithm is the best, alone or tied."""
    wins: Counter[str] = Counter()
    cell_count = 0
    for comparison in comparisons:
        ranks = comparison.dataset_ranks
        is_best = (ranks == ranks.min(axis=1, keepdims=True)) & ~np.isnan(comparison.scores)
        wins.update(dict(zip(comparison.algorithms, is_best.sum(axis=0).tolist(), strict=True)))
        cell_count += len(ranks)
    return {name: count / cell_count for name, count in wins.items()}


def _count_failed_datasets(comparisons: Iterable[Comparison]) -> Counter[str]:
    cells = {
        (c.algorithms[j], c.datasets[i]) for c in comparisons for i, j in np.argwhere(np.isnan(c.scores))
    }
    return Counter(algorithm for algorithm, _ in cells)


def build_overall_columns(comparisons: Mapping[str, Comparison]) -> Columns:
    """Return the mean rank, the cells won and any failures of the algorithms, in their overall order."""
    ranks, wins = compute_overall_ranks(comparisons.values()), compute_win_fractions(comparisons.values())
    columns = [
        ("Mean rank", make_rank_cells(ranks, list(ranks))),
        ("Cells won", mark_best([make_number_cell(wins[name], ".0%") for name in ranks], True)),
    ]
    if failures := _count_failed_datasets(comparisons.values()):
        cells = [make_number_cell(failures[name])._replace(failed=name in failures) for name in ranks]
        columns.append(("Datasets failed", cells))
    return columns


def build_overall_notes(summary: Summary, comparisons: Mapping[str, Comparison]) -> list[str]:
    """Return the footnotes of the overall ranking."""
    return [
        *summary.get_footnotes(compute_overall_ranks(comparisons.values())),
        *([FAILURE_NOTE] if _count_failed_datasets(comparisons.values()) else []),
        "A cell is one metric on one dataset, and a tie for the best counts for each. Metrics are not "
        "independent, so the mean rank is not tested.",
    ]


def build_overall_table(summary: Summary, comparisons: Mapping[str, Comparison]) -> Table:
    """Return the table of each algorithm's average rank on each metric, and their mean."""
    names = list(compute_overall_ranks(comparisons.values()))
    header, columns = zip(
        ("Algorithm", [make_text_cell(summary.get_label(name)) for name in names]),
        *build_overall_columns(comparisons),
        *(
            (summary.get_metric_label(m), make_rank_cells(c.average_ranks, names))
            for m, c in comparisons.items()
        ),
        strict=True,
    )
    rows, notes = list(zip(*columns, strict=True)), build_overall_notes(summary, comparisons)
    return Table("ranks", "Average rank on each metric, and their mean", header, rows, notes)
