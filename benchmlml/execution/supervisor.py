"""Starts workers, and enforces the limits on them from outside."""

import contextlib
import itertools
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path

import psutil

from benchmlml.execution import reaper
from benchmlml.execution.jobs import Job, JobReply, JobRequest, make_failed_result
from benchmlml.execution.resource_limits import Limits, format_size, get_available_memory
from benchmlml.execution.worker_process import (
    DETACHED,
    FORK_SERVER,
    TASK_STARTED,
    WorkerProcess,
    WorkerSettings,
    get_worker_environment,
)
from benchmlml.kit.memory import LIMIT_VARIABLE, get_private_memory
from benchmlml.results.records import JobResult

_POLL_SECONDS = 0.04
_POLLS_PER_REFRESH = 12  # Listing child processes is slow.
_STARTUP_TIMEOUT_SECONDS = 120
_MAX_RESERVE_BYTES = 2**29


class Supervisor:
    """Owns the workers of one pool and their temporary directory. Threads may share it.

    Parameters
    ----------
    limits : Limits
        The limits of each task.

    Attributes
    ----------
    temporary_directory : Path
        Removed by `close`, or by the reaper if this process is killed.
    """

    def __init__(self, limits: Limits) -> None:
        available_bytes = get_available_memory()
        self._reserve_bytes = min(available_bytes // 10, _MAX_RESERVE_BYTES)
        self._timeout = limits.timeout
        self._memory_limit = limits.memory or available_bytes - self._reserve_bytes
        self.temporary_directory = Path(tempfile.mkdtemp(prefix="benchmlml-"))
        self._reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", reaper.__file__, self.temporary_directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            **DETACHED,
        )
        self._lock = threading.Lock()
        self._crash_logs: dict[WorkerProcess, Path] = {}
        self._used_bytes: dict[WorkerProcess, int] = {}
        self._worker_numbers = itertools.count()
        self._is_closed = False

    def start_worker(
        self, variables: Mapping[str, str], template: WorkerProcess | None = None
    ) -> WorkerProcess:
        """Return a new worker.

        Parameters
        ----------
        variables : mapping
            Additional environment variables.
        template : WorkerProcess, optional
            The worker to fork. Without it, or if it has died, the new worker has imported no algorithm.

        Raises
        ------
        RuntimeError
            If the supervisor has been closed.
        """
        self._check_open()
        if not (worker := template and template.fork()):
            worker = FORK_SERVER.create_worker()
            variables = {**get_worker_environment(), LIMIT_VARIABLE: str(self._memory_limit), **variables}
        crash_log = self.temporary_directory / f"crash-{next(self._worker_numbers)}"
        with self._lock:
            self._crash_logs[worker] = crash_log
            self._notify_reaper(f"+{worker.pid}\n")
        if self._is_closed:
            self.terminate_worker(worker)
            self._check_open()
        worker.send_message(
            WorkerSettings(variables, Path.cwd(), sys.path, self.temporary_directory, crash_log)
        )
        return worker

    def terminate_worker(self, worker: WorkerProcess) -> None:
        """Kill `worker` and the processes that it started, and wait for it."""
        worker.kill()
        with self._lock:
            crash_log = self._crash_logs.pop(worker, None)
            self._notify_reaper(f"-{worker.pid}\n")
        worker.close()
        if crash_log:
            crash_log.unlink(missing_ok=True)

    def supervise_request(self, worker: WorkerProcess, request: JobRequest) -> JobReply:
        """Send `request` and return the reply. A worker that exceeds a limit or crashes is terminated."""
        worker.send_message(request)
        try:
            outcome = self._wait_for_reply(worker, request)
        finally:
            self._used_bytes.pop(worker, None)
        if isinstance(outcome, JobReply):
            return outcome
        result = outcome or self._describe_crash(worker, request.job)
        self.terminate_worker(worker)
        return JobReply(result)

    def close(self) -> None:
        """Kill all workers and remove the temporary directory."""
        with self._lock:
            self._is_closed = True
            workers = list(self._crash_logs)
        for worker in workers:  # All are killed first, since waiting for a fork needs its busy template.
            worker.kill()
        for worker in workers:
            self.terminate_worker(worker)
        self._reaper.communicate()

    def _wait_for_reply(self, worker: WorkerProcess, request: JobRequest) -> JobReply | JobResult | None:
        """Return the reply, the result of exceeding a limit, or None if the worker has died."""
        start_time, startup_timeout = time.monotonic(), _STARTUP_TIMEOUT_SECONDS
        for poll_number in itertools.count(1):
            with contextlib.suppress(queue.Empty):
                if (message := worker.replies.get(timeout=_POLL_SECONDS)) != TASK_STARTED:
                    return message
                start_time, startup_timeout = time.monotonic(), 0
                continue
            if not worker.is_alive and worker.replies.empty():  # A descendant may keep the pipe open.
                break
            if self._timeout and time.monotonic() - start_time > self._timeout + startup_timeout:
                return make_failed_result(
                    "timeout", request.job, f"Killed at the limit of {self._timeout:g} s."
                )
            # A template's children are other tasks, which are measured on their own.
            refresh_children = poll_number % _POLLS_PER_REFRESH == 0 and not request.prepare_only
            processes = worker.list_processes(refresh_children=refresh_children)
            used_bytes = self._used_bytes[worker] = _measure_memory(processes, request.dataset_directory)
            if used_bytes > self._memory_limit:
                reason = f"the limit is {format_size(self._memory_limit)}"
            elif self._should_kill_for_memory(used_bytes):
                reason = "the machine was nearly out of memory; use fewer jobs"
            else:
                continue
            message = f"Killed while using {format_size(used_bytes)}: {reason}."
            return make_failed_result("out-of-memory", request.job, message)
        return None

    def _should_kill_for_memory(self, used_bytes: int) -> bool:
        """Return True if available memory is below the reserve and `used_bytes` is the most of any task."""
        return (
            used_bytes >= max(self._reserve_bytes / 2, *self._used_bytes.copy().values())
            and get_available_memory() < self._reserve_bytes
        )

    def _describe_crash(self, worker: WorkerProcess, job: Job) -> JobResult:
        match exit_code := worker.close():
            case None:
                cause = "ended unexpectedly"
            case int() if exit_code >= 0:
                cause = f"exited with code {exit_code}"
            case _:
                cause = f"died of signal {-exit_code} ({signal.strsignal(-exit_code)})"
        traceback = ""
        with contextlib.suppress(OSError, KeyError):
            traceback = self._crash_logs[worker].read_text(errors="replace")
        return make_failed_result("error", job, f"The worker process {cause}.", traceback)

    def _check_open(self) -> None:
        if self._is_closed:
            raise RuntimeError("The run has been stopped.")

    def _notify_reaper(self, line: str) -> None:
        assert self._reaper.stdin
        with contextlib.suppress(OSError, ValueError):
            self._reaper.stdin.write(line.encode())


def _measure_memory(processes: list[psutil.Process], dataset_directory: Path) -> int:
    """Return the resident bytes of a worker and its descendants, without the mapped dataset."""
    used_bytes = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            used_bytes += get_private_memory(process)
    if not psutil.LINUX:  # Only Linux reports which part of the resident set is mapped from files.
        used_bytes -= sum(path.stat().st_size for path in dataset_directory.glob("*.buffer"))
    return max(used_bytes, 0)
