"""The records that are sent to a worker, and the interface of whatever runs them."""

import os
import sys
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.execution.environment import get_machine_info
from benchmlml.fingerprint.dependencies import Observations
from benchmlml.fingerprint.source_code import CodeSnapshot
from benchmlml.registry.collection import Plugin
from benchmlml.results.records import JobResult, Status, TaskDetails


@dataclass(frozen=True)
class AlgorithmPayload:
    """Everything that an algorithm's tasks have in common.

    Attributes
    ----------
    key : str
        The algorithm's key.
    arguments : bytes
        The pickled keyword arguments of `evaluate_task`. A worker loads them only after verifying `code`.
    code : CodeSnapshot
        The code from which `key` was computed.
    plugin : Plugin or None
        The plugin that registered the algorithm.
    device : str or None
        The accelerator that the algorithm uses.
    """

    key: str
    arguments: bytes
    code: CodeSnapshot
    plugin: Plugin | None
    device: str | None


@dataclass(frozen=True)
class Job:
    """One task: the algorithm in `payload` on `split`, which is stored under `split_key`, with `seed`."""

    payload: AlgorithmPayload
    split_key: str
    split: Split
    seed: int


class Executor[DatasetHandle](Protocol):
    """Runs jobs. It is implemented by `LocalWorkerPool` and `DaskCluster`."""

    def share_dataset(self, data: Dataset) -> DatasetHandle:
        """Make `data` available to the workers, and return the handle by which jobs refer to it."""

    def run_jobs(self, work: Sequence[tuple[Job, DatasetHandle]]) -> Generator[list[tuple[Job, JobResult]]]:
        """Run each job on its dataset, and yield the results in batches as they arrive."""

    def close(self) -> None:
        """Stop the running jobs and release all resources."""


@dataclass(frozen=True)
class JobRequest:
    """Asks a worker to run a job, or only to import and warm up its code.

    Attributes
    ----------
    job : Job
    dataset_directory : Path
        Where the dataset's files are mapped from.
    import_path : sequence of str
        The main process's `sys.path`, to which planning may have added the working directory.
    has_user_code : bool
        Whether to record the files and modules that the code reads.
    preloaded_modules : sequence of str
        The modules that earlier tasks of the same code imported while they were timed.
    prepare_only : bool
        Stop before the task itself, so that processes can be forked from this state.
    """

    job: Job
    dataset_directory: Path
    import_path: Sequence[str]
    has_user_code: bool = False
    preloaded_modules: Sequence[str] = ()
    prepare_only: bool = False


@dataclass(frozen=True)
class JobReply:
    """A worker's answer to a `JobRequest`.

    Attributes
    ----------
    result : JobResult or None
        None if the request was only to prepare, and that succeeded.
    is_fork_safe : bool
        After preparation, whether a forked copy of the process would work.
    observations : mapping
        The files and modules that user code read.
    late_imports : sequence of str
        The modules to import before the next task of this code.
    is_distorted : bool
        Whether those imports distorted the task's time or seeding, so that it should be repeated.
    """

    result: JobResult | None = None
    is_fork_safe: bool = False
    observations: Observations = field(default_factory=dict)
    late_imports: Sequence[str] = ()
    is_distorted: bool = False


def make_failed_result(
    status: Status, job: Job, message: str, traceback: str = "", warnings: Sequence[str] = ()
) -> JobResult:
    """Return the result of a `job` that did not succeed.

    Output directories get published, so the `traceback` names each file relative to its import root.
    """
    for directory in sorted(filter(None, sys.path), key=len, reverse=True):
        traceback = traceback.replace(f'File "{directory}{os.sep}', 'File "')
    details = TaskDetails(message=message, traceback=traceback, warnings=warnings)
    return JobResult(status, get_machine_info(job.payload.device), details)
