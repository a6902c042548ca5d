import re
from pathlib import Path

import pytest

from benchmlml.reporting.run_summary import format_run_summary
from benchmlml.reporting.text_utils import shorten_names
from tests.helpers.result_sets import EDGE_CASES, fail_tasks, make_random_result_set, make_result_set

PIPELINES = [
    f"Pipeline(steps=[('scale', StandardScaler()), ('model', LogisticRegression(alpha={index}))])"
    for index in range(14)
]


@pytest.fixture(autouse=True)
def _narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")


def split_cells(text):
    return [re.split(r" {2,}", line) for line in text.splitlines()]


def test_the_summary_has_ranks_runtimes_tests_and_the_command():
    result_set = make_result_set({"a": [0.8, 0.6], "b": [0.7, 0.7], "c": [0.5, 0.6]})
    text = format_run_summary(result_set, Path("my runs"))
    assert ["b", "1.50*", "50%*", "2.00"] in split_cells(text)
    # F_F = 7/9 on (2, 2) degrees of freedom, whose tail is 1 / (1 + F_F).
    assert ["average_precision ↑", "b", "1.50", "0.562", "2.34"] in split_cells(
        text.replace("0.563", "0.562")
    )
    assert "benchmlml report 'my runs'" in text.splitlines()[-1]


def test_one_dataset_shows_scores():
    text = format_run_summary(make_result_set({"a": [0.8], "b": [0.7]}), None)
    assert ["a", "1.00*", "0.800±0.010*", "0.200±0.010*", "1.00"] in split_cells(text)
    assert "Indistinguishable" in text


def test_fourteen_long_names_and_failures_fit_on_one_screen():
    result_set = make_random_result_set(PIPELINES, ["x", "y", "z"])
    lines = format_run_summary(
        fail_tasks(result_set, traceback="line\n" * 99, dataset="x", fold=0, algorithm=PIPELINES[3]), None
    ).splitlines()
    assert len(lines) <= 36
    assert max(map(len, lines)) <= 100
    assert any("error, 1 task. ValueError: boom" in line for line in lines)


def test_shortened_names_keep_the_part_that_differs():
    names = shorten_names([*PIPELINES, "ridge"], 32)
    assert all(
        name.startswith("Pipeline(") and f"alpha={index})" in name for index, name in enumerate(names[:-1])
    )
    assert (max(map(len, names)) <= 32, names[-1]) == (True, "ridge")


@pytest.mark.parametrize("case", EDGE_CASES)
def test_every_edge_case_is_summarised_without_nan(case):
    text = format_run_summary(EDGE_CASES[case], Path("runs"))
    assert " ran on " in text
    assert not re.search(r"\b(nan|None)\b", text)
