"""Metrics, start-up, the cost of running and isolating tasks, and the size of the store."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import benchmlml
from benchmlml.execution.local_pool import LocalWorkerPool
from benchmlml.results.reader import load_result_set
from tests.helpers.commands import read_clock
from tests.helpers.data import load_real_dataset

COMMAND = Path(sys.executable).with_name("benchmlml")
USER_MODEL = """
{imports}
import numpy as np
from sklearn.base import BaseEstimator

class Frequency(BaseEstimator):
    def __init__(self, threshold=0.5):
        self.threshold = threshold

    def fit(self, X, Y):
        self.frequencies_ = Y.mean(axis=0)
        return self

    def decision_function(self, X):
        return np.tile(self.frequencies_, (X.shape[0], 1))

    def predict(self, X):
        return self.decision_function(X) > self.threshold
"""


def run_process(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def measure_wall_seconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def read_metrics(directory):
    return [task.metrics for task in load_result_set([directory]).tasks]


@pytest.mark.parametrize("cardinality", [3.4, 26])
def test_ranking_metrics(side_by_side, cardinality):
    rng = np.random.default_rng(0)
    Y = (rng.random((5000, 260)) < cardinality / 260).astype(int)
    Y[~Y.any(axis=1), 0] = 1  # The two sides treat a row without labels differently.
    scores = rng.normal(size=Y.shape) + Y
    predictions = scores > 2
    actual, expected = {}, {}

    def compute_reference():
        expected["average_precision"] = metrics.label_ranking_average_precision_score(Y, scores)
        expected["ranking_loss"] = metrics.label_ranking_loss(Y, scores)
        expected["coverage"] = (metrics.coverage_error(Y, scores) - 1) / Y.shape[1]

    names = ["average_precision", "one_error", "ranking_loss", "coverage"]
    side_by_side(
        "Four ranking metrics on 5,000 x 260, against scikit-learn's three",
        f"{cardinality} labels per row",
        lambda: actual.update(benchmlml.score(Y, scores, predictions, names)),
        compute_reference,
        at_least=10,
    )
    assert {name: actual[name] for name in expected} == pytest.approx(expected)


def test_list(figure):
    assert "ridge" in run_process(COMMAND, "list")
    commands = [COMMAND, "list"], [sys.executable, "-c", "import sklearn"]
    seconds = np.array(
        [[measure_wall_seconds(run_process, *command) for command in commands] for _ in range(5)]
    )
    actual, baseline = seconds.min(axis=0)
    group, detail = (
        "benchmlml list, against importing scikit-learn",
        f"{actual:.3g} s against {baseline:.3g} s",
    )
    figure(group, "whole process", baseline / actual, "x faster", at_least=3, detail=detail)


def test_two_workers(figure, tmp_path):
    load_real_dataset("arts")
    command = [COMMAND, "run", "-a", "kernel-ridge", "-a", "cnsf", "-d", "arts", "--repeats", "20"]
    one, two = (
        measure_wall_seconds(run_process, *command, "--jobs", jobs, "-o", tmp_path / jobs) for jobs in "12"
    )
    assert read_metrics(tmp_path / "1") == read_metrics(tmp_path / "2")
    detail = f"{two:.3g} s against {one:.3g} s"
    figure(
        "Running tasks, whole process", "two workers against one", one / two, "x", at_least=1.7, detail=detail
    )


def test_overhead_and_resume(figure, tmp_path):
    datasets = [f"--dataset=causal[rows=100,seed={seed}]" for seed in range(20)]
    command = [COMMAND, "run", "-a", "prior", *datasets, "--repeats", "20", "--jobs", "1", "-o", tmp_path]
    first, *resumed = (measure_wall_seconds(run_process, *command) for _ in range(3))
    assert len(read_metrics(tmp_path)) == 2000
    figure("Running tasks, whole process", "each of 2,000 trivial tasks, 1 job", first / 2, "ms", at_most=10)
    figure("Running tasks, whole process", "recognising them as finished", min(resumed), "s", at_most=2)


@pytest.mark.parametrize("imports", ["", "import torch"])
def test_isolation(figure, tmp_path, monkeypatch, imports):
    """The baseline is the same class in one long-lived worker. The first tasks, which import, are omitted."""
    (path := tmp_path / "frequency.py").write_text(USER_MODEL.format(imports=imports))
    times, run_job = [], LocalWorkerPool.run_job

    def run_timed_job(*arguments):
        times.append(read_clock() if len(times) in (9, 99) else None)
        return run_job(*arguments)

    def measure_task_milliseconds(name):
        times.clear()
        options = {"split": "random", "repeats": 20, "jobs": 1, "progress": False, "output": tmp_path / name}
        benchmlml.run(f"{path}:Frequency", "causal[rows=100]", **options)
        return 1000 * (times[99] - times[9]) / 90

    monkeypatch.setattr(LocalWorkerPool, "run_job", run_timed_job)
    isolated = measure_task_milliseconds("isolated")
    monkeypatch.setattr(LocalWorkerPool, "_has_user_code", lambda self, payload: False)
    shared = measure_task_milliseconds("shared")
    assert read_metrics(tmp_path / "isolated") == read_metrics(tmp_path / "shared")
    case, detail = (
        "a class that imports torch" if imports else "a numpy class",
        f"{isolated:.3g} ms against {shared:.3g} ms",
    )
    figure("Isolating user code, added per task", case, isolated - shared, "ms", at_most=20, detail=detail)


@pytest.mark.parametrize("dataset", ["enron", "arts", "bibtex"])
def test_store_size(figure, tmp_path, dataset):
    data = load_real_dataset(dataset)
    benchmlml.run("ridge", data, split="random", output=tmp_path, progress=False)
    for task in load_result_set([tmp_path]).tasks:
        outputs = task.load_outputs()
        assert (
            benchmlml.score(outputs.test_labels, outputs.scores, outputs.predictions, list(task.metrics))
            == task.metrics
        )
    cell_bytes = (tmp_path / "results.sqlite").stat().st_size / data.Y.size
    figure("Size of the whole store, per test cell", f"ridge on {dataset}", cell_bytes, "bytes", at_most=4.5)
