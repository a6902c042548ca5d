"""Requests that are rejected before any work, and the files that a run writes beside its store."""

from typing import ClassVar

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import RidgeClassifier

import benchmlml
from benchmlml.api.runs import build_experiment
from benchmlml.cli import main
from benchmlml.cli.run_experiment import _make_directory_name
from benchmlml.experiment.plan import make_plan


class Misspelt(RidgeClassifier):
    grid: ClassVar = {"alhpa": [0.1, 10]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"algorithms": Misspelt, "tune": 3}, "no parameter 'alhpa'. Did you mean 'alpha'"),
        ({"repeats": 100_000_000}, "maximum of 100000 splits"),
        ({"threshold": "top-0"}, "Unknown threshold"),
        ({"train_fraction": 0.9}, "below 1 to leave test rows"),
        ({"missing_views": "half"}, "missing_views must be rates"),
        ({"flods": 3}, "Did you mean 'folds'"),
        ({"datasets": benchmlml.Dataset([[0, 1e200]] * 9, np.eye(9))}, "column 2"),
    ],
)
def test_an_invalid_request_is_rejected_while_planning(options, cause, tmp_path):
    with pytest.raises(benchmlml.InputError, match=cause):
        make_plan(
            build_experiment(**{"algorithms": "ridge", "datasets": "causal[rows=40]"} | options), tmp_path
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("notes = " + "[" * 5000 + "]" * 5000, "maximum depth of 50"),
        ("[" + ".".join("a" * 200) + "]", "maximum depth of 50"),
        ('suite = "quick"\nmetrics = [1]', "Expected `str`, got `int` - at `$.metrics[0]`"),
        ('algorithms = [{ nmae = "ridge" }]', "Did you mean 'name'"),
    ],
    ids=["arrays", "tables", "type", "key"],
)
def test_an_invalid_experiment_file_exits_with_its_cause(text, cause, tmp_path):
    (tmp_path / "study.toml").write_text(text)
    result = CliRunner().invoke(main, ["run", str(tmp_path / "study.toml"), "--dry-run"])
    assert result.exit_code == 2
    assert cause in result.stderr


def test_only_runs_on_the_same_datasets_and_protocol_share_a_default_directory():
    def make_name(algorithm, datasets, **options):
        return _make_directory_name(build_experiment(algorithm, datasets, **options))

    name = make_name("ridge", ["causal", "digits"])
    assert name.startswith("causal-digits-")
    assert name == make_name("cnsf", ["digits", "causal"], timeout=5)
    assert name != make_name("ridge", ["causal", "digits"], folds=3)
    assert name != make_name("ridge", ["causal[rows=50]", "digits"])


def test_the_plan_notes_imputation_and_copies(tmp_path):
    X = np.tile(np.random.default_rng(0).random((20, 2)), (2, 1))
    X[0, 0] = np.nan
    experiment = build_experiment("ridge", benchmlml.Dataset(X, np.eye(2)[[0, 1] * 20]), split="random")
    imputation, copies = make_plan(experiment, tmp_path).run.datasets[0].info.notes
    assert imputation.startswith("Missing feature values: 1.")
    assert "another row: 19. The random split can put a copy" in copies


def test_a_run_keeps_the_users_own_and_edited_files(tmp_path):
    (tmp_path / "environment.json").write_text('{"owner": "user"}')
    benchmlml.run("prior", "causal[rows=40]", folds=2, output=tmp_path, jobs=1, progress=False)
    edited = (tmp_path / "experiment.toml").read_text() + "# A comment\n"
    (tmp_path / "experiment.toml").write_text(edited)
    benchmlml.run("prior", "causal[rows=40]", folds=2, output=tmp_path, jobs=1, progress=False)
    assert (tmp_path / "environment.json").read_text() == '{"owner": "user"}'
    assert (tmp_path / "experiment.toml").read_text() == edited
    assert "numpy" in (tmp_path / "environment.resolved.json").read_text()
    assert "prior" in (tmp_path / "experiment.resolved.toml").read_text()
