from dataclasses import replace

import pytest

from benchmlml.api.results import Results
from benchmlml.results.summary import Summary
from tests.helpers.result_sets import (
    AP,
    drop_tasks,
    edit_dataset,
    fail_tasks,
    make_random_result_set,
    make_result_set,
)


def make_partial_results(**states):
    """One character per dataset stands for a score (x), not run (.), unsupported (u) or failed (f)."""
    datasets = list(map(str, range(len(next(iter(states.values()))))))
    result_set = make_random_result_set(list(states), datasets)
    for algorithm, row in states.items():
        for dataset, state in zip(datasets, row, strict=True):
            if state == ".":
                result_set = drop_tasks(result_set, algorithm=algorithm, dataset=dataset)
            elif state != "x":
                status = "unsupported" if state == "u" else "error"
                result_set = fail_tasks(result_set, status, algorithm=algorithm, dataset=dataset)
    return result_set


@pytest.mark.parametrize(
    ("states", "algorithms", "datasets"),
    [
        ({"a": "xxx.", "b": "xxx.", "c": "xxxx"}, "abc", "012"),
        ({"a": "x...", "b": "x...", "c": "xxxx"}, "abc", "0"),
        ({"a": "xxxx", "b": "xxxx", "c": "x..."}, "ab", "0123"),
        ({"a": "xxxx.", "b": "xxxx.", "c": "....x"}, "ab", "0123"),
        ({"a": "xxxxx", "b": "xxxxx", "c": "xxxxx", "d": "xxx.."}, "abcd", "012"),
        ({"a": "xxxxx", "b": "xxxxx", "c": "xxxxx", "d": "xxxuu"}, "abc", "01234"),
        ({"a": "xxxx", "b": "xxxx", "c": "xfff"}, "abc", "0123"),
        ({"a": "xxx.", "b": ".xxx"}, "ab", "12"),
        ({"a": "xx..", "b": "..xx"}, "", ""),
    ],
)
def test_the_ranked_algorithms_and_datasets(states, algorithms, datasets):
    assert Summary(make_partial_results(**states)).coverage[AP] == (list(algorithms), list(datasets))


def test_the_report_says_what_is_left_out():
    text = " ".join(str(Results(make_partial_results(a="xxx.", b="xxx.", c="xxxx"))).split())
    assert "Left out of the ranks, since not every ranked algorithm has a result there: 3." in text


def test_pinned_datasets_are_never_dropped_for_a_partial_entry():
    summary = Summary(make_partial_results(a="xxxx", b="xxxx", c="xxx."), pinned_datasets=True)
    assert summary.coverage[AP] == (list("ab"), list("0123"))


@pytest.fixture
def variants():
    result_set = make_result_set({"a": [0.9, 0.8, 0.7, 0.1], "b": [0.8, 0.7, 0.3, 0.2]})
    for name, rate in (("d0", 0.0), ("d1", 0.5), ("d2", 0.3)):
        result_set = edit_dataset(result_set, name, variant_of="base", missing_views=rate)
    return result_set


def test_variants_of_one_dataset_count_once(variants):
    comparison = Results(variants).comparison()
    assert comparison.scores.tolist() == [pytest.approx([0.8, 0.6]), pytest.approx([0.1, 0.2])]
    assert comparison.average_ranks == {"a": 1.5, "b": 1.5}
    assert "base (mean of 3 variants)" in str(Results(variants))
    assert not Results(variants).comparison(datasets=["base"]).is_testable


def test_variants_have_readable_labels_and_are_renamed_with_their_base(tmp_path):
    names = ["base[missing_views=0.0]", "base[missing_views=0.5]"]
    result_set = make_result_set({"a": [0.9, 0.8], "b": [0.8, 0.7]}, names)
    for name, rate in zip(names, (0.0, 0.5), strict=True):
        result_set = edit_dataset(result_set, name, variant_of="base", missing_views=rate)
    Results(result_set).write_report(tmp_path / "r.md", datasets=["base=New"])
    text = (tmp_path / "r.md").read_text("utf-8")
    assert "New (50% views missing)" in text
    assert "base" not in text


def test_the_score_is_drawn_against_the_missing_rate(variants):
    line, _, [bars] = Results(variants).figure(f"missing-rate-{AP}").axes[0].containers[1]
    assert line.get_xydata().round(9).tolist() == [[0, 0.8], [0.3, 0.3], [0.5, 0.7]]
    assert bars.get_segments()[1][:, 1].tolist() == pytest.approx([0.29, 0.31])


def test_two_varied_rates_get_one_panel_per_fixed_rate(variants):
    rates = [(0.1, 0.2), (0.5, 0.2), (0.1, 0.4), (0.5, 0.4)]
    datasets = [
        replace(info, variant_of="base", missing_views=views, missing_labels=labels)
        for info, (views, labels) in zip(variants.datasets, rates, strict=True)
    ]
    figure = Results(replace(variants, datasets=datasets)).figure(f"missing-rate-{AP}")
    assert [axes.get_title() for axes in figure.axes] == [
        "base, 20% missing labels",
        "base, 40% missing labels",
    ]
