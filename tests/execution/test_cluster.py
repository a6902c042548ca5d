"""Runs on a real Dask scheduler and real worker processes, on loopback."""

import contextlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from distributed import Client

from benchmlml.api.runs import build_experiment
from benchmlml.execution.code_verification import CodeVerifier
from benchmlml.execution.executor import ExecutorManager
from benchmlml.experiment.plan import make_plan
from benchmlml.experiment.runner import execute_plan
from benchmlml.fingerprint.source_code import trace_code
from benchmlml.registry.collection import Plugin
from tests.helpers.workspace import SMALL, CliWorkspace, drop_timing_columns, wait_until

OLD_PLUGIN = """
import benchmlml

@benchmlml.hookimpl
def benchmlml_register_algorithms(register):
    register(benchmlml.Algorithm("custom", "sklearn.tree:DecisionTreeClassifier"))
"""


class Cluster:
    """A scheduler with one worker, which has my-plugin 0.9. The workers log their fits in `workspace`."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.processes = []
        self._scheduler_file = workspace.directory / "scheduler.json"
        workspace.install_plugin("my-plugin", OLD_PLUGIN, "0.9")

    def start_scheduler(self):
        self._start_dask("scheduler", "--port", "0")
        wait_until(lambda: self._scheduler_file.exists() and self._scheduler_file.read_text().endswith("}"))
        self.address = json.loads(self._scheduler_file.read_text())["address"]

    def start_worker(self, name, *options):
        with Client(self.address) as client:
            worker_count = len(client.nthreads())
            process = self._start_dask("worker", "--nthreads", "1", "--name", name, *options)
            client.wait_for_workers(worker_count + 1, timeout=120)
        return psutil.Process(process.pid)

    def _start_dask(self, *arguments):
        command = [sys.executable, "-P", "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", self._scheduler_file]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": self.workspace.env}
        self.processes.append(subprocess.Popen(command, cwd=self.workspace.temporary_directory, **options))
        return self.processes[-1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(CliWorkspace(tmp_path_factory.mktemp("cluster")))
    try:
        cluster.start_scheduler()
        cluster.start_worker("node-0")
        yield cluster
    finally:
        for process in cluster.workspace.list_processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        for process in cluster.processes:
            process.wait()


def plan_run(workspace, algorithms, **settings):
    experiment = build_experiment(algorithms, SMALL, suite=None, experiment=None, folds=2, **settings)
    return make_plan(experiment, workspace.directory / "out")


def run_on_cluster(plan, cluster):
    results = []
    with ExecutorManager(plan.experiment.limits, None, cluster.address) as manager:
        execute_plan(plan, manager, lambda task, result: results.append(result))
    return results


def test_one_job_two_jobs_and_dask_agree_even_when_a_worker_is_killed(workspace, cluster):
    models = [f"A[k={k},seconds=0.1]" for k in range(4)]
    shipped = ["-a", "llsf", "-a", "random-forest[n_estimators=5]"]
    for jobs in (1, 2):
        workspace.run_models(*models, folds=3, output=f"jobs-{jobs}", extra=[*shipped, "--jobs", jobs])
    expected = drop_timing_columns(workspace.export_rows("jobs-1"))
    assert drop_timing_columns(workspace.export_rows("jobs-2")) == expected

    victim = cluster.start_worker("node-1", "--no-nanny")
    arguments = workspace.build_arguments(*models, folds=3, output="dask")
    process = workspace.start_process(*arguments, *shipped, "--scheduler", cluster.address)

    def is_victim_fitting():
        fit_pids = {int(fit[1]) for fit in cluster.workspace.read_fits()}
        return fit_pids & {child.pid for child in victim.children(recursive=True)}

    wait_until(is_victim_fitting)
    descendants = victim.children(recursive=True)
    victim.kill()
    _, messages = process.communicate(timeout=300)
    assert process.returncode == 0, messages
    assert drop_timing_columns(workspace.export_rows("dask")) == expected
    wait_until(lambda: not set(descendants) & set(cluster.workspace.list_processes()), 20)


def test_dask_enforces_limits_on_an_uploaded_standalone_file(workspace, cluster):
    path = workspace.directory / "models.py"
    plan = plan_run(workspace, [f"{path}:A", f"{path}:B[seconds=30]"], timeout=1)
    for name in ("models.py", "helper.py"):  # The worker can now use only the copies.
        (workspace.directory / name).unlink()
    run_on_cluster(plan, cluster)
    assert [row["status"] for row in workspace.export_rows()] == ["ok", "ok", "timeout", "timeout"]
    commands = [" ".join(process.cmdline()[1:4]) for process in cluster.workspace.list_processes()]
    assert not any("benchmlml" in command for command in commands)


def test_a_worker_without_the_plugin_or_with_another_version_is_named(workspace, cluster):
    plan = plan_run(workspace, ["prior", "ridge"])
    for key, distribution in zip(list(plan.payloads), ["my-plugin", "other-plugin"], strict=True):
        plugin = Plugin(distribution, distribution, "1.0", "module")
        plan.payloads[key] = replace(plan.payloads[key], plugin=plugin)
    messages = sorted(result.details.message for result in run_on_cluster(plan, cluster))
    assert "has my-plugin 0.9, but the run uses my-plugin 1.0" in messages[0]
    assert "lacks other-plugin" in messages[-1]
    assert all("Dask worker node-0 at tcp://127.0.0.1" in message for message in messages)


def test_a_standalone_file_with_a_windows_path_is_imported_from_its_copy(workspace):
    path = workspace.directory / "models.py"
    verifier = CodeVerifier(workspace.temporary_directory)
    copy = verifier.resolve_source_path(trace_code([], path), Path(r"C:\Users\me\models.py"))
    assert (copy.name, copy.read_bytes()) == ("models.py", path.read_bytes())
    assert verifier.resolve_source_path(trace_code([], path), path) == path
