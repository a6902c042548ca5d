import subprocess
import sys

import numpy as np
import pytest

import benchmlml
from benchmlml.api.runs import build_experiment
from benchmlml.experiment.plan_algorithms import plan_algorithms
from benchmlml.fingerprint import source_code
from benchmlml.fingerprint.values import compute_digest

NOTEBOOK = """
import numpy as np, os, sys, benchmlml
from sklearn.base import BaseEstimator

SHIFT, TOKENS = {shift}, {{"a", "b", "c"}}

def compute_scores(X, W):
    return X @ W + SHIFT * len(TOKENS)

class Custom(BaseEstimator):
    grid = {{"power": [1, 2]}}

    def __init__(self, power=1):
        self.power = power

    def fit(self, X, Y):
        print("Custom", os.getpid(), file=open(os.environ["FIT_LOG"], "a"), flush=True)
        self.W_ = np.linalg.lstsq(X, Y)[0] ** self.power
        return self

    def decision_function(self, X):
        return compute_scores(X, self.W_)

    def predict(self, X):
        return self.decision_function(X) > 0.5

source = benchmlml.load_dataset("causal", rows=40)
data = benchmlml.Dataset([source.X[:, :3], source.X[:, 3:]], source.Y, name="custom")
results = benchmlml.run([Custom(), "prior"], [data], folds=2, tune=2, output="out", jobs=1, split="random")
assert list(results.to_frame()["algorithm"]) == ["Custom"] * 2 + ["prior"] * 2
assert set(results.to_frame()["status"]) == {{"ok"}}
"""


def compute_key(algorithm, **settings):
    (planned,) = plan_algorithms(
        build_experiment([algorithm], ["digits"], suite=None, experiment=None, **settings)
    )
    return planned.payload.key


def test_a_class_from_a_notebook_is_tuned_resumed_and_rerun_when_what_it_uses_changes(workspace):
    for hash_seed, (shift, fits) in enumerate([(0, 14), (0, 0), (1, 14)]):
        code = "\n" * hash_seed + NOTEBOOK.format(shift=shift)
        env = workspace.env | {"PYTHONHASHSEED": str(hash_seed)}
        subprocess.run([sys.executable, "-c", code], cwd=workspace.directory, env=env, check=True)
        assert workspace.count_new_fits()["Custom"] == fits


def test_a_key_follows_whatever_changes_a_result():
    keys = [
        compute_key("llsf"),
        compute_key("lsml"),
        compute_key("llsf[alpha=1]"),
        compute_key("llsf", scale="none"),
        compute_key("llsf", tune=4),
        compute_key("llsf", tune=5),
        compute_key("llsf", tune=4, tune_metric="coverage"),
        compute_key({"name": "llsf", "grid": {"alpha": [1, 2]}}, tune=4),
    ]
    assert len(set(keys)) == len(keys)
    assert compute_key("llsf", metrics=["coverage"], timeout=5, repeats=2, device="cuda") == keys[0]
    assert compute_key("prior", tune=4) == compute_key("prior")


@pytest.mark.parametrize(
    "part", ["benchmlml/kit", "benchmlml/modeling", "benchmlml/evaluation", "benchmlml_baselines"]
)
def test_a_key_follows_the_source_of_the_kit_the_harness_and_the_whole_package(monkeypatch, part):
    before, read = compute_key("llsf"), source_code.read_source
    assert any(name.endswith(("proximal.py", "metrics.py", "model.py", "lift.py")) for name in read(part))
    monkeypatch.setattr(
        source_code, "read_source", lambda name: read(name) | ({"new.py": b""} if name == part else {})
    )
    assert compute_key("llsf") != before


def test_a_missing_harness_package_is_an_error(monkeypatch):
    monkeypatch.setattr(source_code, "HARNESS", (*source_code.HARNESS, "benchmlml/renamed"))
    with pytest.raises(FileNotFoundError, match="benchmlml/renamed"):
        source_code.trace_code([])


def test_a_key_follows_library_versions(monkeypatch):
    before, version = compute_key("llsf"), source_code.get_library_version
    monkeypatch.setattr(
        source_code, "get_library_version", lambda name: "0" if name == "scipy" else version(name)
    )
    assert compute_key("llsf") != before


@pytest.mark.parametrize(
    ("statement", "helper"),
    [
        ("def later():\n    import lazy", "lazy.py"),
        (
            "try:\n    pass\nexcept OSError:\n    match 1:\n        case 2:\n            import lazy",
            "lazy.py",
        ),
        ("import helper", "deeper.py"),
        ("from tools.inner import VALUE", "tools/inner.py"),
        ("import importlib; importlib.import_module('by' + 'name')", "byname.py"),
        ("import sys, os; sys.path.append(os.path.dirname(__file__) + '/lib'); import far", "lib/far.py"),
    ],
)
def test_a_key_follows_each_way_of_importing_a_helper_and_no_other_file(workspace, statement, helper):
    model = workspace.write_file(
        "custom.py", f"{statement}\nfrom sklearn.tree import DecisionTreeClassifier as Tree\n"
    )
    workspace.write_file("helper.py", "import deeper" if helper == "deeper.py" else "")
    workspace.write_file(helper, "VALUE = 1")
    before = compute_key(f"{model}:Tree")
    workspace.write_file("unrelated.py", "VALUE = 2")
    assert compute_key(f"{model}:Tree") == before
    workspace.write_file(helper, "VALUE = 2")
    assert compute_key(f"{model}:Tree") != before


def test_values_that_print_alike_have_different_digests():
    large = np.zeros(5000)
    changed = large.copy()
    changed[2500] = 1
    values = [1, "1", 1.0, True, [1], {1}, large, changed, lambda x: x + 1, lambda x: x + 2]
    assert len({compute_digest(value) for value in values}) == len(values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('algoritms = ["cnsf"]', "'algoritms'. Did you mean 'algorithms'"),
        ('suite = "quick"\n[protocol]\nfold = 3', "Did you mean 'folds'"),
        ('suite = "quick"\n[protocol]\nfolds = "3"', "folds must be an integer"),
        ('suite = "quick"\n[limits]\nmemory = 4', "with its unit"),
        ('algorithms = "cnsf"', "Expected `array`.*algorithms"),
        ('algorithms = [{name = "cnsf", parms = {}}]', "Did you mean 'params'"),
        ('algorithms = [{name = "cnsf", grid = {alpha = 1}}]', "must be a list"),
        ('algorithms = [{name = "cnsf", grid = {alpah = [1]}}]', "Did you mean 'alpha'"),
        ('datasets = [{name = "digits", lables = 3}]', "Did you mean 'labels'"),
        ('datasets = ["digits"]\nmetrics = ["covrage"]', "Did you mean 'coverage'"),
        ("algorithms = [", "plan.toml"),
        ("", "names no suite"),
    ],
)
def test_a_faulty_experiment_file_is_rejected_before_any_work(workspace, text, cause):
    with pytest.raises(benchmlml.InputError, match=cause):
        benchmlml.run(experiment=workspace.write_file("plan.toml", text), output=workspace.directory / "out")
    assert not (workspace.directory / "out").exists()
