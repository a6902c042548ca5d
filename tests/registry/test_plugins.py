import json
from dataclasses import replace

import pytest

from benchmlml import InputError, Suite
from benchmlml.experiment.config_file import from_suite
from benchmlml.registry.discovery import get_registry
from tests.helpers.workspace import SMALL

PLUGIN_SOURCE = """
import benchmlml
print("output during import")

@benchmlml.hookimpl
def benchmlml_register_algorithms(register):
    register(benchmlml.Algorithm({name!r}, "models:A", "A test"))
    {suffix}
"""


def make_plugin_source(name, suffix=""):
    return PLUGIN_SOURCE.format(name=name, suffix=suffix)


def test_failing_and_conflicting_plugins_are_named_and_the_others_work(workspace):
    workspace.install_plugin("cannot-import", "import no_such_module")
    workspace.install_plugin("exits", make_plugin_source("partial", "raise SystemExit('bye')"))
    workspace.install_plugin("undecorated", make_plugin_source("unseen").replace("@benchmlml.hookimpl", ""))
    workspace.install_plugin("first-duplicate", make_plugin_source("duplicate"))
    workspace.install_plugin("second-duplicate", make_plugin_source("duplicate"))
    workspace.install_plugin("valid", make_plugin_source("custom"))
    workspace.env["PYTHONPATH"] += f":{workspace.directory}"

    names = {
        record["name"] for record in json.loads(workspace.run_command("list", "algorithms", "--json").stdout)
    }
    assert {"custom", "cnsf"} <= names
    assert not {"duplicate", "partial"} & names
    plugins = {
        item["distribution"]: item
        for item in json.loads(workspace.run_command("list", "plugins", "--json").stdout)
    }
    assert "no_such_module" in plugins["cannot-import"]["error"]
    assert "hookimpl" in plugins["undecorated"]["error"]
    assert (plugins["valid"]["version"], plugins["valid"]["algorithms"]) == ("1.0", ["custom"])

    message = workspace.run_command("run", "-a", "duplicate", "-d", SMALL, status=2).stderr.splitlines()[-1]
    assert "first-duplicate 1.0" in message
    assert "second-duplicate 1.0" in message
    assert "cannot-import 1.0" in workspace.run_command("run", "-a", "custom", "-d", SMALL).stderr
    assert workspace.count_new_fits() == {"A": 5}

    workspace.env["BENCHMLML_PLUGINS"] = "second_duplicate"
    assert [
        record["name"] for record in json.loads(workspace.run_command("list", "algorithms", "--json").stdout)
    ] == ["duplicate"]
    workspace.env["BENCHMLML_PLUGINS"] = "vald"
    assert "Did you mean 'valid'" in workspace.run_command("list", status=2).stderr


def test_datasets_suites_readers_and_later_metrics_come_through_their_hooks(workspace):
    workspace.install_plugin(
        "extras",
        """
        import benchmlml

        def load(path=None):
            return benchmlml.load_dataset("causal", rows=int(path.read_text()) if path else 30)

        @benchmlml.hookimpl
        def benchmlml_register_datasets(register):
            register(benchmlml.DatasetSource("thirty", "extras:load", "Thirty rows"))

        @benchmlml.hookimpl
        def benchmlml_register_readers(register):
            register(benchmlml.Reader("count", [".count"], load))

        @benchmlml.hookimpl
        def benchmlml_register_suites(register):
            register(benchmlml.Suite("custom-suite", ["models.py:A"], ["thirty"], folds=2, split="modulo"))
        """,
    )
    workspace.run_command(
        "run", "--suite", "custom-suite", "-d", workspace.write_file("forty.count", "40"), "-o", "out"
    )
    assert workspace.count_new_fits() == {"A": 4}
    workspace.install_plugin(
        "row-count",
        """
        import benchmlml

        @benchmlml.hookimpl
        def benchmlml_register_metrics(register):
            register(benchmlml.Metric("test_rows", lambda Y, scores, predictions: len(Y), True))
            register(benchmlml.Metric("faulty", lambda Y, scores, predictions: 1 / 0, True))
        """,
    )
    (workspace.directory / "forty.count").unlink()
    assert {(row["dataset"], float(row["test_rows"])) for row in workspace.export_rows()} == {
        ("thirty", 15),
        ("forty", 20),
    }
    assert "ZeroDivisionError" in workspace.run_command("report", "out").stdout
    assert not workspace.count_new_fits()


@pytest.mark.parametrize("suite", list(get_registry().suites), ids=lambda suite: suite.name)
def test_a_suite_names_only_what_is_registered(suite):
    registry = get_registry()
    assert {config.algorithm for config in from_suite(suite).algorithms} <= set(
        registry.algorithms.list_names()
    )
    assert set(suite.datasets) <= set(registry.datasets.list_names())
    assert set(suite.metrics) <= set(registry.metrics.list_names())


def test_a_suite_can_label_an_algorithm_with_parameters():
    (config,) = [item for item in from_suite(get_registry().suites["cnsf-paper"]).algorithms if item.label]
    assert (config.algorithm, config.label) == ("lsf-ci", "lsf-ci-paper")
    assert config.params == {"alpha": 1024, "beta": 256, "theta": 1 / 256}


def test_a_suite_keeps_any_protocol_option_and_an_unknown_one_is_rejected_on_use():
    suite = Suite("holdout", "ridge", "digits", split="holdout", train_fraction=0.6, folds=None)
    assert (suite.algorithms, suite.protocol) == (("ridge",), {"split": "holdout", "train_fraction": 0.6})
    assert from_suite(replace(suite, name="copy")).protocol.train_fraction == 0.6
    with pytest.raises(InputError, match="Did you mean 'folds'"):
        from_suite(Suite("typo", "ridge", "digits", fold=3))
