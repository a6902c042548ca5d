"""Tasks run again when a file or package that their code reads has changed."""

import shutil
import sys

import pytest

from tests.helpers.workspace import SMALL, drop_timing_columns

READ_CONFIG = """
import json, pathlib
NOISE = json.loads(pathlib.Path(__file__).with_name("config.json").read_text())
"""


def run_and_count_fits(workspace, model="A"):
    workspace.run_models(model, extra=["--jobs", 1])
    return workspace.count_new_fits()["A"]


def test_an_edited_configuration_reruns_and_restoring_it_restores_the_results(workspace):
    workspace.write_file("helper.py", READ_CONFIG)
    exports = []
    for value, fit_count in [("1", 2), ("1", 0), ("9", 2), ("9", 0), ("5", 2), ("1", 0), ("9", 0)]:
        workspace.write_file("config.json", value)
        assert run_and_count_fits(workspace) == fit_count
        exports.append(drop_timing_columns(workspace.export_rows()))
    assert exports[0] == exports[5] != exports[2] == exports[6]
    assert len(exports[2]) == 2


def test_an_edited_configuration_supersedes_the_variants_that_are_not_rerun(workspace):
    def list_algorithms():
        return {row["algorithm"] for row in workspace.export_rows()}

    variant = "A[code='pass']"
    workspace.write_file("helper.py", READ_CONFIG)
    workspace.write_file("config.json", "1")
    workspace.run_models(variant)
    workspace.run_models("A")
    both = list_algorithms()
    assert len(both) == 2
    workspace.write_file("config.json", "9")
    assert "code=pass" in workspace.run_models("A").stderr
    assert list_algorithms() == {"models.py:A"}
    workspace.write_file("config.json", "1")
    workspace.count_new_fits()
    assert run_and_count_fits(workspace) == 0
    assert list_algorithms() == both


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("open('weights.txt').read()", "weights.txt"),
        ("np.loadtxt(os.path.abspath('weights.txt'))", "weights.txt"),
        ("os.chdir('temporary'); os.close(os.open(b'../weights.txt', os.O_RDONLY))", "weights.txt"),
        ("import runpy; runpy.run_path('settings.py')", "settings.py"),
        ("__import__('set' + 'tings')", "settings.py"),
    ],
)
def test_each_way_of_reading_a_file_in_fit_is_recorded(workspace, code, name):
    model = f"A[code={code!r}]"
    workspace.write_file(name, "1")
    assert run_and_count_fits(workspace, model) >= 2
    workspace.write_file("unrelated.txt", "1")
    assert run_and_count_fits(workspace, model) == 0
    workspace.write_file(name, "22")
    assert run_and_count_fits(workspace, model) >= 2


def test_creating_a_file_that_the_code_tried_to_open_reruns(workspace):
    workspace.write_file(
        "helper.py", "try:\n    NOISE = int(open('noise').read())\nexcept OSError:\n    NOISE = 1\n"
    )
    assert [run_and_count_fits(workspace) for _ in range(2)] == [2, 0]
    workspace.write_file("noise", "3")
    assert run_and_count_fits(workspace) == 2


def test_a_file_that_a_parameter_names_is_recorded_without_being_opened(workspace):
    workspace.write_file(
        "os.sep", "1"
    )  # The parameter `code` is both a valid statement and this file's name.
    assert [run_and_count_fits(workspace, "A[code='os.sep']") for _ in range(2)] == [2, 0]
    workspace.write_file("os.sep", "2")
    assert run_and_count_fits(workspace, "A[code='os.sep']") == 2


def test_files_that_the_code_writes_cause_no_rerun(workspace):
    workspace.write_file("count", "")
    code = (
        "text = open('count').read(); open('count', 'w').write(text + 'x'); "
        "import tempfile; file = tempfile.NamedTemporaryFile(); open(file.name).read(); "
        "time.sleep(0.02); os.system('echo $$ > checkpoint'); open('checkpoint').read()"
    )
    assert [run_and_count_fits(workspace, f"A[code={code!r}]") for _ in range(2)] == [2, 0]


def test_a_copy_of_the_code_with_another_configuration_reruns(workspace):
    workspace.write_file("helper.py", READ_CONFIG)
    workspace.write_file("config.json", "1")
    assert run_and_count_fits(workspace) == 2
    workspace.write_file("copy/config.json", "9")
    for name in ("models.py", "helper.py"):
        shutil.copy(workspace.directory / name, workspace.directory / "copy")
    workspace.run_command("run", "-a", "copy/models.py:A", *workspace.build_arguments()[1:])
    assert workspace.count_new_fits() == {"A": 2}


@pytest.mark.parametrize("changed_file", ["outer_package/__init__.py", "inner_package/constants.py"])
def test_changed_code_in_site_packages_reruns_under_the_same_version(workspace, monkeypatch, changed_file):
    source = (workspace.directory / "models.py").read_text()
    files = {
        "outer_package/__init__.py": source.replace(
            "import helper", "from inner_package import constants as helper"
        ),
        "outer_package-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: outer_package\nVersion: 1.0\n",
        "inner_package/__init__.py": "",
        "inner_package/constants.py": "NOISE = 1\n",
    }
    for name, text in files.items():
        workspace.write_file(f"site-packages/{name}", text)
    monkeypatch.syspath_prepend(workspace.directory / "site-packages")

    def run_package():
        workspace.run_command("run", "-a", "outer_package:A", "-d", SMALL, "--split", "random", "-o", "out")
        for name in [name for name in sys.modules if name.startswith(("outer_package", "inner_package"))]:
            del sys.modules[name]
        return workspace.count_new_fits()["A"], workspace.export_rows()[0]["average_precision"]

    fit_count, score = run_package()
    assert (fit_count, run_package()) == (5, (0, score))
    edited = files[changed_file].replace("NOISE = 1", "NOISE = 9").replace("(1 + self.k)", "(9 + self.k)")
    workspace.write_file(f"site-packages/{changed_file}", edited)
    fit_count, new_score = run_package()
    assert fit_count == 5
    assert new_score != score
