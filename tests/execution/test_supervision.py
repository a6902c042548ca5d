"""Limits, crashes and interruptions."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import benchmlml
from benchmlml.execution import cgroups, reaper, supervisor
from benchmlml.execution.resource_limits import count_available_cores, get_available_memory
from benchmlml.execution.worker_process import FORK_SERVER, ForkServer
from tests.helpers.workspace import drop_timing_columns, wait_until


def select_model(code, model="B"):
    return f"{model}[code={code!r}]"


def list_statuses(workspace):
    return [row["status"] for row in workspace.export_rows()]


def test_a_long_fit_is_killed_at_the_limit_and_imports_do_not_count(workspace):
    slow_import = "import sys, time\ntime.sleep(1.2 * ('benchmlml.cli' not in sys.modules))\nNOISE = 1\n"
    workspace.write_file("helper.py", slow_import)
    late = "time.sleep(8); open('finished', 'w')"
    workspace.run_models(select_model(late), "A", extra=["--timeout", 1, "--jobs", 2], status=1)
    assert list_statuses(workspace) == ["timeout", "timeout", "ok", "ok"]
    assert workspace.count_new_fits() == {"A": 2, "B": 2}
    assert not (workspace.directory / "finished").exists()
    assert not any(psutil.pid_exists(int(pid)) for _, pid, _, _ in workspace.read_fits())


@pytest.mark.parametrize(
    ("code", "expected_texts"),
    [
        ("raise KeyError('lost')", ["KeyError: 'lost'", "models.py"]),
        ("raise SystemExit(0)", ["SystemExit", "models.py"]),
        ("os._exit(3)", ["exited with code 3"]),
        ("os.kill(os.getpid(), signal.SIGSEGV)", ["Segmentation fault", "models.py"]),
        ("os.kill(os.getpid(), signal.SIGKILL)", ["signal 9"]),
    ],
)
def test_a_failing_fit_fails_alone_keeps_its_traceback_and_is_retried(workspace, code, expected_texts):
    workspace.run_models(select_model(code), "A", status=1)
    assert list_statuses(workspace) == ["error", "error", "ok", "ok"]
    report = workspace.run_command("report", "out").stdout
    assert all(text in report for text in expected_texts)
    workspace.count_new_fits()
    workspace.write_file("fits.log.fixed", "")
    workspace.run_models(select_model(code), "A")
    assert workspace.count_new_fits() == {"B": 2}


def test_a_crash_while_importing_in_the_worker_fails_only_that_code(workspace):
    crash = "import os, sys\nif 'benchmlml.cli' not in sys.modules: os._exit(7)\nNOISE = 1\n"
    workspace.write_file("helper.py", crash)
    assert "exited with code 7" in workspace.run_models("A", extra=["-a", "prior"], status=1).stderr
    assert list_statuses(workspace) == ["error", "error", "ok", "ok"]


def test_excess_use_and_an_excess_estimate_are_both_out_of_memory(workspace):
    allocate = "held = [(np.ones(2**21), time.sleep(0.01)) for _ in range(99)]; open('finished', 'w')"
    estimate = "from benchmlml.kit.memory import require_memory; require_memory(2**31, 'a kernel')"
    models = select_model(allocate), select_model(estimate, "C"), "A"
    messages = workspace.run_models(*models, extra=["--memory", "250MB"], status=1).stderr
    assert list_statuses(workspace) == ["out-of-memory"] * 4 + ["ok"] * 2
    assert "the limit is 250 MB" in messages
    assert "2.00 GB" in messages
    assert not (workspace.directory / "finished").exists()


def test_a_mapped_dataset_does_not_count_where_the_system_reports_only_the_resident_set(
    tmp_path, monkeypatch
):
    np.zeros(1000).tofile(tmp_path / "000000.buffer")
    monkeypatch.setattr(supervisor, "get_private_memory", lambda process: 50_000)
    assert supervisor._measure_memory([None], tmp_path) == 50_000
    monkeypatch.setattr(psutil, "LINUX", False)
    assert supervisor._measure_memory([None], tmp_path) == 42_000


def test_an_algorithm_can_neither_alter_later_inputs_nor_write_to_standard_output(workspace, capfd):
    code = "X *= 0; Y[:] = 1; os.chdir('temporary'); print('progress'); warnings.warn('look out')"
    workspace.run_models(select_model(code), "A", extra=["--jobs", 1, "--scale", "none"])
    printed = capfd.readouterr()
    assert (printed.out, printed.err) == ("", "progress\n" * 2)
    workspace.run_models("A", output="clean", extra=["--scale", "none"])
    expected = drop_timing_columns(workspace.export_rows("clean"))
    assert drop_timing_columns(workspace.export_rows())[2:] == expected
    assert "UserWarning: look out" in workspace.run_command("report", "out").stdout


def test_an_unsupported_dataset_is_no_failure_and_invalid_scores_are_one(workspace):
    unsupported = "import benchmlml; raise benchmlml.UnsupportedDataError('too wide')"
    workspace.run_models(select_model(unsupported))
    assert "too wide" in workspace.run_command("report", "out").stdout
    assert "must be finite" in workspace.run_models(select_model("X *= np.nan"), status=1).stderr
    assert sorted(list_statuses(workspace)) == ["error"] * 2 + ["unsupported"] * 2


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_a_run_leaves_no_process_and_no_temporary_file(workspace, signal_number):
    # The fit starts a child, and then holds the interpreter's lock for hours.
    code = "import subprocess; subprocess.Popen(['sleep', '600']); open('stuck', 'w'); sum(range(10**13))"
    process = workspace.start_process(*workspace.build_arguments("A", select_model(code)), "--jobs", 1)
    wait_until((workspace.directory / "stuck").exists)
    time.sleep(0.5)
    process.send_signal(signal_number)
    _, messages = process.communicate(timeout=20)
    if signal_number == signal.SIGKILL:
        wait_until(lambda: not workspace.list_processes(), 20)
    else:
        assert process.returncode == 130
        assert "same command" in messages
        assert "Traceback" not in messages
    assert not workspace.list_processes()
    assert not list(workspace.temporary_directory.iterdir())
    assert list_statuses(workspace) == ["ok", "ok"]


def test_the_reaper_survives_ctrl_c_and_then_cleans_up(tmp_path):
    (directory := tmp_path / "temporary").mkdir()
    with subprocess.Popen(
        [sys.executable, "-I", "-S", reaper.__file__, directory], stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(b"-1\n" * 100_000)  # More than the pipe holds, so the reaper has started reading.
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert (process.returncode, directory.exists()) == (0, False)


def test_later_runs_reuse_the_fork_server_and_replace_a_dead_one():
    def run_prior():
        assert set(benchmlml.run("prior", "causal[rows=30]", split="random").to_frame()["status"]) == {"ok"}
        return FORK_SERVER._worker

    server = run_prior()
    assert run_prior() is server
    assert not psutil.Process(server.pid).children()
    server.kill()
    assert run_prior().pid != server.pid


def test_the_fork_server_is_replaced_when_a_module_that_it_imported_changes(tmp_path, monkeypatch):
    (module := tmp_path / "sitecustomize.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    server = ForkServer()
    server.create_worker().close()
    server.stop_if_stale()
    worker = server._worker
    assert worker.is_alive
    os.utime(module, (0, 0))
    server.stop_if_stale()
    assert not worker.is_alive


@pytest.mark.parametrize(
    "files",
    [
        {
            "membership": "0::/job/step\n",
            "job/memory.max": "3000\n",
            "job/memory.stat": "inactive_anon 7\nanon 1000\n",
            "job/cpu.max": "150000 100000\n",
            "job/step/memory.max": "max\n",
            "job/step/cpu.max": "max 100000\n",
        },
        {
            "membership": "4:memory:/docker/absent\n2:cpu,cpuacct:/job\n1:cpuset:/other\n0::/\n",
            "memory/memory.limit_in_bytes": "3000\n",
            "memory/memory.stat": "rss 5\ntotal_rss_huge 0\ntotal_rss 1000\n",
            "cpu/cpu.cfs_quota_us": "-1\n",
            "cpu/cpu.cfs_period_us": "100000\n",
            "cpu/job/cpu.cfs_quota_us": "75000\n",
            "cpu/job/cpu.cfs_period_us": "50000\n",
        },
    ],
    ids=["v2", "v1"],
)
def test_the_memory_limit_and_cpu_quota_of_a_cgroup_are_respected(workspace, monkeypatch, files):
    monkeypatch.setattr(cgroups, "MOUNT_POINT", workspace.directory)
    monkeypatch.setattr(cgroups, "MEMBERSHIP_PATH", workspace.directory / "membership")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert count_available_cores() == 64
    for name, text in files.items():
        workspace.write_file(name, text)
    assert (get_available_memory(), cgroups.get_cpu_quota(), count_available_cores()) == (2000, 1.5, 1)
