"""Prepares and runs jobs within a worker process."""

import contextlib
import functools
import os
import pickle
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmlml.data.dataset import Dataset
from benchmlml.errors import UnsupportedDataError
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.evaluation.metrics import find_rankable_rows
from benchmlml.evaluation.scoring import apply_metrics, drop_missing_metrics
from benchmlml.evaluation.task import TaskOutput, evaluate_task, warm_up
from benchmlml.execution.code_verification import CodeMismatchError, CodeVerifier
from benchmlml.execution.environment import get_machine_info
from benchmlml.execution.harness_warm_up import warm_up_harness
from benchmlml.execution.jobs import Job, JobReply, JobRequest, make_failed_result
from benchmlml.execution.late_imports import ImportLog, find_deferred_imports, import_modules, log_imports
from benchmlml.execution.shared_dataset import open_mapped
from benchmlml.execution.worker_process import THREAD_COUNT
from benchmlml.fingerprint.dependencies import DependencyRecorder
from benchmlml.kit.devices import get_device_name, resolve_device, synchronize_device
from benchmlml.results.array_archive import pack_outputs
from benchmlml.results.manifest import to_json_value
from benchmlml.results.records import JobResult, Status, TaskDetails

_MAX_WARNINGS = 20
_GPU_DRIVER_FILES = ("/dev/nvidia-uvm", "/dev/kfd", "/dev/dxg")  # CUDA, ROCm, and CUDA under WSL.
_FORK_UNSAFE_MODULES = ("jax", "tensorflow")


class JobRunner:
    """The state that a worker keeps between jobs, and that its forks inherit.

    Parameters
    ----------
    temporary_directory : Path
        The pool's temporary directory.
    """

    def __init__(self, temporary_directory: Path) -> None:
        self._temporary_directory = temporary_directory
        self._working_directory = Path.cwd()
        self._verifier = CodeVerifier(temporary_directory)
        self._recorder: DependencyRecorder | None = None
        self._open_dataset = functools.lru_cache(maxsize=1)(open_mapped)
        self._source_paths: dict[str, Path] = {}
        self._imported_keys: set[str] = set()
        self._warmed_up_keys: set[str] = set()
        get_machine_info(None)  # Cached for the forks.

    def run_job(self, request: JobRequest, report_start: Callable[[], None]) -> JobReply:
        """Serve `request`. Whatever the algorithm raises becomes the job's result.

        Parameters
        ----------
        request : JobRequest
        report_start : callable
            Called after the imports and the warm-up, when the timeout starts to count.
        """
        job, imports = request.job, ImportLog()
        caught: list[warnings.WarningMessage] = []
        try:
            arguments = self._prepare_arguments(request)
            with self._pause_recording():
                data = self._open_dataset(request.dataset_directory)
            if request.prepare_only:
                return JobReply(is_fork_safe=_is_fork_safe())
            report_start()
            with contextlib.ExitStack() as stack:
                caught = stack.enter_context(warnings.catch_warnings(record=True))
                if self._recorder:
                    self._recorder.start_task()
                    imports = stack.enter_context(log_imports())
                output = evaluate_task(data=data, split=job.split, seed=job.seed, **arguments)
            if self._recorder:
                self._recorder.add_parameters(output.params.values())
            with self._pause_recording():
                result = _build_result(job, data, output, _describe_warnings(caught))
        except UnsupportedDataError as error:
            result = make_failed_result("unsupported", job, str(error))
        except CodeMismatchError as error:
            result = make_failed_result("error", job, str(error))
        except BaseException as error:  # An algorithm may call sys.exit.
            status: Status = "out-of-memory" if _is_out_of_memory(error) else "error"
            with self._pause_recording():
                message, details = f"{type(error).__name__}: {error}", traceback.format_exc()
            result = make_failed_result(status, job, message, details, _describe_warnings(caught))
        is_distorted = result.status == "ok" and imports.is_distorted
        return JobReply(
            result,
            observations=self._recorder.collect_observations() if self._recorder else {},
            late_imports=[*imports.harness_modules, *(imports.user_modules if is_distorted else ())],
            is_distorted=is_distorted,
        )

    def _prepare_arguments(self, request: JobRequest) -> dict[str, Any]:
        """Verify, import and warm up the code, and return the arguments of `evaluate_task`."""
        payload = request.job.payload
        os.chdir(self._working_directory)
        sys.path += [entry for entry in request.import_path if entry not in sys.path]
        if is_new := payload.key not in self._imported_keys:
            with self._pause_recording():
                self._verifier.verify_code(payload)
        if request.has_user_code and not self._recorder:
            warm_up_harness()
            self._recorder = DependencyRecorder(payload.code, self._temporary_directory)
        arguments: dict[str, Any] = pickle.loads(payload.arguments)
        spec = arguments["spec"]
        if spec.file:
            if is_new:
                with self._pause_recording():
                    self._source_paths[payload.key] = self._verifier.resolve_source_path(
                        payload.code, spec.file
                    )
            target = f"{self._source_paths[payload.key]}:{spec.target.rpartition(':')[2]}"
            spec = arguments["spec"] = replace(spec, target=target)
        if is_new:
            model = spec.build()
            import_modules(find_deferred_imports(model) if request.has_user_code else ())
            self._imported_keys.add(payload.key)
        import_modules(request.preloaded_modules)
        # A CUDA context does not survive a fork, so only the process that runs the task may use the device.
        if payload.key not in self._warmed_up_keys and not (request.prepare_only and payload.device):
            _warm_up_device(payload.device)
            warm_up(spec.build())
            self._warmed_up_keys.add(payload.key)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(THREAD_COUNT)
            with self._pause_recording():  # The first optimizer imports this, which takes seconds.
                import_modules(["torch._dynamo"] if request.has_user_code else ())
        return arguments

    def _pause_recording(self) -> contextlib.AbstractContextManager[None]:
        return self._recorder.pause() if self._recorder else contextlib.nullcontext()


def _build_result(job: Job, data: Dataset, output: TaskOutput, warning_messages: list[str]) -> JobResult:
    labels = data.Y[job.split.test_indices]
    mask = None if job.split.label_mask is None else job.split.label_mask[job.split.test_indices]
    details = TaskDetails(
        fit_seconds=output.fit_seconds,
        predict_seconds=output.predict_seconds,
        tune_seconds=output.tune_seconds,
        peak_memory_mb=output.peak_memory_mb,
        peak_device_memory_mb=output.peak_device_memory_mb,
        params=to_json_value(output.params),
        metrics=drop_missing_metrics(apply_metrics(METRICS, labels, output.scores, output.predictions, mask)),
        excluded_row_count=int((~find_rankable_rows(labels, mask)).sum()),
        warnings=warning_messages,
        notes=output.notes,
        ignored_masks=output.ignored_masks,
        history=output.history,
        candidate_count=output.candidate_count,
    )
    machine = replace(get_machine_info(output.device), gpu=get_device_name(output.device) or "")
    return JobResult("ok", machine, details, pack_outputs(output.scores, output.predictions))


def _warm_up_device(device: str | None) -> None:
    """Create the accelerator's context and load its BLAS, which takes about a second in a new process."""
    if (device := resolve_device(device)) != "cpu":
        import torch

        matrix = torch.ones(8, 8, device=device)
        torch.addmm(matrix, matrix, matrix)
        synchronize_device(device)


def _is_fork_safe() -> bool:
    """Return False if user code has started a thread or a GPU driver, which a fork would not inherit."""
    if threading.active_count() > 1 or any(name in sys.modules for name in _FORK_UNSAFE_MODULES):
        return False
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            if str(descriptor.readlink()).startswith(_GPU_DRIVER_FILES):
                return False
    return True


def _is_out_of_memory(error: BaseException) -> bool:
    """torch reports a failed allocation as a RuntimeError."""
    description = f"{type(error).__name__} {error}"
    return (
        isinstance(error, MemoryError)
        or "OutOfMemoryError" in description
        or "DefaultCPUAllocator" in description
    )


def _describe_warnings(caught: list[warnings.WarningMessage]) -> list[str]:
    messages = dict.fromkeys(f"{item.category.__name__}: {item.message}" for item in caught)
    return list(messages)[:_MAX_WARNINGS]
