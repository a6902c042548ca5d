"""No state of user code survives a task, and its imports are charged to none."""

import numpy as np
import pytest

import benchmlml
from benchmlml.execution import worker_process
from benchmlml.execution.supervisor import Supervisor
from tests.helpers.workspace import SMALL

NEAREST_NEIGHBOUR = """
import os, threading, time
import numpy as np
from sklearn.base import BaseEstimator
{statement}

class Memoriser(BaseEstimator):
    parts = []

    def fit(self, X, Y):
        assert "WAS_FITTED" not in os.environ and not hasattr(np, "was_fitted")
        os.environ["WAS_FITTED"] = np.was_fitted = "1"
        self.parts.append((X, Y))
        return self

    def predict(self, X):
        features, labels = map(np.vstack, zip(*self.parts))
        return labels[((X[:, None] - features) ** 2).sum(axis=2).argmin(axis=1)]

    decision_function = predict
"""
TORCH_MODEL = """
import os
from sklearn.base import BaseEstimator

def load_torch():
    import torch
    return torch

class Network(BaseEstimator):
    def fit(self, X, Y):
        import sys, threadpoolctl
        print("Network", "torch" in sys.modules, file=open(os.environ["FIT_LOG"], "a"), flush=True)
        torch = load_torch()
        assert torch.get_num_threads() == 1
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
        layer = torch.nn.Linear(X.shape[1], Y.shape[1]).double()
        self.history_ = {"initial_weight": [layer.weight[0, 0].item()]}
        optimizer = torch.optim.Adam(layer.parameters())
        (layer(torch.tensor(X)) - torch.tensor(Y)).square().mean().backward()
        optimizer.step()
        self.weights_ = layer.weight.detach().numpy().T
        return self

    def decision_function(self, X):
        return X @ self.weights_

    def predict(self, X):
        return self.decision_function(X) > 0
"""


def load_tasks(workspace):
    return benchmlml.load_results(workspace.directory / "out").result_set.tasks


@pytest.mark.parametrize("mode", ["fork", "thread started on import", "no fork"])
def test_class_module_and_process_state_do_not_survive_a_task(workspace, monkeypatch, mode):
    statement = "threading.Thread(target=time.sleep, args=(5,), daemon=True).start()" * ("thread" in mode)
    path = workspace.write_file("memoriser.py", NEAREST_NEIGHBOUR.format(statement=statement))
    if mode == "no fork":
        monkeypatch.setattr(worker_process, "CAN_FORK", False)
        monkeypatch.setattr(worker_process.FORK_SERVER, "_worker", None)
    templates, start_worker = [], Supervisor.start_worker

    def record_template(self, variables, template=None):
        templates.append(template)
        return start_worker(self, variables, template)

    monkeypatch.setattr(Supervisor, "start_worker", record_template)
    rng = np.random.default_rng(0)
    noise = benchmlml.Dataset(rng.random((200, 5)), rng.random((200, 4)) < 0.5)
    frame = benchmlml.run(f"{path}:Memoriser", noise, folds=2, split="random", jobs=1).to_frame()
    assert frame["hamming_loss"].to_numpy() == pytest.approx([0.5, 0.5], abs=0.1)
    if mode == "fork":  # The template, then one fork per task, and a spare if it started in time.
        assert list(map(bool, templates)) in ([False, True, True], [False, True, True, True])
    else:
        assert not any(templates)


def test_a_class_defined_in_a_function_is_isolated_and_shipped_algorithms_share_a_worker(monkeypatch):
    from sklearn.tree import DecisionTreeClassifier

    class Counting(DecisionTreeClassifier):
        def fit(self, X, y):
            np.fit_count = getattr(np, "fit_count", 0) + 1
            self.history_ = {"fit_count": [np.fit_count]}
            return super().fit(X, y)

    results = benchmlml.run(Counting(), SMALL, folds=3, split="random", jobs=1)
    assert [task.history["fit_count"] for task in results.result_set.tasks] == [[1]] * 3

    workers, start_worker = [], Supervisor.start_worker
    monkeypatch.setattr(
        Supervisor, "start_worker", lambda *arguments: workers.append(start_worker(*arguments)) or workers[-1]
    )
    benchmlml.run(["prior", "ridge", DecisionTreeClassifier()], SMALL, split="random", jobs=1)
    assert len(workers) == 1


@pytest.mark.parametrize(
    ("statement", "fit_count"),
    [("import slow_module", 3), ("__import__('importlib').import_module('slow_' + 'module')", 4)],
)
def test_an_import_inside_fit_is_charged_to_no_fold(workspace, statement, fit_count):
    workspace.write_file("slow_module.py", "import time\nTABLE = b'x' * 2**26\ntime.sleep(1)\n")
    source = (workspace.directory / "models.py").read_text()
    workspace.write_file("models.py", source.replace("time.sleep(self.seconds)", statement))
    workspace.run_models("A", folds=3, extra=["--jobs", 1])
    assert workspace.count_new_fits() == {"A": fit_count}
    assert all(task.fit_seconds < 1 and task.peak_memory_mb < 32 for task in load_tasks(workspace))


def test_torch_imported_inside_fit_is_seeded_single_threaded_and_charged_to_no_fold(workspace):
    workspace.write_file("models.py", TORCH_MODEL)
    workspace.run_models("Network", folds=3, extra=["--jobs", 1])
    assert [was_loaded for _, was_loaded in workspace.read_fits()] == ["False", "True", "True", "True"]
    tasks = load_tasks(workspace)
    assert len({task.history["initial_weight"][0] for task in tasks}) == 1
    # Importing torch takes over 100 MB, and its optimizers another 50 MB.
    assert max(task.peak_memory_mb for task in tasks) < 25


def test_the_first_validation_does_not_scan_packages_during_a_fit(workspace):
    code = (
        "import importlib.metadata, sklearn.utils; importlib.metadata.entry_points = None; "
        "sklearn.utils.check_array([[1.0]])"
    )
    workspace.run_models(f"A[code={code!r}]")
    assert [row["status"] for row in workspace.export_rows()] == ["ok", "ok"]
