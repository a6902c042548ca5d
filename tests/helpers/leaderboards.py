"""Writes the leaderboard of a synthetic result set."""

from benchmlml.reporting.leaderboard.page import write_site
from benchmlml.reporting.leaderboard.rankings import build_rankings
from benchmlml.reporting.leaderboard.tracks import Origin, TrackResults
from benchmlml.results.manifest import AlgorithmEntry


def make_track_results(result_set):
    origins = {
        info.name: Origin(AlgorithmEntry(info, [info.name], info.name, info.name, ""))
        for info in result_set.algorithms
    }
    return TrackResults(result_set, origins, {info.name: info.name for info in result_set.datasets})


def write_page(result_set, directory, title="Leaderboard"):
    return write_site(build_rankings([make_track_results(result_set)], [], [], []), directory, title)
