"""`leaderboard.json`: the report's JSON, with the ratings and each entry's submission and verification."""

from collections.abc import Sequence
from typing import Any

from benchmlml.analysis.comparison import Comparison
from benchmlml.analysis.ratings import compute_ratings
from benchmlml.reporting.formats.json import FORMAT_VERSION, format_json, serialize_summary
from benchmlml.reporting.leaderboard.commands import map_strings, remove_local_paths
from benchmlml.reporting.leaderboard.entries import format_entry_command, get_verification_level
from benchmlml.reporting.leaderboard.rankings import Ranking


def format_site_json(rankings: Sequence[Ranking], title: str) -> str:
    """Return the JSON of one ranking without a board, or else of each track under the key `tracks`."""
    tracks = {ranking.name: _serialize_ranking(ranking) for ranking in rankings}
    content = {"tracks": tracks} if rankings[0].track else tracks[rankings[0].name]
    return format_json({"format": FORMAT_VERSION, "title": title} | content)


def _serialize_ranking(ranking: Ranking) -> dict[str, Any]:
    summary = ranking.summary
    data = map_strings(serialize_summary(summary), remove_local_paths)
    for metric, comparison in summary.comparisons.items():
        data["metrics"][metric] |= _serialize_ratings([comparison])
    entries = {name: _serialize_entry(ranking, name) for name in summary.algorithms}
    return data | _serialize_ratings(list(summary.compare_across_metrics().values())) | {"entries": entries}


def _serialize_ratings(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    if not comparisons:
        return {"ratings": {}, "win_rates": {}}
    ratings = compute_ratings(*comparisons)
    names = ratings.algorithms
    return {
        "ratings": {
            name: {key: float(getattr(ratings, key)[index]) for key in ("elo", "lower", "upper")}
            for index, name in enumerate(names)
        },
        "win_rates": {
            name: dict(zip(names, row, strict=True))
            for name, row in zip(names, ratings.win_rates.tolist(), strict=True)
        },
    }


def _serialize_entry(ranking: Ranking, name: str) -> dict[str, Any]:
    origin = ranking.origins[name]
    submission = origin.submission
    return {
        **{key: getattr(submission, key) for key in ("submitter", "date", "code") if submission},
        "verification": get_verification_level(origin),
        "refitted_tasks": len(origin.refits),
        "command": format_entry_command(ranking, name),
    }
