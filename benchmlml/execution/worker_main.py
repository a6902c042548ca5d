"""The loop of a worker process, which serves one request after another until its input ends."""

import contextlib
import faulthandler
import gc
import importlib
import os
import pickle
import socket
import sys
import tempfile
import warnings
from pathlib import Path
from typing import BinaryIO

from benchmlml.execution.job_runner import JobRunner
from benchmlml.execution.jobs import JobRequest
from benchmlml.execution.worker_process import (
    TASK_STARTED,
    ForkRequest,
    StalenessRequest,
    WaitRequest,
    WorkerSettings,
)


def serve_requests(requests: BinaryIO, replies: BinaryIO, socket_descriptor: int | None) -> None:
    """Serve the main process, in this process and in every fork of it.

    Parameters
    ----------
    requests, replies : binary file
        The pipes that carry pickled messages.
    socket_descriptor : int or None
        The Unix socket on which the descriptors of a child arrive; None where workers do not fork.
    """
    importlib.import_module("benchmlml.kit.estimator")  # With scikit-learn, which every task needs.
    # The first validation scans the installed packages for plugins, which must not count as fit time.
    importlib.import_module("sklearn.utils").check_array([[0.0]])
    with contextlib.suppress(OSError):  # If the machine runs out of memory, the kernel should kill a worker.
        Path("/proc/self/oom_score_adj").write_text("1000")
    server = _RequestServer(requests, replies, socket_descriptor)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            server.serve_request()
    os._exit(0)  # A fork must not run the exit handlers of its parent.


class _RequestServer:
    def __init__(self, requests: BinaryIO, replies: BinaryIO, socket_descriptor: int | None) -> None:
        self._requests, self._replies = requests, replies
        self._socket = None if socket_descriptor is None else socket.socket(fileno=socket_descriptor)
        self._runner: JobRunner | None = None
        self._module_times = _read_module_times()

    def serve_request(self) -> None:
        match request := pickle.load(self._requests):
            case WorkerSettings():
                self._apply_settings(request)
            case JobRequest():
                assert self._runner
                self._send_reply(self._runner.run_job(request, lambda: self._send_reply(TASK_STARTED)))
            case ForkRequest():
                self._fork_child()
            case WaitRequest():
                self._send_reply(_wait_for_child(request.pid))
            case StalenessRequest():
                self._send_reply(_read_module_times() != self._module_times)

    def _send_reply(self, message: object) -> None:
        self._replies.write(pickle.dumps(message))
        self._replies.flush()

    def _apply_settings(self, settings: WorkerSettings) -> None:
        faulthandler.enable(os.open(settings.crash_log, os.O_WRONLY | os.O_CREAT))
        if self._runner:  # A fork of a prepared worker keeps the state that the user's imports have set.
            os.environ.update(settings.environment)
            return
        os.environ.clear()
        os.environ.update(settings.environment)
        os.chdir(settings.working_directory)
        sys.path[:] = settings.import_path
        tempfile.tempdir = None
        importlib.invalidate_caches()
        self._runner = JobRunner(settings.temporary_directory)

    def _fork_child(self) -> None:
        assert self._socket
        descriptors = socket.recv_fds(self._socket, 1, 4)[1]
        sys.stderr.flush()
        gc.freeze()  # Otherwise the child's first collection copies every page that holds an object.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About native threads.
            pid = os.fork()
        with contextlib.suppress(OSError):  # Both processes set the group, so that neither order matters.
            os.setpgid(pid, pid)
        if pid == 0:
            own_descriptors = (self._requests.fileno(), self._replies.fileno(), self._socket.fileno())
            for new, own in zip(descriptors, own_descriptors, strict=False):
                os.dup2(new, own, inheritable=False)
            for output in (1, 2):
                os.dup2(descriptors[3], output)
        for descriptor in descriptors:
            os.close(descriptor)
        if pid:
            self._send_reply(pid)


def _wait_for_child(pid: int) -> int | None:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:  # User code has set a handler that reaps children.
        return None


def _read_module_times() -> dict[str, int]:
    times = {}
    for module in list(sys.modules.values()):
        if path := getattr(module, "__dict__", {}).get("__file__"):
            with contextlib.suppress(OSError):
                times[path] = os.stat(path).st_mtime_ns  # noqa: PTH116 (three times as fast)
    return times
