from dataclasses import fields, replace

import pytest

import benchmlml
from benchmlml.api.runs import build_experiment
from benchmlml.cli import main
from benchmlml.evaluation.protocol import Protocol
from benchmlml.experiment.config_file import read_experiment, serialize_experiment
from benchmlml.experiment.plan import make_plan

BASE = {"tune": 2, "folds": 2}
# Each option's other value, and the split in which the option has an effect.
CHANGES = {
    "folds": (3, "random"),
    "repeats": (2, "random"),
    "split": ("modulo", "random"),
    "scale": ("zscore", "random"),
    "seed": (1, "modulo"),
    "tune": (3, "random"),
    "tune_metric": ("coverage", "random"),
    "train_fraction": (0.5, "holdout"),
    "validation_fraction": (0.2, "holdout"),
    "threshold": ("top-2", "random"),
}


def compute_task_keys(directory, algorithm="ridge", dataset="shared-private[rows=40]", **options):
    return make_plan(build_experiment(algorithm, dataset, **BASE | options), directory).run.task_keys


@pytest.mark.parametrize("name", [item.name for item in fields(Protocol)])
def test_each_protocol_option_changes_a_key_and_reaches_every_interface(name, tmp_path):
    value, split = CHANGES[name]
    assert compute_task_keys(tmp_path, split=split) != compute_task_keys(
        tmp_path, **{"split": split, name: value}
    )
    assert name in [parameter.name for parameter in main.get_command(None, "run").params]
    experiment = build_experiment("ridge", "causal", **{name: value})
    (tmp_path / "study.toml").write_text(serialize_experiment(experiment))
    assert read_experiment(tmp_path / "study.toml").protocol == replace(Protocol(), **{name: value})


def test_each_missing_rate_has_its_own_variant_and_keys(tmp_path):
    experiment = build_experiment(
        "ridge", "shared-private[rows=40]", missing_views="0,0.3", missing_labels=0.5
    )
    run = make_plan(experiment, tmp_path).run
    assert [(entry.info.missing_views, entry.info.missing_labels) for entry in run.datasets] == [
        (0, 0.5),
        (0.3, 0.5),
    ]
    assert {entry.info.variant_of for entry in run.datasets} == {"shared-private[rows=40]"}
    assert len(run.task_keys) == 10
    assert benchmlml.load_dataset(run.datasets[1].selector).missing_views == 0.3


def test_a_device_enters_only_the_keys_of_algorithms_that_use_it(tmp_path):
    for algorithm, uses_device in [("prior", False), ("mmsfi-c", True)]:
        keys = [compute_task_keys(tmp_path, algorithm, device=device) for device in (None, "cpu", "cuda")]
        assert keys[0] == keys[1]
        assert (keys[0] != keys[2]) == uses_device
