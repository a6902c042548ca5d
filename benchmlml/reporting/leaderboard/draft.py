"""Writes a first `BOARD.toml` from existing results."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomli_w

from benchmlml.evaluation.protocol import Protocol
from benchmlml.reporting.leaderboard.definition import DEFAULT_METRICS, DEFAULT_TITLE
from benchmlml.reporting.leaderboard.submissions import compute_splits_digest, read_manifests
from benchmlml.reporting.text_utils import make_unique_names
from benchmlml.results.manifest import RunManifest
from benchmlml.results.merge import merge_runs


def format_board_draft(directories: Sequence[Path]) -> str:
    """Return a board definition with one track, and one submission, per protocol in `directories`."""
    runs: dict[Protocol, dict[Path, RunManifest]] = defaultdict(dict)
    for directory in directories:
        for manifest in reversed(read_manifests(directory)):
            runs[manifest.protocol][directory] = manifest
    manifests = [merge_runs(by_directory) for by_directory in runs.values()]
    names = make_unique_names(map(_choose_track_name, manifests))
    submissions = [
        {
            "track": name,
            "runs": [directory.as_posix() for directory in by_directory],
            "submitter": "Maintainer",
            "date": datetime.date.today(),
        }
        for name, by_directory in zip(names, runs.values(), strict=True)
    ]
    tracks = {name: _describe_track(name, manifest) for name, manifest in zip(names, manifests, strict=True)}
    # Each submission is serialised on its own, so that further [[submissions]] tables can be appended.
    tables = [f"\n[[submissions]]\n{tomli_w.dumps(submission)}" for submission in submissions]
    return tomli_w.dumps({"title": DEFAULT_TITLE, "tracks": tracks}) + "".join(tables)


def _choose_track_name(manifest: RunManifest) -> str:
    if any(entry.info.is_incomplete for entry in manifest.datasets):
        return "incomplete"
    return "tuned" if manifest.protocol.tune > 1 else "defaults"


def _describe_track(name: str, manifest: RunManifest) -> dict[str, Any]:
    datasets = {
        entry.info.name: {"checksum": entry.info.checksum, "splits": compute_splits_digest(entry)}
        | ({"source": entry.selector} if entry.selector != entry.info.name else {})
        for entry in manifest.datasets
    }
    return {
        "title": name.capitalize(),
        "metrics": list(manifest.metrics or DEFAULT_METRICS),
        "protocol": asdict(manifest.protocol),
        "datasets": datasets,
    }
