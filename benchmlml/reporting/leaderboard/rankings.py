"""Applies the user's selection to the loaded tracks, and summarises each as one ranking of the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmlml.errors import InputError
from benchmlml.reporting.leaderboard.commands import remove_local_paths
from benchmlml.reporting.leaderboard.definition import DEFAULT_TRACK, Omission, Track, find_omission
from benchmlml.reporting.leaderboard.tracks import Origin, TrackResults
from benchmlml.reporting.quoted_scores import read_quoted_scores
from benchmlml.reporting.selection import parse_selection, resolve_entries, select_results
from benchmlml.reporting.text_utils import make_unique_names
from benchmlml.results.summary import Summary


@dataclass(frozen=True)
class Ranking:
    """One track as it is published. The mappings are keyed by published name; `track` is its definition."""

    summary: Summary
    origins: Mapping[str, Origin]
    dataset_sources: Mapping[str, str]
    omissions: Mapping[tuple[str, str], Omission]
    quoted_notes: Sequence[str]
    track: Track | None

    @property
    def name(self) -> str:
        """The name of the track in the page's address."""
        return self.track.name if self.track else DEFAULT_TRACK


def build_rankings(
    tracks: Sequence[TrackResults], algorithms: Sequence[str], datasets: Sequence[str], quoted: Sequence[Path]
) -> list[Ranking]:
    """Return the ranking of each track that has any of the selected `algorithms` and `datasets`.

    Raises
    ------
    InputError
        If a selected name is in no track, or no track has an algorithm to rank.
    """
    algorithm_names = [_list_algorithm_names(track) for track in tracks]
    dataset_names = [_list_dataset_names(track) for track in tracks]
    rankings = [
        _build_ranking(track, selected_algorithms, selected_datasets, quoted)
        for track, selected_algorithms, selected_datasets in zip(
            tracks,
            _distribute_selection(algorithms, algorithm_names, "algorithm"),
            _distribute_selection(datasets, dataset_names, "dataset"),
            strict=True,
        )
        if (selected_algorithms or not algorithms) and (selected_datasets or not datasets)
    ]
    if not any(ranking.summary.algorithms for ranking in rankings):
        raise InputError("There is nothing to rank: there is no algorithm, other than the points of a sweep.")
    return rankings


def _list_algorithm_names(track: TrackResults) -> list[str]:
    return [info.name for info in track.result_set.algorithms if not info.swept_algorithm]


def _list_dataset_names(track: TrackResults) -> list[str]:
    return [name for info in track.result_set.datasets for name in (info.name, info.variant_of) if name]


def _distribute_selection(
    selection: Sequence[str], names_by_track: Sequence[Sequence[str]], noun: str
) -> list[dict[str, str]]:
    """Return, for each track, the new name of each selected name that it has."""
    all_names = list(dict.fromkeys(name for names in names_by_track for name in names))
    new_names = parse_selection(selection, all_names, noun)
    return [{old: new for old, new in new_names.items() if old in names} for names in names_by_track]


def _remove_paths_from_names(new_names: Mapping[str, str]) -> dict[str, str]:
    names = list(map(remove_local_paths, new_names.values()))
    return dict(
        zip(new_names, names if len(set(names)) == len(names) else make_unique_names(names), strict=True)
    )


def _build_ranking(
    results: TrackResults, algorithms: Mapping[str, str], datasets: Mapping[str, str], quoted: Sequence[Path]
) -> Ranking:
    track = results.track
    algorithm_names, dataset_names = map(
        _remove_paths_from_names, resolve_entries(results.result_set, algorithms, datasets)
    )
    # Quoted files are matched before the selection, so that leaving out their datasets is no error.
    scores, notes = read_quoted_scores(track.quoted_files if track else quoted, results.result_set)
    summary = Summary(
        select_results(results.result_set, algorithm_names, dataset_names),
        quoted=[
            item._replace(dataset=dataset_names[item.dataset])
            for item in scores
            if item.dataset in dataset_names
        ],
        pinned_datasets=track is not None,
        display_names=True,
    )
    omissions = {
        (new_algorithm, new_dataset): omission
        for algorithm, new_algorithm in algorithm_names.items()
        for dataset, new_dataset in dataset_names.items()
        if track and (omission := find_omission(track.omissions, algorithm, dataset))
    }
    return Ranking(
        summary,
        {new: results.origins[old] for old, new in algorithm_names.items()},
        {new: results.dataset_sources[old] for old, new in dataset_names.items()},
        omissions,
        notes,
        track,
    )
