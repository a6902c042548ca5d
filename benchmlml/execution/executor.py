"""Chooses the executor of a run: workers on this machine, or a Dask cluster."""

import contextlib
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

from benchmlml.errors import InputError
from benchmlml.execution.jobs import Executor
from benchmlml.execution.local_pool import LocalWorkerPool
from benchmlml.execution.resource_limits import Limits, count_available_cores
from benchmlml.execution.worker_process import FORK_SERVER
from benchmlml.kit.devices import resolve_device


class ExecutorManager(contextlib.ExitStack):
    """A context manager that creates `executor` on first use, and closes it on exit.

    Parameters
    ----------
    limits : Limits
        The limits of each task.
    jobs : int or None
        The number of tasks to run at once on this machine; None for one per available core.
    scheduler : str or None
        The address of a Dask scheduler; None to run on this machine.

    Raises
    ------
    InputError
        If `jobs` is not a positive integer.
    """

    def __init__(self, limits: Limits, jobs: int | None, scheduler: str | None) -> None:
        super().__init__()
        if jobs is not None and (isinstance(jobs, bool) or not isinstance(jobs, Integral) or jobs < 1):
            raise InputError(f"jobs must be an integer of at least 1, not {jobs!r}.")
        self._limits = limits
        self.jobs, self.scheduler = int(jobs or count_available_cores()), scheduler

    def start_early(self) -> None:
        """Start the fork server, so that it imports its libraries while the run is planned."""
        if self.scheduler is None:
            FORK_SERVER.start()

    def validate_devices(self, devices: Iterable[str | None]) -> None:
        """Check that this machine has the `devices` of the pending tasks. Dask workers check their own.

        Raises
        ------
        InputError
            If a device is not available.
        """
        for device in dict.fromkeys(devices) if self.scheduler is None else ():
            resolve_device(device)

    @cached_property
    def executor(self) -> Executor[Any]:
        """The `LocalWorkerPool`, or the connected `DaskCluster`."""
        if self.scheduler is None:
            return self.enter_context(contextlib.closing(LocalWorkerPool(self._limits, self.jobs)))
        from benchmlml.execution.dask_cluster import DaskCluster

        cluster = self.enter_context(contextlib.closing(DaskCluster(self.scheduler, self._limits)))
        cluster.check_workers()
        return cluster
