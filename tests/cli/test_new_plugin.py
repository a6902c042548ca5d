import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from click.testing import CliRunner

from benchmlml.cli import main

NAMES = {"algorithm": "my-method", "torch": "my-network", "dataset": "my-data", "metric": "my-metric"}


def run_python(directory, *arguments):
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(directory / "site")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def run_command(directory, *arguments):
    return run_python(directory, "-m", "benchmlml", *arguments).stdout


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A directory with one generated plugin of each type, installed in `site`."""
    directory = tmp_path_factory.mktemp("plugins")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        for plugin_type, name in NAMES.items():
            assert CliRunner().invoke(main, ["new-plugin", name, "--kind", plugin_type]).exit_code == 0
    options = ["--no-index", "--no-build-isolation", "--no-compile", "--target", "site"]
    run_python(directory, "-m", "pip", "install", *options, *(f"./{name}" for name in NAMES.values()))
    return directory


def test_an_existing_directory_is_not_modified(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(main, ["new-plugin", "my-method"])
    project = tomllib.loads((tmp_path / "my-method/pyproject.toml").read_text())["project"]
    assert project["requires-python"] == ">=3.14"
    model = tmp_path / "my-method/my_method/model.py"
    model.write_text(edited := model.read_text() + "# Edited.\n")
    result = CliRunner().invoke(main, ["new-plugin", "my-method"])
    assert (result.exit_code, model.read_text()) == (2, edited)
    assert "already exists" in result.stderr


def test_list_shows_the_plugins_without_importing_numerical_libraries(directory):
    result = run_python(directory, "-X", "importtime", "-m", "benchmlml", "list")
    assert all(name in result.stdout for name in NAMES.values())
    modules = set(re.findall(r"\| +(\w+)\S*$", result.stderr, re.MULTILINE))
    assert "pluggy" in modules
    assert not {"numpy", "sklearn", "torch"} & modules


def test_the_generated_tests_pass(directory):
    output = run_python(directory, "-m", "pytest", "--import-mode=importlib", *NAMES.values()).stdout
    assert f"{2 * 14 + 2 + 2} passed" in output


def test_the_plugins_reach_the_leaderboard_and_their_results_open_without_them(directory, tmp_path):
    shutil.copytree(directory / "site", tmp_path / "site")
    algorithms = ["-a", "my-method", "-a", "prior"]
    run_command(
        tmp_path, "run", *algorithms, "-d", "my-data[rows=60]", "--tune=2", "--folds=2", "--jobs=1", "-oout"
    )
    run_command(tmp_path, "leaderboard", "out", "--metric", "my-metric", "-o", "page")
    page = (tmp_path / "page/index.html").read_text("utf-8")
    assert "my-method 0.1.0" in page
    assert "my-metric" in page

    report = run_command(tmp_path, "report", "out")
    shutil.rmtree(tmp_path / "site")
    assert "my-method" in report
    assert run_command(tmp_path, "report", "out") == report
