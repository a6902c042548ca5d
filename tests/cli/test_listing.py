import json

import pytest
from click.testing import CliRunner

from benchmlml import Algorithm
from benchmlml.cli import main
from benchmlml.registry.collection import Plugin
from benchmlml.registry.discovery import get_registry


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_list_shows_every_category_and_marks_reconstructions():
    lines = invoke("list").stdout.splitlines()
    assert {"cnsf", "yeast-mv", "quick", "coverage"} <= {line.split()[0] for line in lines if line}
    assert next(line for line in lines if "ff-mlla" in line).endswith("(reconstruction)")


def test_info_gives_an_algorithms_defaults_and_a_files_properties(tmp_path):
    properties = json.loads(invoke("info", "cnsf", "--json").stdout)
    assert (properties["params"]["alpha"], max(properties["grid"]["beta"])) == (0.001, 10**4)
    assert "10.1007/s11063-024-11439-w" in invoke("info", "cnsf").stdout
    path = tmp_path / "small.csv"
    path.write_text("x,y,z,a,b\n0.5,1.5,2,1,0\n0.1,0.5,7,1,1\n0.7,2.5,4,0,0\n")
    properties = json.loads(invoke("info", path, "--labels", "-2", "--views", "2,1", "--json").stdout)
    assert [properties[key] for key in ("rows", "views", "label_names", "cardinality")] == [
        3,
        [2, 1],
        ["a", "b"],
        1,
    ]


def test_an_algorithm_with_a_missing_library_is_shown_with_the_install_command(monkeypatch):
    requires = {"json": "unused", "absent_library.core": "pip install absent-library"}
    record = Algorithm("optional", "absent_library:Model", "A test", requires=requires)
    registration = [(record, Plugin("test", "test", "1", "test"))]
    monkeypatch.setitem(get_registry().algorithms._registrations, record.name, registration)
    assert "A test (not installed: pip install absent-library)\n" in invoke("list", "algorithms").stdout
    result = invoke("info", "optional")
    assert result.exit_code == 0
    assert "missing requirements  absent_library.core: pip install absent-library" in result.stdout


def test_info_shows_the_missing_rates_of_a_dataset():
    properties = json.loads(invoke("info", "shared-private[rows=50,missing_views=0.3]", "--json").stdout)
    assert properties["missing_views"] == 0.3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["info", "yest"], "Did you mean 'yeast'"),
        (["lst"], "Did you mean 'list'"),
        (["run", "--suite", "quik"], "Did you mean 'quick'"),
        (["run", "-a", "cnsf", "-d", "digts"], "Did you mean 'digits'"),
        (["run", "-a", "cnsf[beta=x]", "-d", "causal"], "beta must be"),
        (["run", "--folds", "1"], "folds must be"),
        (["run", "--timeout", "0"], "timeout must be"),
        (["run", "--tune", "2", "--tune-metric", "f1"], "Unknown metric"),
        (["run", "-a", "mmsf", "-d", "causal", "--device", "abacus"], "abacus"),
        (["sweep", "cnsf", "causal", "--vary", "nothing=1,2"], "no parameter 'nothing'"),
        (["new-plugin", "my method"], "cannot name"),
        (["new-plugin", "json"], "already called"),
    ],
)
def test_wrong_usage_exits_with_2_and_one_message(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())
