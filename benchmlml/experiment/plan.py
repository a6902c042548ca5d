"""Validates an experiment, and finds the tasks that its output directory lacks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from benchmlml.data.dataset import Dataset
from benchmlml.errors import check_choices
from benchmlml.execution.jobs import AlgorithmPayload
from benchmlml.experiment.config import Experiment
from benchmlml.experiment.plan_algorithms import plan_algorithms
from benchmlml.experiment.plan_datasets import plan_datasets
from benchmlml.modeling.file_import import unload_file
from benchmlml.registry.discovery import get_registry
from benchmlml.results.manifest import (
    AlgorithmEntry,
    DatasetEntry,
    RunManifest,
    SplitKey,
    TaskKey,
    assign_unique_names,
)
from benchmlml.results.merge import describe_superseded
from benchmlml.results.store import Store
from benchmlml.results.stored_split import StoredSplit


@dataclass(frozen=True)
class Task:
    """One algorithm on one split of one dataset."""

    algorithm: AlgorithmEntry
    dataset: DatasetEntry
    split: SplitKey


@dataclass(frozen=True)
class Plan:
    """A validated experiment and its pending tasks.

    `data` holds the datasets by checksum; `execute_plan` empties it. `notes` are what the user should
    know before the run starts.
    """

    experiment: Experiment
    output_directory: Path
    run: RunManifest
    pending: Mapping[TaskKey, Task]
    payloads: Mapping[str, AlgorithmPayload]
    data: dict[str, Dataset]
    new_splits: Mapping[str, StoredSplit]
    notes: list[str]

    @property
    def task_count(self) -> int:
        return len(self.run.algorithms) * sum(len(entry.splits) for entry in self.run.datasets)

    def describe_progress(self) -> str:
        """Return a sentence with the numbers of finished and pending tasks."""
        done_count = self.task_count - len(self.pending)
        return f"{self.task_count} tasks: {done_count} already done, {len(self.pending)} to run."


def make_plan(experiment: Experiment, output_directory: Path, *, skip_missing: bool = False) -> Plan:
    """Raise InputError for every fault that can be found before work begins. Nothing is written."""
    check_choices("metric", experiment.metrics, get_registry().metrics.list_names())
    with Store(output_directory, missing_ok=True) as store:
        earlier_runs = store.read_runs()
        algorithms = plan_algorithms(experiment, store.read_dependencies, earlier_runs)
        datasets = plan_datasets(
            experiment, earlier_runs, skip_missing=skip_missing, is_intact=store.has_intact_splits
        )
        run = RunManifest(
            experiment.protocol,
            assign_unique_names([item.entry for item in algorithms]),
            assign_unique_names([item.entry for item in datasets]),
            list(experiment.metrics),
            list(experiment.notes),
        )
        finished_keys = store.find_finished_tasks(run.task_keys)
    # The largest datasets go first, so that no worker is left alone with a long task at the end.
    largest_first = sorted(
        run.datasets,
        key=lambda entry: -entry.info.row_count * (sum(entry.info.views) + entry.info.label_count),
    )
    pending = {
        (algorithm.info.key, split.key): Task(algorithm, dataset, split)
        for dataset in largest_first
        for algorithm in run.algorithms
        for split in dataset.splits
        if (algorithm.info.key, split.key) not in finished_keys
    }
    pending_algorithm_keys = {key for key, _ in pending}
    try:
        for item in algorithms:
            if item.payload.key in pending_algorithm_keys:
                item.validate()
    finally:
        unload_file()
    return Plan(
        replace(experiment, datasets=list({id(item.config): item.config for item in datasets}.values())),
        output_directory,
        run,
        pending,
        {item.payload.key: item.payload for item in algorithms},
        {item.data.checksum: item.data for item in datasets},
        {key: split for item in datasets for key, split in item.new_splits.items()},
        list(filter(None, [describe_superseded(earlier_runs, run)])),
    )
