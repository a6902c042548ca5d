"""The data from which the page's script computes and renders every view."""

from collections.abc import Sequence
from typing import Any

from benchmlml.analysis import ratings
from benchmlml.analysis.comparison import Comparison
from benchmlml.analysis.ranks import RELATIVE_TIE_TOLERANCE, compute_nemenyi_quantile
from benchmlml.reporting.builder import build_metric_tests
from benchmlml.reporting.leaderboard.commands import map_strings, remove_local_paths
from benchmlml.reporting.leaderboard.entries import get_verification_level, shorten_message
from benchmlml.reporting.leaderboard.rankings import Ranking
from benchmlml.reporting.sections.scores import choose_decimals
from benchmlml.reporting.text_utils import escape_control_characters
from benchmlml.results.summary import Summary


def get_entry_anchor(track_index: int, entry_index: int) -> str:
    """Return the id of an entry's element. It never appears in the page's address."""
    return f"entry-{track_index}-{entry_index}"


def build_script_data(rankings: Sequence[Ranking]) -> dict[str, Any]:
    """Return the value of the script's constant `DATA`."""
    algorithm_count = max(len(ranking.summary.algorithms) for ranking in rankings)
    dataset_count = max(len(ranking.summary.datasets) for ranking in rankings)
    tracks = [_serialize_track(ranking, index) for index, ranking in enumerate(rankings)]
    return {
        "constants": {
            "alpha": Comparison.alpha,
            "relativeTieTolerance": RELATIVE_TIE_TOLERANCE,
            "eloMean": ratings.ELO_MEAN,
            "eloScale": ratings.ELO_SCALE,
            "priorGames": ratings.PRIOR_GAMES,
            "stepTolerance": ratings.STEP_TOLERANCE,
            "drawRange": ratings.DRAW_RANGE,
        },
        "nemenyiQuantiles": {
            count: compute_nemenyi_quantile(count, Comparison.alpha)
            for count in range(2, algorithm_count + 1)
        },
        "draws": ratings.draw_bootstrap_integers(dataset_count).tolist(),
        "tracks": map_strings(tracks, escape_control_characters),
    }


def _serialize_track(ranking: Ranking, track_index: int) -> dict[str, Any]:
    summary = ranking.summary
    metrics = summary.result_set.displayed_metrics
    unshared = _list_unshared_datasets(summary)
    return {
        "name": ranking.name,
        "label": ranking.track.title if ranking.track else "",
        "headlineMetric": summary.main_metric,
        "metrics": [_serialize_metric(summary, metric) for metric in metrics],
        "datasets": [
            {
                "name": info.name,
                "group": info.variant_of or info.name,
                "isDefault": info.name not in unshared,
                "isMultiView": len(info.views) > 1,
                "baselines": [info.frequency_baseline.get(metric) for metric in metrics],
            }
            for info in summary.result_set.datasets
        ],
        "algorithms": [
            {
                "name": name,
                "label": summary.get_label(name),
                "anchor": get_entry_anchor(track_index, index),
                "verification": get_verification_level(ranking.origins[name]),
                "results": [_serialize_result(ranking, name, dataset) for dataset in summary.datasets],
            }
            for index, name in enumerate(summary.algorithms)
        ],
        "machines": list(summary.machines.values()),
        "footnotes": summary.get_footnotes(summary.algorithms),
        "quotedScores": [score._asdict() for score in summary.quoted_scores.values()],
        "quotedNotes": list(map(remove_local_paths, ranking.quoted_notes)),
    }


def _list_unshared_datasets(summary: Summary) -> list[str]:
    """Return the datasets that have scores, but are not ranked because too few algorithms share them."""
    return [
        dataset
        for dataset in (summary.datasets if summary.finished_datasets else ())
        if dataset not in summary.finished_datasets
        and any(summary.fold_results[name, dataset].scores for name in summary.algorithms)
    ]


def _serialize_metric(summary: Summary, metric: str) -> dict[str, Any]:
    notes = []
    if (comparison := summary.comparisons.get(metric)) and comparison.is_testable:
        notes.append(build_metric_tests(summary, metric).build_test_summary()[0].text)
        if not comparison.rejects:
            notes.append("Friedman's test finds no difference, so no pair should be taken as separated.")
    return {
        "name": metric,
        "label": summary.get_metric_label(metric),
        "higherIsBetter": summary.result_set.metrics[metric],
        "decimals": choose_decimals(summary, metric),
        "testNotes": notes,
    }


def _serialize_result(ranking: Ranking, algorithm: str, dataset: str) -> dict[str, Any]:
    summary = ranking.summary
    result = summary.fold_results[algorithm, dataset]
    if result.status != "ok":
        messages = dict.fromkeys(task.message for task in result.tasks if task.status != "ok")
        reason = shorten_message(" ".join(messages))
        if omission := ranking.omissions.get((algorithm, dataset)):
            reason = reason or omission.reason
        if result.status == "incomplete":
            reason = f"{len(result.tasks)} of {result.split_count} tasks have a result. {reason}".strip()
        return {"status": result.status, "failed": result.failed, "reason": reason}
    scores = [result.scores.get(metric) for metric in summary.result_set.displayed_metrics]
    values: dict[str, Any] = {
        "status": "ok",
        # Means are unrounded, so that the script finds the same ties as the reports.
        "means": [score and score.mean for score in scores],
        "deviations": [
            None if score is None or score.sd is None else float(f"{score.sd:.5g}") for score in scores
        ],
    }
    if partial := [
        index for index, score in enumerate(scores) if score and score.fold_count < len(result.tasks)
    ]:
        values["partialMetrics"] = partial
    if fit := summary.compute_geometric_mean_fit_time(algorithm, [dataset]):
        values |= {"machine": summary.machines[fit[0]], "fitSeconds": float(f"{fit[1]:.6g}")}
    return values
