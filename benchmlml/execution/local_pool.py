"""Runs jobs on this machine.

Shipped algorithms and scikit-learn's run in long-lived workers, which keep their caches between tasks. User
code gets a new process for every task, so that none of its state survives. On Linux that process is a fork
of a template: a worker that has imported and warmed up the code, and never runs a task.
"""

import contextlib
import queue
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from benchmlml.data.dataset import Dataset
from benchmlml.execution import worker_process
from benchmlml.execution.devices import VISIBLE_GPUS_VARIABLE, DeviceAllocator, DeviceSlot
from benchmlml.execution.jobs import AlgorithmPayload, Job, JobReply, JobRequest
from benchmlml.execution.resource_limits import Limits
from benchmlml.execution.shared_dataset import write_mappable
from benchmlml.execution.supervisor import Supervisor
from benchmlml.execution.worker_process import FORK_SERVER, WorkerProcess
from benchmlml.fingerprint.dependencies import compute_dependency_digests
from benchmlml.registry.discovery import get_registry
from benchmlml.results.records import FAILURES, JobResult

_MAX_IDLE_TEMPLATES = 8


@dataclass
class _UserCode:
    """What the pool knows about one body of user code. `lock` guards `template` and `spare`.

    `spare` is an unused fork of the template in its current state.
    """

    is_fork_safe: bool
    lock: threading.Lock = field(default_factory=threading.Lock)
    template: WorkerProcess | None = None
    spare: WorkerProcess | None = None
    prepared_state: object = None
    preloaded_modules: tuple[str, ...] = ()
    running_count: int = 0


class LocalWorkerPool:
    """The `Executor` of one machine. Workers start when they are first needed. Threads may share the pool.

    Parameters
    ----------
    limits : Limits
        The limits of each task.
    jobs : int
        The number of tasks that `run_jobs` runs at once.
    """

    def __init__(self, limits: Limits, jobs: int = 1) -> None:
        FORK_SERVER.stop_if_stale()
        FORK_SERVER.start()
        self._jobs = jobs
        self._supervisor = Supervisor(limits)
        self._devices = DeviceAllocator()
        self._lock = threading.Lock()
        self._dataset_directories: dict[str, Path] = {}
        self._idle_workers: defaultdict[DeviceSlot | None, list[WorkerProcess]] = defaultdict(list)
        self._user_code: dict[tuple[str, str], _UserCode] = {}  # The least recently used first.
        self._module_digests: dict[str, str] = {}
        self._shipped_packages = {
            plugin.module.partition(".")[0]
            for plugin in get_registry().plugins
            if plugin.distribution == "benchmlml"
        }

    def share_dataset(self, data: Dataset) -> Path:
        """Write `data`, once, to a directory from which the workers map it, and return that directory."""
        with self._lock:
            if data.checksum not in self._dataset_directories:
                directory = self._supervisor.temporary_directory / data.checksum
                write_mappable(data, directory)
                self._dataset_directories[data.checksum] = directory
            return self._dataset_directories[data.checksum]

    def run_job(self, job: Job, dataset_directory: Path) -> JobResult:
        """Run `job` on the dataset that `share_dataset` wrote to `dataset_directory`."""
        request = JobRequest(job, dataset_directory, sys.path, self._has_user_code(job.payload))
        with self._devices.acquire_slot(job.payload.device) as slot:
            run = self._run_isolated if request.has_user_code else self._run_in_shared_worker
            reply = run(request, slot)
        assert reply.result
        dependencies = compute_dependency_digests(reply.observations, job.payload.code, self._module_digests)
        return replace(reply.result, dependencies=dependencies)

    def run_jobs(self, work: Sequence[tuple[Job, Path]]) -> Generator[list[tuple[Job, JobResult]]]:
        """Run the jobs in order, and yield each result together with any others that are waiting."""
        cpu_work = deque(item for item in work if not item[0].payload.device)
        device_work = deque(item for item in work if item[0].payload.device)
        devices = {device for job, _ in device_work if (device := job.payload.device)}
        slot_count = sum(len(self._devices.list_slots(device)) for device in devices)
        outcomes: queue.SimpleQueue[tuple[Job, JobResult] | Exception] = queue.SimpleQueue()

        def drain_queues(*queues: deque[tuple[Job, Path]]) -> None:
            try:
                for pending in queues:
                    while item := _pop_next(pending):
                        outcomes.put((item[0], self.run_job(*item)))
            except Exception as error:
                outcomes.put(error)

        try:
            for index in range(min(self._jobs, len(work))):
                # One thread per accelerator serves its jobs first, so that no other thread waits for one.
                queues = (device_work, cpu_work) if index < slot_count else (cpu_work,)
                threading.Thread(target=drain_queues, args=queues, daemon=True).start()
            remaining_count = len(work)
            while remaining_count:
                batch = [outcomes.get()] + [outcomes.get() for _ in range(outcomes.qsize())]
                yield [item for item in batch if isinstance(item, tuple)]
                for error in (item for item in batch if isinstance(item, Exception)):
                    raise error
                remaining_count -= len(batch)
        finally:
            cpu_work.clear()
            device_work.clear()

    def close(self) -> None:
        """Kill the workers and remove the temporary directory."""
        self._supervisor.close()

    def _has_user_code(self, payload: AlgorithmPayload) -> bool:
        # cloudpickle names itself in a pickle that holds a class or function by value, as from a notebook.
        has_inline_code = b"cloudpickle" in payload.arguments
        return has_inline_code or bool(
            payload.code.file_name or payload.code.entry_modules - self._shipped_packages
        )

    def _run_in_shared_worker(self, request: JobRequest, slot: DeviceSlot | None) -> JobReply:
        with self._lock:
            worker = self._idle_workers[slot].pop() if self._idle_workers[slot] else None
        if not (worker and worker.is_alive):
            worker = self._supervisor.start_worker(_get_slot_variables(slot))
        reply = self._supervisor.supervise_request(worker, request)
        assert reply.result
        # After a CUDA error, every later call in the same process fails too.
        if reply.result.status == "out-of-memory" or (slot and reply.result.status in FAILURES):
            self._supervisor.terminate_worker(worker)
        else:
            with self._lock:
                self._idle_workers[slot].append(worker)
        return reply

    def _run_isolated(self, request: JobRequest, slot: DeviceSlot | None) -> JobReply:
        code = self._acquire_user_code(request.job.payload)
        try:
            preloaded_modules = code.preloaded_modules
            reply = self._run_in_new_process(
                replace(request, preloaded_modules=preloaded_modules), slot, code
            )
            with self._lock:
                code.preloaded_modules = tuple(dict.fromkeys((*code.preloaded_modules, *reply.late_imports)))
            if reply.is_distorted and not set(reply.late_imports) <= set(preloaded_modules):
                request = replace(request, preloaded_modules=code.preloaded_modules)
                reply = self._run_in_new_process(request, slot, code)
            return reply
        finally:
            with self._lock:
                code.running_count -= 1

    def _run_in_new_process(self, request: JobRequest, slot: DeviceSlot | None, code: _UserCode) -> JobReply:
        with code.lock:
            if failure := self._prepare_template(request, code):
                return failure
            template = code.template if code.is_fork_safe else None
            if not slot and code.spare and code.spare.is_alive:
                worker, code.spare = code.spare, None
            else:
                worker = self._supervisor.start_worker(_get_slot_variables(slot), template)
        try:
            return self._supervisor.supervise_request(worker, request)
        finally:
            if template and not slot:  # A GPU's memory must be free before the next task starts.
                worker.kill()
                threading.Thread(target=self._replace_worker, args=(worker, code), daemon=True).start()
            else:
                self._supervisor.terminate_worker(worker)

    def _replace_worker(self, worker: WorkerProcess, code: _UserCode) -> None:
        """Wait for the killed `worker` and fork a spare. Both take as long as a trivial task."""
        self._supervisor.terminate_worker(worker)
        with code.lock, contextlib.suppress(RuntimeError, OSError, psutil.Error):  # After `close`.
            if code.template and code.template.is_alive and not code.spare:
                code.spare = self._supervisor.start_worker({}, code.template)

    def _discard_spare(self, code: _UserCode) -> None:
        if spare := code.spare:
            code.spare = None
            self._supervisor.terminate_worker(spare)

    def _prepare_template(self, request: JobRequest, code: _UserCode) -> JobReply | None:
        """Load the code and the dataset of `request` into `code.template`. Return the reply if that fails."""
        if not code.is_fork_safe:
            return None
        if not (code.template and code.template.is_alive):
            code.template, code.prepared_state = self._supervisor.start_worker({}), None
        state = (request.job.payload.key, request.dataset_directory, request.preloaded_modules)
        if state != code.prepared_state:
            self._discard_spare(code)
            with code.template.lock:
                reply = self._supervisor.supervise_request(code.template, replace(request, prepare_only=True))
            if reply.result:
                return reply
            code.prepared_state, code.is_fork_safe = state, reply.is_fork_safe
            if not code.is_fork_safe:
                self._supervisor.terminate_worker(code.template)
        return None

    def _acquire_user_code(self, payload: AlgorithmPayload) -> _UserCode:
        """Return the state of the code of `payload`, and terminate the least recently used templates."""
        identity = (payload.code.digest, payload.code.location_digest)
        with self._lock:
            code = self._user_code.pop(identity, None) or _UserCode(worker_process.CAN_FORK)
            self._user_code[identity] = code
            code.running_count += 1
            idle_code = [
                other for other in self._user_code.values() if other.template and not other.running_count
            ]
            for other in idle_code[:-_MAX_IDLE_TEMPLATES]:
                assert other.template
                with other.lock:
                    self._discard_spare(other)
                    self._supervisor.terminate_worker(other.template)
                    other.template = None
        return code


def _get_slot_variables(slot: DeviceSlot | None) -> dict[str, str]:
    return {VISIBLE_GPUS_VARIABLE: slot.visible_gpu} if slot and slot.visible_gpu else {}


def _pop_next[Item](pending: deque[Item]) -> Item | None:
    with contextlib.suppress(IndexError):
        return pending.popleft()
    return None
