"""Refits a sample of a submission's tasks, with installed or explicitly named estimators only."""

import itertools
import math
import random
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmlml.execution.executor import ExecutorManager
from benchmlml.experiment.config import AlgorithmConfig, Experiment
from benchmlml.experiment.config_file import parse_algorithm_config, parse_dataset_config
from benchmlml.experiment.plan import make_plan
from benchmlml.experiment.runner import execute_plan
from benchmlml.registry.discovery import get_registry
from benchmlml.reporting.leaderboard.definition import DEFAULT_METRICS
from benchmlml.reporting.leaderboard.refit_log import map_split_keys
from benchmlml.results.manifest import AlgorithmEntry, RunManifest, to_json_value
from benchmlml.results.reader import load_result_set
from benchmlml.results.records import TaskResult


@dataclass(frozen=True)
class RefitSettings:
    """Which tasks are refitted, and how. The fields are parameters of `benchmlml.verify_submission`."""

    task_count: int
    tolerance: float
    seed: int | None = None
    algorithms: Sequence[str] = ()
    datasets: Sequence[str] = ()
    estimators: Mapping[str, Any] = field(default_factory=dict)
    timeout: float | None = None
    device: str | None = None
    jobs: int | None = None


@dataclass(frozen=True)
class RefitResult:
    """The largest absolute `difference` of a refit from `task`, and its `metric`; or an `error`."""

    task: TaskResult
    difference: float = math.nan
    metric: str = ""
    error: str = ""


def build_trusted_config(entry: AlgorithmEntry, estimators: Mapping[str, Any]) -> AlgorithmConfig | None:
    """Return the configuration that refits `entry`, or None if that would run code that it names.

    The estimator is the maintainer's choice in `estimators`, or else an installed, registered algorithm.
    The submission supplies only parameter values, which are JSON data.
    """
    info, registered = entry.info, get_registry().algorithms
    params, grid = _restore_infinities(info.params), _restore_infinities(info.grid)
    if info.name in estimators:
        config = parse_algorithm_config(estimators[info.name])
        return replace(config, params={**params, **config.params}, grid=grid, label=info.name)
    if entry.estimator_id not in registered or registered[entry.estimator_id].find_missing_requirements():
        return None
    # The registered grid keeps the value types, such as tuples, that JSON loses.
    return AlgorithmConfig(
        entry.estimator_id, params, grid if has_custom_grid(entry) else None, label=info.name
    )


def has_custom_grid(entry: AlgorithmEntry) -> bool:
    """Return whether a registered algorithm was run with another grid than its installed one."""
    registered = get_registry().algorithms
    if entry.estimator_id not in registered:
        return False
    grid = registered[entry.estimator_id].grid
    expected = {name: list(values) for name, values in grid.items() if name not in entry.info.params}
    return entry.info.grid != to_json_value(expected)


def sample_tasks(tasks: Sequence[TaskResult], count: int, seed: int | None) -> list[TaskResult]:
    """Draw at most `count` of `tasks` at random, spread evenly over their algorithms."""
    by_algorithm = defaultdict(list)
    for task in random.Random(seed).sample(tasks, len(tasks)):
        by_algorithm[task.algorithm].append(task)
    interleaved = itertools.chain.from_iterable(itertools.zip_longest(*by_algorithm.values()))
    return [task for task in interleaved if task is not None][:count]


def refit_tasks(
    manifest: RunManifest,
    tasks: Sequence[TaskResult],
    configs: Mapping[str, AlgorithmConfig],
    data_directory: Path,
    settings: RefitSettings,
) -> list[RefitResult]:
    """Run `tasks` again in worker processes, and compare their built-in metrics.

    `configs` holds each algorithm's configuration by name. Dataset paths are relative to `data_directory`.
    """
    datasets = [
        replace(parse_dataset_config(entry.selector, data_directory), label=entry.info.name)
        for entry in manifest.datasets
        if any(task.dataset == entry.info.name for task in tasks)
    ]
    experiment = Experiment(protocol=manifest.protocol).apply_overrides(
        [configs[name] for name in dict.fromkeys(task.algorithm for task in tasks)],
        datasets,
        timeout=settings.timeout,
        device=settings.device,
    )
    split_keys = map_split_keys(manifest)
    with tempfile.TemporaryDirectory() as directory:
        plan = make_plan(experiment, Path(directory))
        algorithm_keys = {entry.info.name: entry.info.key for entry in plan.run.algorithms}
        keys = {
            (algorithm_keys[task.algorithm], split_keys[task.dataset, task.repeat, task.fold])
            for task in tasks
        }
        pending = {key: task for key, task in plan.pending.items() if key in keys}
        with ExecutorManager(experiment.limits, settings.jobs, None) as executor:
            execute_plan(replace(plan, pending=pending), executor, lambda *_: None)
        refits = load_result_set([Path(directory)], run=plan.run, metrics=DEFAULT_METRICS).tasks
    refits_by_id = {_get_task_id(task): task for task in refits}
    return [_compare_tasks(task, refits_by_id.get(_get_task_id(task))) for task in tasks]


def _get_task_id(task: TaskResult) -> tuple[str, str, int, int]:
    return task.algorithm, task.dataset, task.repeat, task.fold


def _compare_tasks(task: TaskResult, refit: TaskResult | None) -> RefitResult:
    if refit is None:
        return RefitResult(task, error="the local data give another split than the stored one")
    if refit.status != "ok":
        return RefitResult(task, error=f"{refit.status}: {refit.message}")
    # Every built-in metric lies in [0, 1], so a metric that only one task has differs by at least 1.
    difference, metric = max(
        (abs(task.metrics.get(name, -1) - refit.metrics.get(name, -1)), name) for name in DEFAULT_METRICS
    )
    return RefitResult(task, difference, metric)


def _restore_infinities(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _restore_infinities(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_restore_infinities(item) for item in value]
    return float(value) if value in ("inf", "-inf") else value
