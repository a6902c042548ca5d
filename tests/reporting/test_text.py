import re
import subprocess
import sys
from dataclasses import replace

import pytest
from rich.cells import cell_len

from benchmlml import InputError
from benchmlml.reporting.builder import ReportBuilder, format_text_report
from benchmlml.reporting.run_summary import format_run_summary
from benchmlml.reporting.writer import build_result_report, render_report
from tests.helpers.result_sets import (
    AP,
    EDGE_CASES,
    LOSS,
    SERVER,
    SPECIAL_NAMES,
    add_sweep,
    drop_tasks,
    edit_algorithm,
    edit_dataset,
    edit_tasks,
    fail_tasks,
    make_random_result_set,
    make_result_set,
    make_result_set_with_failures,
)

THREE = make_result_set({"a": [0.8, 0.6], "b": [0.7, 0.7], "c": [0.5, 0.6]})


@pytest.fixture(autouse=True)
def _wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")


def find_rows(result_set, name):
    """Return the cells of each table row that starts with `name`."""
    lines = [re.split(r" {2,}", line) for line in format_text_report(result_set).splitlines()]
    return [cells[1:] for cells in lines if cells[0] == name]


def format_one_line(result_set, **options):
    return " ".join(format_text_report(result_set, **options).split())


def test_means_deviations_ranks_and_the_best():
    precision, loss, seconds = find_rows(THREE, "d1")
    assert precision == ["0.600±0.010 (2.5)", "0.700±0.010 (1)*", "0.600±0.010 (2.5)"]
    assert loss == ["0.400±0.010 (2.5)", "0.300±0.010 (1)*", "0.400±0.010 (2.5)"]
    assert seconds == ["1.00*", "2.00", "3.00"]
    assert find_rows(THREE, "Average rank") == [["1.75", "1.50*", "2.75"]] * 2
    assert find_rows(THREE, "b") == [["1.50*", "50%*", "1.50*", "1.50*"]]


def test_statistics_come_before_the_runtimes():
    # Rank sums 3.5, 3 and 5.5 give χ² = 1.75, and F_F = 1.75 / (4 − 1.75).
    text = format_one_line(THREE)
    parts = ["F_F = 0.778; critical value F(2, 2) = 19.000", "CD = 2.344", "{b, a, c}", "Runtimes"]
    assert sorted(parts, key=text.index) == parts


def test_ranks_use_unrounded_means():
    assert find_rows(make_result_set({"a": [0.70001], "b": [0.70002]}), "d0")[0] == [
        "0.700±0.010 (2)",
        "0.700±0.010 (1)*",
    ]


@pytest.mark.parametrize("status", ["error", "timeout", "out-of-memory"])
def test_one_failed_fold_ranks_last_and_is_shown(status):
    result_set = fail_tasks(
        THREE, status, traceback="Traceback:\n  line 7", algorithm="a", dataset="d0", fold=2
    )
    assert find_rows(result_set, "d0")[0] == [f"{status} (3)", "0.700±0.010 (1)*", "0.500±0.010 (2)"]
    text = format_one_line(result_set)
    assert "failed on any fold of a dataset ranks last there" in text
    assert f"a on d0 (fold 2): {status}, 1 task. ValueError: boom Traceback: line 7" in text


def test_a_repeated_message_is_shown_once():
    result_set = edit_tasks(fail_tasks(THREE, algorithm="a"), {"algorithm": "b"}, warnings=["Slow going"] * 2)
    text = format_one_line(result_set)
    assert (text.count("ValueError: boom"), text.count("Slow going")) == (1, 1)
    assert "a on d0 and d1: error, 6 tasks." in text


@pytest.mark.parametrize(
    ("result_set", "cell"),
    [
        (drop_tasks(THREE, algorithm="a", dataset="d1"), "not run"),
        (drop_tasks(THREE, algorithm="a", dataset="d1", fold=0), "incomplete 2/3"),
        (fail_tasks(THREE, "unsupported", "Needs two views.", algorithm="a", dataset="d1"), "unsupported"),
        (edit_tasks(THREE, {"algorithm": "a", "dataset": "d1"}, metrics={}), "n/a"),
    ],
)
def test_an_algorithm_with_only_half_of_the_datasets_is_not_ranked(result_set, cell):
    assert find_rows(result_set, "d1")[0][2] == cell
    assert find_rows(result_set, "Average rank")[0] == ["1.00*", "2.00", "–"]
    assert "Not ranked, for lack of a result on every ranked dataset: a." in format_one_line(result_set)
    assert "Failures" not in format_one_line(result_set)


def test_a_dataset_that_nothing_reached_is_left_out_of_the_ranks():
    result_set = drop_tasks(THREE, dataset="d1")
    assert find_rows(result_set, "Average rank")[0] == ["1.00*", "2.00", "3.00"]
    assert "since no algorithm has a score there: d1." in format_one_line(result_set)


def test_a_metric_missing_on_one_fold_is_averaged_over_the_rest_and_marked():
    result_set = edit_tasks(THREE, {"dataset": "d0", "fold": 0}, metrics={LOSS: 0.5})
    assert find_rows(result_set, "d0")[0][0] == "0.805±0.007‡ (1)*"


def test_overall_ranks_are_among_the_algorithms_that_have_every_metric():
    result_set = edit_tasks(THREE, {"algorithm": "b", "dataset": "d0"}, metrics={AP: 0.99})
    assert [find_rows(result_set, name) for name in "bc"] == [[], [["1.75", "50%", "1.75", "1.75"]]]


def test_a_dataset_where_nothing_beats_label_frequency_is_flagged():
    first, second = THREE.datasets
    datasets = [
        replace(first, frequency_baseline={AP: 0.79, LOSS: 0.1}),
        replace(second, frequency_baseline={AP: 0.7, LOSS: 0.31}),
    ]
    flags = re.findall(
        r"by frequency in (\w+) on (.*?\))\.", format_one_line(replace(THREE, datasets=datasets))
    )
    assert flags == [(AP, "d1 (0.700)"), (LOSS, "d0 (0.100)")]


def test_runtimes_of_different_machines_are_marked_and_have_no_best():
    result_set = edit_tasks(THREE, {"algorithm": "c"}, machine=SERVER)
    assert find_rows(result_set, "d0")[-1] == ["1.00 [A]", "2.00 [A]", "3.00 [B]"]
    assert "[B] Other CPU, Linux, 8 threads, cpu." in format_one_line(result_set)


def test_a_sweep_is_tabulated_and_changes_no_rank():
    points = [({"x": x, "y": y}, 0.9 + x / 1000 + y / 100) for x in (10, 2) for y in (1, 5)]
    result_set = add_sweep(THREE, "a", points)
    assert find_rows(result_set, "Average rank") == find_rows(THREE, "Average rank")
    assert find_rows(result_set, "2")[0] == ["0.912±0.010", "0.952±0.010"]
    assert format_one_line(result_set).index("0.912") < format_one_line(result_set).index("0.920")
    with pytest.raises(InputError, match="not among the algorithms"):
        format_text_report(result_set, control=result_set.algorithms[-1].name)


def test_control_adds_the_tests_against_it():
    result_set = edit_algorithm(
        make_random_result_set(list("abc"), [f"d{j}" for j in range(12)]), "c", provenance="reconstruction"
    )
    text = format_one_line(result_set, control="c")
    assert re.search(r"against the control, c† .* a -2\.00 better 12 0 0 <0.001 <0.001", text)
    assert "Bayesian signed-rank test against c†" in text
    assert "Bonferroni" not in format_one_line(result_set)


def test_names_and_notes_stay_text_and_columns_stay_aligned():
    text = format_text_report(make_result_set_with_failures())
    assert all(name in text for name in [*SPECIAL_NAMES, "A note & <i>more</i>."])
    assert "\x1b" not in text
    table = text[text.index("Dataset  ") :].splitlines()[:8]
    assert len(set(map(cell_len, table))) == 1


def test_a_wide_table_is_split_to_fit_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result_set = make_random_result_set([f"method-{n}" for n in range(11)], ["d0", "d1"])
    assert max(map(len, format_text_report(result_set).splitlines())) <= 80
    assert format_text_report(result_set).count("±0.010") == 11 * 2 * 2


@pytest.mark.parametrize("case", EDGE_CASES)
@pytest.mark.parametrize("output_format", ["text", "markdown", "latex", "json"])
def test_every_shape_reports_without_nan(case, output_format):
    text = render_report(build_result_report(ReportBuilder(EDGE_CASES[case])), output_format, full=True)
    assert "d0" in text
    assert not re.search(r"\b(nan|NaN|None)\b", text)


def test_the_text_report_imports_no_slow_library():
    code = "import sys, benchmlml.api.results, benchmlml.reporting.writer; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "matplotlib", "sklearn", "scipy.stats", "jinja2"} & set(loaded.split())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"split": "holdout", "repeats": 4},
            "70% training, 15% validation and 15% test rows, repeated 4 times",
        ),
        ({"split": "holdout", "validation_fraction": 0}, "into 70% training and 30% test rows"),
        ({"split": "time"}, "3 expanding time windows"),
        ({"threshold": "per-label"}, "one threshold per label, fitted on validation or inner out-of-fold"),
        ({"threshold": "top-2"}, "the 2 top-scoring labels"),
        ({"tune": 8}, "No parameter was tuned"),
    ],
)
def test_the_protocol_paragraph_states_each_option(options, expected):
    assert expected in format_one_line(replace(THREE, protocol=replace(THREE.protocol, **options)))


def test_the_protocol_paragraph_names_what_was_tuned_grouped_and_hidden():
    result_set = replace(THREE, protocol=replace(THREE.protocol, tune=8))
    result_set = edit_tasks(result_set, {"algorithm": "b"}, candidate_count=8)
    result_set = edit_dataset(result_set, "d0", group_count=9)
    text = format_one_line(edit_dataset(result_set, "d1", is_incomplete=True, missing_views=0.5))
    assert "The parameters of b were chosen" in text
    assert "Not tuned: a and c." in text
    assert "On d0, the rows of each group stayed on one side" in text
    assert "On d1, 50% of the views were hidden" in text


def test_notes_masks_and_the_gpu_are_reported():
    result_set = edit_dataset(THREE, "d0", notes=["The column 'id' is left out."])
    result_set = edit_tasks(
        result_set, {"algorithm": "b"}, notes=["One model per label."], ignored_masks=["view_mask"]
    )
    result_set = edit_tasks(
        result_set, {}, machine=replace(SERVER, device="cuda", gpu="H100"), peak_device_memory_mb=321.0
    )
    full_text = render_report(build_result_report(ReportBuilder(result_set)), "text", full=True)
    for text in (full_text, format_run_summary(result_set, None)):
        assert "d0: The column 'id' is left out." in text
        assert "b§: One model per label." in text
        assert "§ Could not use every mask" in text
    assert re.search(r"Peak GPU memory.*?321.*?cuda \(H100\)", full_text, re.S)
