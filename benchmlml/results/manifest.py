"""The manifest of a run: its protocol, and the keys of its algorithms and splits."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from benchmlml.evaluation.protocol import Protocol
from benchmlml.results.records import AlgorithmInfo, DatasetInfo

type TaskKey = tuple[str, str]
"""The key of an algorithm and the key of a split."""


@dataclass(frozen=True)
class AlgorithmEntry:
    """An algorithm in a manifest.

    Attributes
    ----------
    info : AlgorithmInfo
        What reports present.
    name_candidates : sequence of str
        The names that it may have in a report, the shortest first.
    selector : str
        What the user selected. A later entry with the same selector supersedes this one.
    estimator_id : str
        Shared by the entries that are one estimator with different parameters.
    code_digest : str
        The digest of the estimator's code. A different one supersedes all entries of this `estimator_id`.
    outdated_keys : sequence of str
        The keys of the earlier entries of this `estimator_id` that read a file or module which has changed
        since. This entry supersedes them.
    """

    info: AlgorithmInfo
    name_candidates: Sequence[str]
    selector: str
    estimator_id: str
    code_digest: str
    outdated_keys: Sequence[str] = ()


class SplitKey(NamedTuple):
    """A split's position in the protocol, and the key under which it is stored."""

    repeat: int
    fold: int
    key: str


@dataclass(frozen=True)
class DatasetEntry:
    """A dataset in a manifest.

    Attributes
    ----------
    info : DatasetInfo
        What reports present.
    name_candidates : sequence of str
        The names that it may have in a report, the shortest first.
    selector : str
        What the user selected. A later entry with the same selector supersedes this one.
    split_settings_digest : str
        The digest of everything that determines the splits, with which a later run reuses them.
    splits : sequence of SplitKey
        One item per repeat and fold.
    """

    info: DatasetInfo
    name_candidates: Sequence[str]
    selector: str
    split_settings_digest: str
    splits: Sequence[SplitKey]


@dataclass(frozen=True)
class RunManifest:
    """One request. Its tasks are every algorithm on every split of every dataset.

    Attributes
    ----------
    protocol : Protocol
    algorithms : sequence of AlgorithmEntry
    datasets : sequence of DatasetEntry
    metrics : sequence of str
        The metrics to present; empty for the default ones.
    notes : sequence of str
        Sentences that a report should print.
    """

    protocol: Protocol
    algorithms: Sequence[AlgorithmEntry]
    datasets: Sequence[DatasetEntry]
    metrics: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def task_keys(self) -> set[TaskKey]:
        """The keys of all tasks."""
        split_keys = [split.key for dataset in self.datasets for split in dataset.splits]
        return {(algorithm.info.key, key) for algorithm in self.algorithms for key in split_keys}


def assign_unique_names[Entry: (AlgorithmEntry, DatasetEntry)](entries: Sequence[Entry]) -> list[Entry]:
    """Give each entry its shortest name that no other entry has, and number the remaining duplicates."""
    names = [entry.name_candidates[0] for entry in entries]
    for index in range(1, max((len(entry.name_candidates) for entry in entries), default=0)):
        counts = Counter(names)
        names = [
            entry.name_candidates[index] if counts[name] > 1 and index < len(entry.name_candidates) else name
            for name, entry in zip(names, entries, strict=True)
        ]
    unique_names: dict[str, None] = {}
    for name in names:
        numbered = (name if number == 1 else f"{name} ({number})" for number in range(1, len(names) + 1))
        unique_names[next(candidate for candidate in numbered if candidate not in unique_names)] = None
    return [
        replace(entry, info=replace(entry.info, name=name))
        for name, entry in zip(unique_names, entries, strict=True)
    ]


def to_json_value(value: Any) -> Any:
    """Return a parameter's value as JSON types. Any other object becomes its `repr` on one line."""
    if isinstance(value, np.generic):
        value = value.item()
    if (
        value is None
        or isinstance(value, bool | int | str)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    if isinstance(value, list | tuple | range):
        return [to_json_value(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item) for key, item in value.items()}
    return " ".join(repr(value).split())
