"""Whole commands against those of release 0.1.0, on the same machine and libraries."""

import io
import json
import subprocess
import sys
import tarfile
import tomllib

import numpy as np
import pandas as pd
import pytest

from benchmlml.kit import dense
from tests.helpers.commands import measure_command
from tests.helpers.data import TESTS, load_real_dataset

RELEASED_COMMIT = "e98eb09"
GROUP = "Against release 0.1.0"


@pytest.fixture(scope="module")
def released_source(tmp_path_factory):
    """The released commit, with the entry points that installing it would register."""
    archive = subprocess.run(["git", "archive", RELEASED_COMMIT], cwd=TESTS.parent, capture_output=True)
    if archive.returncode:
        pytest.skip(f"The history does not contain {RELEASED_COMMIT}.")
    directory = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(directory)
    metadata = directory / "benchmlml-0.1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: benchmlml\nVersion: 0.1.0\n")
    entry_points = tomllib.loads((directory / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = [f"{name} = {entry_points['benchmlml'][name]}" for name in entry_points["benchmlml"]]
    (metadata / "entry_points.txt").write_text("\n".join(["[benchmlml]", *lines]))
    return directory


def record_speed_up(figure, case, current_seconds, released_seconds, target):
    detail = f"{current_seconds:.3g} s against {released_seconds:.3g} s"
    figure(GROUP, case, released_seconds / current_seconds, "x faster", at_least=target, detail=detail)


def measure_run(arguments, directory, source_directory):
    """Return the seconds of a run on one core, and its exported tasks."""
    for name, options in (
        ("compilation", ["-a", "clml", "-a", "ff-mlla", "-d", "causal"]),
        ("timed", arguments),
    ):
        seconds, _ = measure_command(
            "run", *options, "--jobs", 1, "-o", directory / name, source_directory=source_directory
        )
    return seconds, pd.read_csv(io.BytesIO(measure_command("export", directory / "timed")[1]))


def test_cnsf_paper_suite(released_source, figure, tmp_path):
    load_real_dataset("arts")
    (current_seconds, current), (released_seconds, released) = (
        measure_run(["--suite", "cnsf-paper"], tmp_path / name, source)
        for name, source in (("current", None), ("released", released_source))
    )
    record_speed_up(figure, "run --suite cnsf-paper", current_seconds, released_seconds, 2)
    actual, expected = (
        tasks.groupby(["algorithm", "dataset"])["average_precision"].mean() for tasks in (current, released)
    )
    pd.testing.assert_series_equal(actual, expected, atol=0.001, rtol=0)


@pytest.mark.parametrize("algorithm", ["tm3l[sigma=1]", "imvwl[alpha=0.01]", "icm2l[alpha=0.6]"])
def test_one_wide_view(released_source, figure, tmp_path, algorithm):
    """Both releases get the same parameters, and fit the first four fifths of slashdot."""
    data = load_real_dataset("slashdot")
    np.savez(tmp_path / "train.npz", X=dense(data.X[:3000]), Y=data.Y[:3000])
    np.savez(tmp_path / "test.npz", X=dense(data.X[3000:]), Y=data.Y[3000:])
    dataset = f"{tmp_path / 'train.npz'}[test={tmp_path / 'test.npz'}]"
    current, released = (
        measure_run(["-a", algorithm, "-d", dataset, "--split", "given"], tmp_path / name, source)[1].iloc[0]
        for name, source in (("current", None), ("released", released_source))
    )
    seconds = (task["fit_seconds"] + task["predict_seconds"] for task in (current, released))
    record_speed_up(figure, f"{algorithm} on slashdot", *seconds, 5)
    assert current["average_precision"] == pytest.approx(released["average_precision"], abs=0.01)


def test_report_directory(released_source, figure, tmp_path):
    code = f"import pathlib, tests.stored as s; s.write_study(pathlib.Path({str(tmp_path / 'run')!r}), 9, 5)"
    subprocess.run([sys.executable, "-c", code], cwd=released_source, check=True)
    seconds, reports = {}, {}
    for name, source in (("current", None), ("released", released_source)):
        measure_command("report", tmp_path / "run", source_directory=source)  # Compiles the bytecode.
        seconds[name], _ = measure_command(
            "report", tmp_path / "run", "-o", tmp_path / name, source_directory=source
        )
        report = json.loads((tmp_path / name / "report.json").read_bytes())
        reports[name] = (report["overall"], {path.stem for path in (tmp_path / name).glob("figures/*.pdf")})
    assert reports["current"] == reports["released"]
    record_speed_up(figure, "report -o DIR", seconds["current"], seconds["released"], 3)
