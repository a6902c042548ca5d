"""Reads output directories into the `ResultSet` from which reports are built."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmlml.errors import InputError
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.evaluation.protocol import Protocol
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.records import Metric
from benchmlml.results.manifest import AlgorithmEntry, DatasetEntry, RunManifest, SplitKey
from benchmlml.results.merge import merge_latest_runs, merge_runs
from benchmlml.results.records import ResultSet, TaskResult
from benchmlml.results.rescoring import compute_added_metrics, find_differing_metric, verify_stored_metrics
from benchmlml.results.store import Store, StoredResult
from benchmlml.results.stored_split import StoredSplit
from benchmlml.results.task_outputs import RECOMPUTE_ADVICE, OutputReference


@dataclass(frozen=True)
class StoredProtocol:
    """Stored results that can be shown together: one protocol, with one state of the code and the data.

    Attributes
    ----------
    number : int
        Selects these results in `load_result_set`. Numbers start at 1, and later runs do not change them.
    protocol : Protocol
    algorithms, datasets : sequence of str
        The names of the entries.
    task_count : int
        The number of stored tasks.
    last_run : str
        The start of the latest run that belongs to them, in ISO 8601 format.
    is_current : bool
        Whether they are the results that are shown by default.
    """

    number: int
    protocol: Protocol
    algorithms: Sequence[str]
    datasets: Sequence[str]
    task_count: int
    last_run: str
    is_current: bool


def list_protocols(directory: Path) -> list[StoredProtocol]:
    """Return all results in an output directory, including the superseded ones, the oldest first.

    Raises
    ------
    InputError
        If `directory` holds no readable results.
    """
    with Store(directory) as store:
        groups, stored_keys = _group_runs(store), store.read_statuses().keys()
    latest_index = max(group.run_index for group in groups)
    return [
        StoredProtocol(
            number,
            group.manifest.protocol,
            [entry.info.name for entry in group.manifest.algorithms],
            [entry.info.name for entry in group.manifest.datasets],
            len(stored_keys & group.manifest.task_keys),
            group.started,
            group.run_index == latest_index,
        )
        for number, group in enumerate(groups, start=1)
    ]


def load_result_set(
    directories: Sequence[Path],
    *,
    metrics: Sequence[str] = (),
    verify: bool = False,
    run: RunManifest | None = None,
    protocol: int | Protocol | None = None,
    in_memory: bool = False,
) -> ResultSet:
    """Read and merge the results in output directories.

    Parameters
    ----------
    directories : sequence of Path
        The output directories. They are not modified.
    metrics : sequence of str
        Exactly the metrics to present and rank. By default they are those that the runs selected or, without
        a selection, all installed metrics with ``default=True``. A metric that is not stored is computed
        from the stored scores.
    verify : bool
        Also recompute the stored metrics from the stored scores. Otherwise each record is compared with its
        checksum, and only the records of format 1, which have none, are recomputed.
    run : RunManifest, optional
        Read only the tasks of this run.
    protocol : int or Protocol, optional
        Read, instead of each directory's current results, those with this number in `list_protocols`, or the
        latest ones under this protocol.
    in_memory : bool
        Keep the arrays in memory, so that `ResultSet.read_outputs` works after the directories are deleted.

    Returns
    -------
    ResultSet

    Raises
    ------
    InputError
        If a directory holds no such results, a result has been edited or damaged, the runs cannot be merged,
        or two directories hold different results for one task.
    """
    with contextlib.ExitStack() as stack:
        unique_directories = {Path(directory).resolve(): Path(directory) for directory in directories}
        stores = [stack.enter_context(Store(directory)) for directory in unique_directories.values()]
        notes: list[str] = []
        run = run or merge_runs({store.directory: _select_run(store, protocol, notes) for store in stores})
        registered = get_registry().metrics
        if not metrics:
            notes += [
                f"The metric {name!r} is not installed." for name in run.metrics if name not in registered
            ]
        displayed_metrics = (
            [registered[name] for name in metrics]
            or [registered[name] for name in run.metrics if name in registered]
            or [*METRICS, *(metric for metric in registered if metric.default)]
        )
        stored_names = {metric.name for metric in METRICS}
        added_metrics = [metric for metric in displayed_metrics if metric.name not in stored_names]
        reader = _TaskReader(stores, run.protocol.seed, added_metrics, verify, in_memory)
        tasks = reader.read_tasks(run)
    return ResultSet(
        run.protocol,
        [entry.info for entry in run.algorithms],
        [entry.info for entry in run.datasets],
        {metric.name: metric.higher_is_better for metric in (*METRICS, *added_metrics)},
        list(dict.fromkeys(metric.name for metric in displayed_metrics)),
        tasks,
        [*run.notes, *notes, *reader.metric_errors.values()],
    )


@dataclass(frozen=True)
class _RunGroup:
    manifest: RunManifest
    run_index: int
    started: str


def _group_runs(store: Store) -> list[_RunGroup]:
    """Return each merged state of the directory that no later state contains."""
    groups: list[_RunGroup] = []
    newest_first: list[RunManifest] = []
    for run_index, run in enumerate(store.read_history()):
        newest_first = [run.manifest, *(other for other in newest_first if other is not run.manifest)]
        merged = merge_latest_runs(newest_first)
        task_keys = merged.task_keys
        contained = (
            index
            for index, group in enumerate(groups)
            if group.manifest.protocol == merged.protocol and group.manifest.task_keys <= task_keys
        )
        index = next(contained, len(groups))
        groups[index : index + 1] = [_RunGroup(merged, run_index, run.started)]
    if not groups:
        raise InputError(f"{store.directory} holds no results yet.")
    return groups


def _select_run(store: Store, protocol: int | Protocol | None, notes: list[str]) -> RunManifest:
    """Return the manifest that `protocol` selects, and append a note on the omitted tasks to `notes`."""
    if isinstance(protocol, int):
        groups = _group_runs(store)
        if not 1 <= protocol <= len(groups):
            raise InputError(
                f"protocol must be between 1 and {len(groups)} for {store.directory}, not {protocol}. "
                "`benchmlml report --list-protocols` lists them."
            )
        return groups[protocol - 1].manifest
    if not (runs := store.read_runs()):
        raise InputError(f"{store.directory} holds no results yet.")
    if not (runs := [run for run in runs if protocol in (None, run.protocol)]):
        raise InputError(f"{store.directory} holds no results under {protocol}.")
    run = merge_latest_runs(runs)
    if protocol is None and (omitted_count := len(store.read_statuses().keys() - run.task_keys)):
        notes.append(
            f"{omitted_count} earlier tasks in {store.directory.resolve().name} had other code, data or "
            "settings. They are kept: `benchmlml report --list-protocols` lists them."
        )
    return run


@dataclass
class _TaskReader:
    """Reads tasks from open stores, checks their integrity and computes the `added_metrics`."""

    stores: Sequence[Store]
    seed: int
    added_metrics: Sequence[Metric]
    verify: bool
    in_memory: bool
    metric_errors: dict[str, str] = field(default_factory=dict)
    _split_archives: dict[str, bytes] = field(default_factory=dict)

    def read_tasks(self, run: RunManifest) -> list[TaskResult]:
        results = [
            [(store, store.read_results(algorithm.info.key)) for store in self.stores]
            for algorithm in run.algorithms
        ]
        tasks: list[list[TaskResult]] = [[] for _ in run.algorithms]
        # The split is the outer loop, so that each is decoded once and only one is held in memory.
        for dataset in run.datasets:
            for split in dataset.splits:
                split_caches: dict[Store, dict[str, StoredSplit]] = {store: {} for store in self.stores}
                for index, algorithm in enumerate(run.algorithms):
                    copies = [
                        (
                            store,
                            self._read_task(
                                store, rows[split.key], algorithm, dataset, split, split_caches[store]
                            ),
                        )
                        for store, rows in results[index]
                        if split.key in rows
                    ]
                    tasks[index] += [_select_copy(copies)] if copies else []
        return [task for by_algorithm in tasks for task in by_algorithm]

    def _read_task(
        self,
        store: Store,
        row: StoredResult,
        algorithm: AlgorithmEntry,
        dataset: DatasetEntry,
        split: SplitKey,
        split_cache: dict[str, StoredSplit],
    ) -> TaskResult:
        result, names = row.result, (algorithm.info.name, dataset.info.name)
        description = f"{_describe_task(*names, split.repeat, split.fold)}, in {store.directory}"
        metrics, reference = result.details.metrics, None
        if result.status == "ok":
            seed = self.seed + split.repeat
            reference = OutputReference(
                store.directory.absolute(), algorithm.info.key, dataset.info, split, seed, description
            )
            must_recompute = self.verify or not row.matches_checksum
            if must_recompute or self.added_metrics:
                outputs = reference.read_outputs(store, split_cache)
                if must_recompute:
                    verify_stored_metrics(metrics, outputs, description)
                # An added metric's value comes only from the scores, never from the record.
                metrics = {metric.name: metrics[metric.name] for metric in METRICS if metric.name in metrics}
                metrics |= compute_added_metrics(self.added_metrics, outputs, self.metric_errors)
            if self.in_memory:
                if split.key not in self._split_archives:
                    self._split_archives[split.key] = store.read_archive("splits", (split.key,))
                archive = store.read_archive("outputs", (algorithm.info.key, split.key))
                reference = replace(reference, archives=(self._split_archives[split.key], archive))
        if row.matches_checksum is False:
            raise InputError(
                f"The stored record of {description} has been edited or damaged. {RECOMPUTE_ADVICE}"
            )
        details = vars(replace(result.details, metrics=metrics))
        return TaskResult(
            *names, split.repeat, split.fold, result.status, result.machine, reference, **details
        )


def _describe_task(algorithm: str, dataset: str, repeat: int, fold: int) -> str:
    return f"{algorithm!r} on {dataset!r}, repeat {repeat}, fold {fold}"


def _select_copy(copies: Sequence[tuple[Store, TaskResult]]) -> TaskResult:
    """Return the first successful copy of a task, which all others must agree with, or else the last copy."""
    successes = [(store, task) for store, task in copies if task.status == "ok"]
    if not successes:
        return copies[-1][1]
    (first_store, first), *others = successes
    for store, task in others:
        if name := find_differing_metric(first.metrics, task.metrics):
            description = _describe_task(task.algorithm, task.dataset, task.repeat, task.fold)
            raise InputError(
                f"Conflicting results for {description}: {name} is {first.metrics.get(name, math.nan):.10g} "
                f"in {first_store.directory} but {task.metrics.get(name, math.nan):.10g} in "
                f"{store.directory}, under the same key. The algorithm is not reproducible, or depends on "
                "something outside its key. Omit one of the directories."
            )
    return first
