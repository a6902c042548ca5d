"""Killed, concurrent and out-of-space runs lose no committed task."""

import random
import resource
import subprocess
import sys
import time

from benchmlml.results.reader import load_result_set
from tests.helpers.stores import execute_sql
from tests.helpers.workspace import drop_timing_columns, wait_until

MODELS = [f"A[k={k},seconds=0.02]" for k in range(8)]
# Each line of input forks a writer of chunked results, which is killed after that many seconds.
WRITER = """
import os, pathlib, signal, sys, time
from benchmlml.results import store
from benchmlml.results.records import JobResult, Machine

store.CHUNK_BYTES = 5000
for delay in sys.stdin:
    if not (pid := os.fork()):
        with store.Store(pathlib.Path(sys.argv[1]), create=True) as output:
            while True:
                result = JobResult("ok", Machine("", "", 1, "cpu"), arrays=os.urandom(20_000))
                output.add_results(1, [((os.urandom(8).hex(), "split"), result)])
    time.sleep(float(delay))
    os.kill(pid, signal.SIGKILL)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


def read_saved_rows(directory, previous_rows):
    """Return the rows of the finished tasks, read with only SQLite, and assert that none has been lost."""
    if not (previous_rows or (directory.exists() and execute_sql(directory, "SELECT * FROM sqlite_master"))):
        return set()
    assert execute_sql(directory, "PRAGMA integrity_check") == [("ok",)]
    query = "SELECT algorithm, split, record, arrays FROM results LEFT JOIN outputs USING (algorithm, split)"
    rows = set(execute_sql(directory, query))
    assert all(row[-1] for row in rows), "a result has no scores"
    assert previous_rows <= rows
    return rows


def test_twenty_kills_of_a_writer_leave_only_whole_tasks(tmp_path):
    rng, saved_rows = random.Random(0), set()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], **pipes) as writer:
        for attempt in range(20):
            print(rng.uniform(0, 0.01 * attempt), file=writer.stdin, flush=True)
            assert writer.stdout.readline() == "-9\n"
            saved_rows = read_saved_rows(tmp_path, saved_rows)
    assert saved_rows
    assert execute_sql(tmp_path, "SELECT count(*) FROM chunks") == [(3 * len(saved_rows),)]


def test_killed_runs_and_a_full_disk_lose_nothing_and_leave_no_process(workspace):
    arguments = [*workspace.build_arguments(*MODELS, folds=10), "--jobs", 2]
    directory, saved_rows = workspace.directory / "out", set()
    for delay in (0, 0.1):
        process = workspace.start_process(*arguments)
        wait_until(lambda previous=saved_rows: read_saved_rows(directory, previous) > previous)
        time.sleep(delay)
        process.kill()
        process.communicate(timeout=60)
        wait_until(lambda: not workspace.list_processes(), 30)
        saved_rows = read_saved_rows(directory, saved_rows)

    size_limit = (directory / "results.sqlite").stat().st_size + 8192
    failure = workspace.run_process(
        *arguments, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit,) * 2)
    )
    assert "Cannot write" in failure.stderr
    assert not workspace.list_processes()
    saved_rows = read_saved_rows(directory, saved_rows)

    workspace.count_new_fits()
    workspace.run_command(*arguments)
    assert workspace.count_new_fits() == {"A": 80 - len(saved_rows)}
    workspace.run_models(*MODELS, folds=10, output="uninterrupted")
    expected = drop_timing_columns(workspace.export_rows("uninterrupted"))
    assert drop_timing_columns(workspace.export_rows()) == expected


def test_two_concurrent_runs_share_one_directory(workspace):
    processes = [
        workspace.start_process(*workspace.build_arguments(*models, folds=5), "--jobs", 1)
        for models in (MODELS[:6], MODELS[2:])
    ]
    for process in processes:
        _, messages = process.communicate(timeout=300)
        assert process.returncode == 0, messages
    assert len(load_result_set([workspace.directory / "out"], verify=True).tasks) == 40
