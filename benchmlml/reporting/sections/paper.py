"""The field's usual table: datasets and metrics down, and algorithms across."""

from collections.abc import Sequence

from benchmlml.reporting.citations import collect_references
from benchmlml.reporting.document import Cell, Table, make_text_cell
from benchmlml.reporting.sections import scores
from benchmlml.results.summary import Summary


def _build_rows(summary: Summary, names: Sequence[str], *, ranks: bool, quoted: bool) -> list[list[Cell]]:
    metrics = summary.result_set.displayed_metrics
    decimals = {metric: scores.choose_decimals(summary, metric) for metric in metrics}
    metric_ranks = {metric: summary.get_ranks(metric) if ranks else {} for metric in metrics}
    rows = []
    for dataset in summary.datasets:
        for index, metric in enumerate(metrics):
            cells = [
                scores.make_score_cell(summary.fold_results[a, dataset], metric, decimals[metric])
                for a in names
            ]
            cells = scores.mark_best(cells, summary.result_set.metrics[metric], second=True)
            cell_ranks = [metric_ranks[metric].get((name, dataset)) for name in names]
            rows.append(
                [
                    Cell("" if index else summary.get_dataset_label(dataset), dataset),
                    Cell(scores.format_metric_heading(summary, metric), metric),
                    *map(scores.append_rank, cells, cell_ranks, strict=True),
                    *(scores.make_quoted_cells(summary, dataset, metric, decimals[metric]) if quoted else ()),
                ]
            )
    return rows


def build_results_table(summary: Summary, *, ranks: bool) -> Table:
    """Return the main table, with the best and second best of each row marked and, optionally, `ranks`."""
    names, footer = summary.algorithms, []
    rows = _build_rows(summary, names, ranks=ranks, quoted=True)
    for index, (metric, comparison) in enumerate(summary.comparisons.items() if ranks else ()):
        cells = scores.mark_best(scores.make_rank_cells(comparison.average_ranks, names), False, second=True)
        keys = ["" if index else "Average rank", summary.get_metric_label(metric)]
        footer.append([*map(make_text_cell, keys), *cells, *[Cell("–")] * len(summary.quoted_algorithms)])
    notes = [
        *summary.get_footnotes(names),
        *scores.build_cell_notes(rows, ranked=ranks),
        *scores.build_quoted_notes(summary),
        *dict.fromkeys(
            n for metric in summary.coverage if ranks for n in scores.build_ranking_notes(summary, metric)
        ),
    ]
    header = ["Dataset", "Metric", *map(summary.get_label, names), *summary.quoted_algorithms]
    keys_by_name = collect_references(summary.result_set).algorithm_keys
    citations = {summary.get_label(name): keys_by_name[name] for name in names if name in keys_by_name}
    title = f"Results: {summary.score_legend}{' (rank)' * ranks}"
    return Table("results", title, header, rows, notes, footer, key_count=2, citations=citations)


def build_ablation_table(summary: Summary, reference: str) -> Table:
    """Return the table of the algorithm `reference` beside its variants, which enter no rank."""
    names = [reference, *summary.ablations]
    rows = _build_rows(summary, names, ranks=False, quoted=False)
    notes = [*summary.get_footnotes(names), *scores.build_cell_notes(rows, ranked=False)]
    notes.append("The variants enter no rank or test of the other tables.")
    header = ["Dataset", "Metric", *map(summary.get_label, names)]
    return Table(
        "ablation", f"Ablation of {header[2]}: {summary.score_legend}", header, rows, notes, key_count=2
    )
