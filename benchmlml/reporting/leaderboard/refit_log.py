"""The record of refitted tasks, kept beside `BOARD.toml` so that a submission cannot supply its own."""

import datetime
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from benchmlml.errors import InputError
from benchmlml.reporting.leaderboard.definition import DEFAULT_METRICS
from benchmlml.results.manifest import RunManifest
from benchmlml.results.records import TaskResult


class Refit(msgspec.Struct, frozen=True):
    """One refitted task. `difference` is the largest absolute difference in a built-in metric."""

    date: datetime.date
    difference: float
    tolerance: float

    @property
    def agrees(self) -> bool:
        """Whether `difference` is within `tolerance`."""
        return self.difference <= self.tolerance


type RefitLog = dict[str, dict[str, Refit]]
"""Refits by the digest of an algorithm's results in one directory, and then by split key."""


def get_log_path(board_path: Path) -> Path:
    """Return the path of the refit log of the board at `board_path`."""
    return board_path.with_suffix(".verified.json")


def map_split_keys(manifest: RunManifest) -> dict[tuple[str, int, int], str]:
    """Return the split keys by dataset name, repeat and fold."""
    return {
        (entry.info.name, split.repeat, split.fold): split.key
        for entry in manifest.datasets
        for split in entry.splits
    }


def compute_result_digests(manifest: RunManifest, tasks: Sequence[TaskResult]) -> dict[str, str]:
    """Return, by algorithm name, a digest of the settings and all results. Any change invalidates a refit."""
    split_keys = map_split_keys(manifest)
    results: dict[str, dict[str, object]] = {entry.info.name: {} for entry in manifest.algorithms}
    for task in tasks:
        values = [task.status, *map(task.metrics.get, DEFAULT_METRICS)]
        results[task.algorithm][split_keys[task.dataset, task.repeat, task.fold]] = values
    return {
        entry.info.name: hashlib.sha256(
            msgspec.json.encode(
                [entry.estimator_id, entry.info.params, entry.info.grid, results[entry.info.name]],
                order="sorted",
            )
        ).hexdigest()
        for entry in manifest.algorithms
    }


def read_refit_log(board_path: Path) -> RefitLog:
    """Return the refits recorded for a board; raise `InputError` if the log is malformed."""
    path = get_log_path(board_path)
    try:
        return msgspec.json.decode(path.read_bytes(), type=RefitLog.__value__) if path.exists() else {}
    except msgspec.DecodeError as error:
        raise InputError(f"Cannot read {path}: {error}. Restore it, or delete it and verify again.") from None


def record_refits(board_path: Path, refits: Mapping[tuple[str, str], Refit]) -> None:
    """Add `refits`, keyed by result digest and split key, to the log of a board."""
    log, path = read_refit_log(board_path), get_log_path(board_path)
    for (digest, split_key), refit in refits.items():
        log.setdefault(digest, {})[split_key] = refit
    temporary_path = path.with_name(f".{path.name}.tmp")
    temporary_path.write_bytes(
        msgspec.json.format(msgspec.json.encode(log, order="sorted"), indent=1) + b"\n"
    )
    temporary_path.replace(path)
