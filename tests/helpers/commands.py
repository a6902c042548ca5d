"""Times whole commands for the benchmarks."""

import os
import subprocess
import sys
import time

import psutil


def read_process_tree_clock():
    """Return the CPU seconds of this process and of all its descendants, running or finished."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


read_clock = read_process_tree_clock if os.environ.get("BENCH_CLOCK") == "cpu" else time.perf_counter


def measure_command(*arguments, source_directory=None):
    """Return the seconds that a command takes, and its output. `source_directory` selects another version."""
    environment = dict(os.environ)
    if source_directory:
        roots = (source_directory / name for name in ("", "plugins", "baselines"))
        environment["PYTHONPATH"] = os.pathsep.join(map(str, roots))
    command = [sys.executable, "-m", "benchmlml", *map(str, arguments)]
    start = read_clock()
    process = subprocess.run(command, check=True, capture_output=True, cwd=source_directory, env=environment)
    return read_clock() - start, process.stdout
