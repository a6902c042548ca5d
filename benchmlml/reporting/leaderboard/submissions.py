"""Matches an output directory against a track.

Nothing that the directory names is imported or loaded. A dataset is recognised by its content hash and its
split keys, and takes its name and its text from the board.
"""

import functools
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from benchmlml.errors import InputError
from benchmlml.evaluation.protocol import Protocol
from benchmlml.experiment.config import RATE_OPTIONS, Experiment
from benchmlml.experiment.config_file import parse_dataset_config
from benchmlml.experiment.plan_datasets import plan_datasets
from benchmlml.fingerprint.values import compute_digest
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.selection import format_selection, parse_selection
from benchmlml.reporting.leaderboard.definition import PinnedDataset, Track
from benchmlml.reporting.text_utils import join_names
from benchmlml.results.manifest import DatasetEntry, RunManifest
from benchmlml.results.merge import merge_latest_runs
from benchmlml.results.records import DatasetInfo
from benchmlml.results.store import Store


class SubmissionMismatchError(InputError):
    """An output directory was not run as a track requires."""


def read_manifests(directory: Path) -> list[RunManifest]:
    """Return the current results of each protocol in `directory`, the latest protocol first.

    Raises
    ------
    InputError
        If `directory` holds no readable results.
    """
    with Store(directory) as store:
        runs = store.read_runs()
    if not runs:
        raise InputError(f"{directory} holds no results yet.")
    protocols = dict.fromkeys(run.protocol for run in runs)
    return [merge_latest_runs([run for run in runs if run.protocol == protocol]) for protocol in protocols]


def compute_splits_digest(dataset: DatasetEntry) -> str:
    """Return the digest of a dataset's split keys, which cover the data, indices, test labels and masks."""
    return compute_digest([list(split) for split in dataset.splits])


def list_protocol_differences(actual: Protocol, expected: Protocol) -> list[str]:
    """Return a phrase for each option in which `actual` differs from `expected`."""
    return [
        f"{name} is {value}, expected {getattr(expected, name)}"
        for name, value in asdict(actual).items()
        if value != getattr(expected, name)
    ]


def replace_dataset_text(info: DatasetInfo, source: str) -> DatasetInfo:
    """Return `info` without the submission's text, and with the installed citation of `source`, if any."""
    datasets, name = get_registry().datasets, parse_selection(source)[0]
    return replace(
        info, citation=datasets[name].citation if name in datasets else "", notes=(), label_names=()
    )


class TrackMatcher:
    """Selects, in output directories, the results that belong to `track`."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self._get_splits_digest = functools.cache(self._draw_splits_digest)

    def select_results(self, directory: Path) -> tuple[RunManifest, list[str]]:
        """Check the protocol, the data and the splits in `directory`.

        Returns
        -------
        manifest : RunManifest
            The algorithms, without the points of a sweep, on the track's datasets.
        ignored_datasets : list of str
            The names of the directory's other datasets.

        Raises
        ------
        SubmissionMismatchError
            If the directory has no results under the track's protocol or on its datasets, or has other data
            or other splits under the name of one of them.
        """
        track, manifests = self.track, read_manifests(directory)
        mismatch = f"{directory} does not match the track {track.name!r}"
        run = min(manifests, key=lambda item: len(list_protocol_differences(item.protocol, track.protocol)))
        if differences := list_protocol_differences(run.protocol, track.protocol):
            raise SubmissionMismatchError(f"{mismatch}: {'; '.join(differences)}.")
        matches = {name: self._find_dataset(pin, run.datasets) for name, pin in track.datasets.items()}
        for entry in run.datasets:
            if (
                (name := entry.info.name) in matches
                and matches[name] is None
                and entry not in matches.values()
            ):
                actual, expected = entry.info.checksum, track.datasets[name].checksum
                differences.append(
                    f"the data of {name!r} have checksum {actual[:12]}, expected {expected[:12]}"
                    if actual != expected
                    else f"the splits or masks of {name!r} are not the pinned ones"
                )
        if not (differences or any(matches.values())):
            differences.append(f"none of its datasets is {join_names(track.datasets)} with the pinned splits")
        if differences:
            raise SubmissionMismatchError(f"{mismatch}: {'; '.join(differences)}.")
        if not (algorithms := [entry for entry in run.algorithms if not entry.info.swept_algorithm]):
            raise SubmissionMismatchError(
                f"{mismatch}: it holds only the points of a sweep, which are never ranked."
            )
        datasets = [self._rename_dataset(entry, name) for name, entry in matches.items() if entry]
        ignored_datasets = [entry.info.name for entry in run.datasets if entry not in matches.values()]
        return RunManifest(track.protocol, algorithms, datasets), ignored_datasets

    def _find_dataset(self, pin: PinnedDataset, entries: Sequence[DatasetEntry]) -> DatasetEntry | None:
        for entry in entries:
            if entry.info.checksum == pin.checksum and (
                compute_splits_digest(entry) == (pin.splits or self._get_splits_digest(pin))
            ):
                return entry
        return None

    def _draw_splits_digest(self, pin: PinnedDataset) -> str:
        config = parse_dataset_config(pin.source, self.track.directory)
        experiment = Experiment(datasets=[config], protocol=self.track.protocol)
        (dataset,) = plan_datasets(experiment, [], skip_missing=False)
        if (checksum := dataset.entry.info.checksum) != pin.checksum:
            raise InputError(
                f"The local data of {pin.source!r} have checksum {checksum[:12]}, but the board pins "
                f"{pin.checksum[:12]}."
            )
        return compute_splits_digest(dataset.entry)

    def _rename_dataset(self, entry: DatasetEntry, name: str) -> DatasetEntry:
        pins = self.track.datasets
        variants = [key for key, pin in pins.items() if pin.checksum == pins[name].checksum]
        base_name, options = parse_selection(pins[variants[0]].source)
        options = {key: value for key, value in options.items() if key not in RATE_OPTIONS}
        info = replace(
            replace_dataset_text(entry.info, pins[name].source),
            name=name,
            split_count=len(entry.splits),
            variant_of=format_selection(base_name, options) if len(variants) > 1 else "",
        )
        return replace(entry, info=info, name_candidates=[name], selector=pins[name].source)
