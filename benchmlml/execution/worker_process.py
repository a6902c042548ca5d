"""The main process's handle on a worker, which is either a new interpreter or a fork of another worker.

`multiprocessing` is unsuitable: it imports the user's script again or forks a process whose libraries have
threads, and a Dask worker may not use it at all. This module imports no numerical library, so that the fork
server can be started before those are loaded.
"""

import atexit
import contextlib
import os
import pickle
import queue
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import psutil

from benchmlml.execution.reaper import kill_group

THREAD_COUNT = 1
"""Every task has one thread, so that neither results nor runtimes depend on the number of jobs."""
CAN_FORK = sys.platform == "linux"
"""Windows has no fork, and the system libraries of macOS do not survive one."""
DETACHED: Mapping[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""The arguments of `subprocess.Popen` that keep the terminal's Ctrl-C from reaching a process."""
TASK_STARTED = "task started"
"""The message that a worker sends when a task's timeout starts to count."""

_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT"),
)
# The prefixes of the environment variables that the fork server reads while it starts.
_STARTUP_VARIABLES = (
    "PYTHON",
    "LD_",
    "LC_",
    "LANG",
    "OMP_",
    "OPENBLAS_",
    "MKL_",
    "NPY_",
    "SCIPY_",
    "SKLEARN_",
)
_EXIT_TIMEOUT_SECONDS = 10
# The pipes are duplicated first: what an algorithm prints goes to standard error, and it reads nothing.
_BOOTSTRAP = """\
import os, pickle, sys
requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout = sys.stderr
try:
    sys.path[:], socket_descriptor = pickle.load(requests)
except EOFError:
    sys.exit()
from benchmlml.execution.worker_main import serve_requests
serve_requests(requests, replies, socket_descriptor)
"""


@dataclass(frozen=True)
class WorkerSettings:
    """The state that a worker adopts before its first job. There is no reply."""

    environment: Mapping[str, str]
    working_directory: Path
    import_path: Sequence[str]
    temporary_directory: Path
    crash_log: Path


@dataclass(frozen=True)
class ForkRequest:
    """Asks a worker to fork, with the child's descriptors waiting on its socket. The reply is the pid."""


@dataclass(frozen=True)
class WaitRequest:
    """Asks a worker to wait for its child `pid`. The reply is the exit code."""

    pid: int


@dataclass(frozen=True)
class StalenessRequest:
    """Asks a worker whether the file of any module that it has imported has changed."""


def get_worker_environment() -> dict[str, str]:
    """Return this process's environment variables, with every numerical library limited to one thread."""
    return os.environ | dict.fromkeys(_THREAD_VARIABLES, str(THREAD_COUNT))


class WorkerProcess:
    """One worker, which leads its own process group. Create it with `spawn` or `fork`.

    Attributes
    ----------
    pid : int
    lock : threading.RLock
        Held from a request until its reply, if several threads use the worker.
    replies : queue.SimpleQueue
        The worker's messages, followed by None when it has closed its pipe.
    """

    def __init__(
        self,
        pid: int,
        parent: subprocess.Popen[bytes] | WorkerProcess,
        pipes: tuple[IO[bytes], IO[bytes]],
        descriptor_socket: socket.socket | None,
    ) -> None:
        self.pid = pid
        self.lock = threading.RLock()
        self.replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._parent, self._requests, self._socket = parent, pipes[0], descriptor_socket
        self._process_tree = [psutil.Process(pid)]
        self._exit_lock = threading.Lock()
        self._has_exited = False
        self._exit_code: int | None = None
        threading.Thread(target=self._receive_replies, args=(pipes[1],), daemon=True).start()

    @classmethod
    def spawn(cls) -> Self:
        """Start a new interpreter."""
        own_socket, child_socket = socket.socketpair() if CAN_FORK else (None, None)
        with child_socket or contextlib.nullcontext():
            descriptor = child_socket.fileno() if child_socket else None
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=get_worker_environment(),
                pass_fds=() if descriptor is None else (descriptor,),
                **DETACHED,
            )
        assert process.stdin and process.stdout
        worker = cls(process.pid, process, (process.stdin, process.stdout), own_socket)
        worker.send_message((sys.path, descriptor))
        return worker

    def fork(self) -> WorkerProcess | None:
        """Return a copy of this worker that writes to our standard error; None if this worker is dead."""
        assert self._socket
        (request_reader, request_writer), (reply_reader, reply_writer) = os.pipe(), os.pipe()
        own_socket, child_socket = socket.socketpair()
        with contextlib.ExitStack() as cleanup:
            pipes = (
                cleanup.enter_context(os.fdopen(request_writer, "wb")),
                cleanup.enter_context(os.fdopen(reply_reader, "rb")),
            )
            cleanup.enter_context(own_socket)
            with self.lock, child_socket:
                with contextlib.suppress(OSError):  # The request below then gets no reply.
                    socket.send_fds(
                        self._socket, [b"."], [request_reader, reply_writer, child_socket.fileno(), 2]
                    )
                os.close(request_reader)
                os.close(reply_writer)
                if (pid := self.send_request(ForkRequest())) is None:
                    return None
            cleanup.pop_all()
        return WorkerProcess(pid, self, pipes, own_socket)

    @property
    def is_alive(self) -> bool:
        """Whether the process is still running."""
        try:
            return not self._has_exited and self._process_tree[0].status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def send_message(self, message: object) -> None:
        """Send `message` without waiting. If the worker is dead, whoever waits for its reply notices."""
        with contextlib.suppress(OSError, ValueError):
            self._requests.write(pickle.dumps(message))
            self._requests.flush()

    def send_request(self, request: object) -> Any:
        """Send `request` and return the reply, or None if the worker is dead."""
        with self.lock:
            self.send_message(request)
            try:
                while self.is_alive:
                    with contextlib.suppress(queue.Empty):
                        return self.replies.get(timeout=0.1)
            except BaseException:  # After Ctrl-C, the next request would receive this one's reply.
                kill_group(self.pid)
                raise
        return None

    def list_processes(self, *, refresh_children: bool) -> list[psutil.Process]:
        """Return the worker and its descendants. These are looked up again only if `refresh_children`."""
        if refresh_children:
            with contextlib.suppress(psutil.Error):
                self._process_tree[1:] = self._process_tree[0].children(recursive=True)
        return self._process_tree

    def kill(self) -> None:
        """Kill the worker and the processes that it started, without waiting."""
        if not self._has_exited:  # Afterwards the pid may belong to another process.
            kill_group(self.pid)
            for process in self._process_tree[1:]:
                with contextlib.suppress(psutil.Error):
                    process.kill()

    def close(self) -> int | None:
        """Kill the worker, wait for it, and return its exit code; None if its parent died before it."""
        with self._exit_lock:
            if self._has_exited:
                return self._exit_code
            self.kill()
            if isinstance(self._parent, WorkerProcess):
                self._exit_code = self._parent.send_request(WaitRequest(self.pid))
            else:
                self._exit_code = self._parent.wait()
            deadline = time.monotonic() + _EXIT_TIMEOUT_SECONDS
            while self._exit_code is None and self.is_alive and time.monotonic() < deadline:
                time.sleep(0.01)
            self._has_exited = True
            with contextlib.suppress(OSError):
                self._requests.close()
            if self._socket:
                self._socket.close()
            return self._exit_code

    def _receive_replies(self, pipe: IO[bytes]) -> None:
        with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.replies.put(pickle.load(pipe))
        self.replies.put(None)


class ForkServer:
    """A worker that has imported numpy, scipy and scikit-learn, and only ever forks.

    One serves all runs of the main process, so that only the first pays for those imports.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._worker: WorkerProcess | None = None
        self._variables: dict[str, str] = {}
        self._has_forked = False

    def start(self) -> None:
        """Start the server in the background, unless one with the current environment is running."""
        variables = {
            name: value
            for name, value in get_worker_environment().items()
            if name.startswith(_STARTUP_VARIABLES)
        }
        with self._lock:
            if CAN_FORK and not (self._worker and self._worker.is_alive and variables == self._variables):
                self.stop()
                self._worker, self._variables = WorkerProcess.spawn(), variables

    def stop_if_stale(self) -> None:
        """Stop a server that an earlier run has used, if a module that it imported has changed since."""
        with self._lock:
            if self._worker and self._has_forked and self._worker.send_request(StalenessRequest()):
                self.stop()

    def create_worker(self) -> WorkerProcess:
        """Return a new worker: a fork of the server where that is possible, otherwise a new interpreter."""
        with self._lock:
            self.start()
            self._has_forked = True
            # If the server fails to start, a worker that fails in the same way reports the cause.
            return (self._worker and self._worker.fork()) or WorkerProcess.spawn()

    def stop(self) -> None:
        """Stop the server. The workers that it has forked continue."""
        if worker := self._worker:
            self._worker, self._has_forked = None, False
            worker.close()

    def detach_from_server(self) -> None:
        """Forget the server without stopping it. A fork of the main process must start its own."""
        self._lock, self._worker, self._has_forked = threading.RLock(), None, False


FORK_SERVER = ForkServer()
atexit.register(FORK_SERVER.stop)
if CAN_FORK:
    os.register_at_fork(after_in_child=FORK_SERVER.detach_from_server)
