"""Runs the tasks that an output directory lacks."""

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from benchmlml.data.split import Split
from benchmlml.execution.environment import describe_environment
from benchmlml.execution.executor import ExecutorManager
from benchmlml.execution.jobs import Executor, Job
from benchmlml.experiment.config_file import serialize_experiment
from benchmlml.experiment.plan import Plan, Task
from benchmlml.results.records import JobResult
from benchmlml.results.store import Store

_HEADER = "# Written by benchmlml. Give this file to `benchmlml run` to repeat the run.\n"


def execute_plan(plan: Plan, manager: ExecutorManager, on_saved: Callable[[Task, JobResult], None]) -> None:
    """Record the run and run its pending tasks. Only this process writes to the store."""
    manager.validate_devices(plan.payloads[key].device for key, _ in plan.pending)
    executor = manager.executor if plan.pending else None
    with Store(plan.output_directory, create=True) as store:
        run_number = _record_run(plan, store, jobs=manager.jobs, scheduler=manager.scheduler)
        if not executor:
            return
        with contextlib.closing(executor.run_jobs(_build_jobs(plan, store, executor))) as batches:
            for batch in batches:
                results = [((job.payload.key, job.split_key), result) for job, result in batch]
                store.add_results(run_number, results)
                for key, result in results:
                    on_saved(plan.pending[key], result)


def _build_jobs(plan: Plan, store: Store, executor: Executor[Any]) -> list[tuple[Job, Any]]:
    """Share the datasets, which releases their memory in this process, and pair each job with its own."""
    handles: dict[str, Any] = {}
    splits: dict[str, Split] = {}
    jobs = []
    for (algorithm_key, split_key), task in plan.pending.items():
        info = task.dataset.info
        if info.checksum not in handles:
            handles[info.checksum] = executor.share_dataset(plan.data.pop(info.checksum))
        if split_key not in splits:
            splits[split_key] = store.read_split(split_key, info.row_count).split
        seed = plan.run.protocol.seed + task.split.repeat
        jobs.append(
            (Job(plan.payloads[algorithm_key], split_key, splits[split_key], seed), handles[info.checksum])
        )
    plan.data.clear()
    return jobs


def _record_run(plan: Plan, store: Store, **metadata: Any) -> int:
    payloads = plan.payloads.values()
    libraries = {name: version for payload in payloads for name, version in payload.code.libraries.items()}
    device = next((payload.device for payload in payloads if payload.device), None)
    checksums = {entry.info.name: entry.info.checksum for entry in plan.run.datasets}
    environment = describe_environment(device, libraries, **metadata, data_checksums=checksums)
    environment_text = json.dumps(environment, indent=2) + "\n"
    experiment_text = _HEADER + serialize_experiment(plan.experiment)
    run_number = store.add_run(plan.run, plan.new_splits, experiment_text, environment_text)
    _write_copy(store, ["environment.json", "environment.resolved.json"], environment_text)
    _write_copy(store, ["experiment.toml", "experiment.resolved.toml"], experiment_text)
    return run_number


def _write_copy(store: Store, names: Sequence[str], text: str) -> None:
    """Write a stored text under the first of `names` that does not hold a user's own or edited file."""
    for path in (store.directory / name for name in names):
        if not path.exists() or (
            path.is_file() and store.has_recorded_text(path.read_text("utf-8", "replace"))
        ):
            partial_path = path.with_name(f".{path.name}.{os.getpid()}")
            try:
                partial_path.write_text(text, encoding="utf-8", errors="backslashreplace")
                partial_path.replace(path)
            finally:
                partial_path.unlink(missing_ok=True)
            return
