"""A small process that cleans up after a run, even if the run was ended by ``kill -9``.

It reads lines of the form "+pid" and "-pid". At the end of its input it kills the process groups that are
still listed and removes the temporary directory. It is started by its path and imports no package.
"""

import contextlib
import os
import shutil
import signal
import sys
import time

_REMOVAL_ATTEMPTS = 20


def kill_group(pid: int) -> None:
    """Kill the process `pid` and, except on Windows, the other members of its process group."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def run_reaper(temporary_directory: str) -> None:
    """Wait for the end of standard input, then kill the listed workers and remove `temporary_directory`."""
    # A Windows console sends Ctrl-C to all its processes, and a batch system sends SIGTERM to all of a job's.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_IGN)
    pids: set[int] = set()
    for line in sys.stdin:
        (pids.add if line[0] == "+" else pids.discard)(int(line[1:]))
    for pid in pids:
        kill_group(pid)
    for _ in range(_REMOVAL_ATTEMPTS):  # Windows locks a mapped file until its process has fully exited.
        shutil.rmtree(temporary_directory, ignore_errors=True)
        if not os.path.exists(temporary_directory):  # noqa: PTH110 (pathlib would double the start-up time)
            break
        time.sleep(0.1)


if __name__ == "__main__":
    run_reaper(sys.argv[1])
