"""The assignment of GPUs. No test needs one: the GPU count and the workers' replies are mocks."""

import contextlib
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

import benchmlml
from benchmlml.data.split import Split
from benchmlml.evaluation.task import TaskOutput
from benchmlml.execution import devices, job_runner
from benchmlml.execution.devices import parse_device
from benchmlml.execution.environment import get_machine_info
from benchmlml.execution.jobs import AlgorithmPayload, Job, JobReply
from benchmlml.execution.local_pool import LocalWorkerPool
from benchmlml.execution.resource_limits import Limits
from benchmlml.execution.supervisor import Supervisor
from benchmlml.fingerprint.source_code import CodeSnapshot
from benchmlml.results.records import JobResult
from tests.helpers.workspace import SMALL


def make_job(name, device):
    payload = AlgorithmPayload(name, b"", CodeSnapshot({}, {}), None, device)
    return Job(payload, "split", Split.from_test_indices(60, [0, 1, 2]), 0)


class MockWorker:
    def __init__(self, variables):
        self.gpu, self.is_alive, self.keys = variables.get("CUDA_VISIBLE_DEVICES"), True, []


@pytest.fixture
def workers(monkeypatch):
    """The mock workers that pools have started. A job whose key is "fail" fails."""
    started = []

    def start_worker(self, variables, template=None):
        started.append(worker := MockWorker(variables))
        return worker

    def supervise_request(self, worker, request):
        worker.keys.append(request.job.payload.key)
        return JobReply(JobResult("error" if worker.keys[-1] == "fail" else "ok", get_machine_info(None)))

    monkeypatch.setattr(Supervisor, "start_worker", start_worker)
    monkeypatch.setattr(Supervisor, "supervise_request", supervise_request)
    monkeypatch.setattr(
        Supervisor, "terminate_worker", lambda self, worker: setattr(worker, "is_alive", False)
    )
    monkeypatch.setattr(devices, "count_gpus", lambda: 2)
    return started


def run_jobs(jobs, job_count):
    with contextlib.closing(LocalWorkerPool(Limits(), job_count)) as pool:
        return [result for batch in pool.run_jobs([(job, Path()) for job in jobs]) for _, result in batch]


@pytest.mark.parametrize(("variable", "gpus"), [("", {"0", "1"}), ("5, GPU-ab", {"5", "GPU-ab"})])
def test_each_gpu_runs_one_task_at_a_time_beside_the_cpu_tasks(workers, monkeypatch, variable, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    barrier, supervise_request = threading.Barrier(4, timeout=30), Supervisor.supervise_request

    def wait_for_four_tasks(self, worker, request):
        barrier.wait()
        time.sleep(0.001)
        return supervise_request(self, worker, request)

    monkeypatch.setattr(Supervisor, "supervise_request", wait_for_four_tasks)
    assert len(run_jobs([make_job("gpu", "cuda")] * 6 + [make_job("cpu", None)] * 6, 4)) == 12
    gpu_workers = [worker for worker in workers if worker.gpu]
    assert {worker.gpu: worker.keys for worker in gpu_workers} == dict.fromkeys(gpus, ["gpu"] * 3)
    assert len(gpu_workers) == 2


def test_an_indexed_device_gets_one_worker_whatever_the_number_of_jobs(workers):
    run_jobs([make_job("gpu", "cuda:1")] * 20, 8)
    assert [(worker.gpu, len(worker.keys)) for worker in workers] == [(None, 20)]


@pytest.mark.parametrize(
    ("device", "expected"), [("cuda:0", [["a", "fail"], ["b"]]), (None, [["a", "fail", "b"]])]
)
def test_a_worker_is_replaced_after_a_failure_on_a_gpu(workers, device, expected):
    run_jobs([make_job(name, device) for name in ("a", "fail", "b")], 1)
    assert [worker.keys for worker in workers] == expected
    assert workers[0].is_alive == (device is None)


def test_a_result_names_the_gpu_only_if_the_estimator_used_it(monkeypatch):
    monkeypatch.setattr(job_runner, "get_device_name", {"cuda": "Mock GPU", "cpu": None}.get)
    data = benchmlml.load_dataset("causal", rows=60)
    output = TaskOutput(data.Y[:3] * 1.0, data.Y[:3], {}, 1, 1, 0, 5, device="cuda", peak_device_memory_mb=64)
    result = job_runner._build_result(make_job("a", "cuda"), data, output, [])
    assert (result.machine.device, result.machine.gpu) == ("cuda", "Mock GPU")
    assert result.details.peak_device_memory_mb == 64
    result = job_runner._build_result(make_job("a", "cuda"), data, replace(output, device="cpu"), [])
    assert (result.machine.device, result.machine.gpu) == ("cpu", "")


def test_device_names_are_parsed():
    assert list(map(parse_device, [None, "cpu", "cpu:0", "cuda:10", "mps"])) == [
        None,
        None,
        None,
        "cuda:10",
        "mps",
    ]


@pytest.mark.parametrize("device", ["gpu", "CUDA", "cuda:", "cuda:-1", "cuda:01", "cuda:256", "cuda0", "", 0])
def test_an_invalid_device_is_rejected_before_any_work(tmp_path, device):
    with pytest.raises(benchmlml.InputError, match="device must be"):
        benchmlml.run("prior", SMALL, device=device, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_missing_device_is_rejected_only_if_an_algorithm_uses_it(workspace):
    arguments = ["run", "-d", SMALL, "--split", "random", "-o", "out", "-a", "prior"]
    message = workspace.run_command(*arguments, "-a", "mmsfi-c", "--device", "cuda:99", status=2).stderr
    assert "cuda:99" in message
    assert not (workspace.directory / "out").exists()
    workspace.run_command(*arguments, "--device", "cuda:99")
    tasks = benchmlml.load_results(workspace.directory / "out").result_set.tasks
    assert {task.machine.device for task in tasks} == {"cpu"}
    assert "5 already done" in workspace.run_command(*arguments).stderr
