"""Runs jobs on Dask. Each Dask worker keeps its own `LocalWorkerPool`, which enforces the limits."""

import contextlib
import importlib.metadata
import logging
import threading
import uuid
import warnings
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from benchmlml.data.dataset import Dataset
from benchmlml.errors import InputError
from benchmlml.execution.jobs import Job, make_failed_result
from benchmlml.execution.local_pool import LocalWorkerPool
from benchmlml.execution.resource_limits import Limits
from benchmlml.execution.worker_process import FORK_SERVER
from benchmlml.results.records import FAILURES, JobResult

_CONNECT_TIMEOUT_SECONDS = 10
_logger = logging.getLogger("benchmlml")


class DaskCluster:
    """The `Executor` that submits to a Dask scheduler. Datasets and standalone files are sent with the jobs.

    Parameters
    ----------
    address : str
        The scheduler's address.
    limits : Limits
        The limits of each task.

    Raises
    ------
    InputError
        If Dask is not installed, or the scheduler cannot be reached.
    """

    def __init__(self, address: str, limits: Limits) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                'A scheduler needs Dask. In the benchmlml directory, run: pip install ".[cluster]"'
            ) from None
        self._dask: Any = distributed
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        self._limits = limits
        self._run_id = uuid.uuid4().hex

    def share_dataset(self, data: Dataset) -> Any:
        """Send `data` to the cluster, and return its future."""
        # Unlike scattered data, a task's result can be recomputed when a worker is lost.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return self._client.submit(
                _return_dataset, data, key=f"dataset-{self._run_id}-{uuid.uuid4().hex}"
            )

    def run_jobs(self, work: Sequence[tuple[Job, Any]]) -> Generator[list[tuple[Job, JobResult]]]:
        """Submit each job with its dataset's future, and yield the results in batches as they arrive."""
        jobs = {
            self._client.submit(_run_job, self._run_id, self._limits, job, data, pure=False): job
            for job, data in work
        }
        for batch in self._dask.as_completed(list(jobs), loop=self._client.loop).batches():
            yield [_collect_result(future, jobs.pop(future)) for future in batch]

    def check_workers(self) -> None:
        """Check that every connected worker can unpickle a job.

        Raises
        ------
        InputError
            If a worker lacks benchmlml or has another version of it.
        """
        expected = importlib.metadata.version("benchmlml")
        versions = self._client.run(importlib.metadata.version, "benchmlml", on_error="return")
        if not versions:
            _logger.warning("The scheduler has no workers yet. Waiting for one to join.")
        for address, actual in versions.items():
            if actual != expected:
                state = f"has benchmlml {actual}" if isinstance(actual, str) else "lacks benchmlml"
                raise InputError(f"The Dask worker {address} {state}, but the run uses benchmlml {expected}.")

    def close(self) -> None:
        """Cancel the remaining jobs, close the workers' pools and disconnect."""
        with contextlib.suppress(Exception):  # The scheduler and its workers may have exited.
            self._client.cancel([self._dask.Future(key, self._client) for key in list(self._client.futures)])
            self._client.run(_close_pool, self._run_id, on_error="ignore")
        self._client.close()


# The pools of this Dask worker by run. None marks a run that has ended, so that a late job starts nothing.
_pools: dict[str, LocalWorkerPool | None] = {}
_pools_lock = threading.Lock()


def _collect_result(future: Any, job: Job) -> tuple[Job, JobResult]:
    try:
        return job, future.result()
    except Exception as error:
        message = f"Dask could not run the task: {type(error).__name__}: {error}"
        return job, make_failed_result("error", job, message)
    finally:
        future.release()


def _return_dataset(data: Dataset) -> Dataset:
    return data


def _run_job(run_id: str, limits: Limits, job: Job, data: Dataset) -> JobResult:
    from distributed import get_worker

    with _pools_lock:
        if run_id not in _pools:
            _pools[run_id] = LocalWorkerPool(limits)
        pool = _pools[run_id]
    if pool is None:
        return make_failed_result("error", job, "The run has ended.")
    result = pool.run_job(job, pool.share_dataset(data))
    if result.status not in FAILURES:
        return result
    worker = get_worker()
    name = worker.address if worker.name == worker.address else f"{worker.name} at {worker.address}"
    details = replace(result.details, message=f"{result.details.message} (Dask worker {name})")
    return replace(result, details=details)


def _close_pool(run_id: str) -> None:
    with _pools_lock:
        pool, _pools[run_id] = _pools.get(run_id), None
        if pool:
            pool.close()
        if not any(_pools.values()):
            FORK_SERVER.stop()
