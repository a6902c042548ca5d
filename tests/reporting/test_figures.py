import itertools
import math
import re

import matplotlib
import numpy as np
import pytest

from benchmlml.api.results import Results
from benchmlml.reporting.figures import pareto
from benchmlml.reporting.figures.canvas import use_plot_style
from benchmlml.reporting.sections.fold_tests import compute_paired_difference
from benchmlml.results.summary import Summary
from tests.helpers.result_sets import (
    AP,
    EDGE_CASES,
    LOSS,
    SERVER,
    add_sweep,
    edit_tasks,
    make_random_result_set,
    make_result_set,
)


def make_results(algorithms, datasets):
    return Results(
        make_random_result_set([f"method-{n}" for n in range(algorithms)], [f"d{j}" for j in range(datasets)])
    )


def assert_legible(figure):
    """No text overlaps another or leaves the figure."""
    with use_plot_style():
        boxes = [text.get_window_extent() for text in (*figure.axes[0].texts, *figure.texts)]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)


@pytest.mark.parametrize("k", [2, 3, 9, 16, 17, 40])
def test_the_cd_diagram_is_legible(k):
    assert_legible(make_results(k, 4).figure())


def test_overlapping_groups_are_the_same_in_the_bars_and_the_text():
    results = make_results(8, 10)
    axes = results.figure().axes[0]
    leaders, _, bars = axes.collections
    names = [text for text in axes.texts if text.get_text().startswith("method")]
    positions = {
        text.get_text(): line[0, 0] for text, line in zip(names, leaders.get_segments(), strict=True)
    }
    drawn = [
        {name for name, x in positions.items() if bar[0, 0] <= x <= bar[1, 0]} for bar in bars.get_segments()
    ]
    sentence = " ".join(str(results).split()).partition("cannot separate:")[2].partition("}.")[0] + "}"
    assert drawn == [set(group.split(", ")) for group in re.findall("{(.*?)}", sentence)]
    assert drawn[0] & drawn[1]


def get_fronts(figure):
    lines = [line for axes in figure.axes for line in axes.lines if line.get_label() == "Pareto front"]
    return sorted(sorted(line.get_xydata().round(9).tolist()) for line in lines)


def test_each_machine_has_its_own_pareto_front():
    result_set = make_result_set(
        {"fast": [0.6] * 2, "beaten": [0.5] * 2, "good": [0.9] * 2, "slow": [0.7] * 2}
    )
    assert get_fronts(Results(result_set).figure("pareto-overall")) == [[[1, 3], [3, 1]]]
    two_machines = edit_tasks(result_set, {"algorithm": "slow"}, machine=SERVER)
    assert get_fronts(Results(two_machines).figure("pareto-overall")) == [[[1, 3], [3, 1]], [[4, 2]]]


def test_no_label_lies_on_the_pareto_front():
    points = {"fast": (0.01, 7), "best": (0.26, 2.5), "tied": (0.29, 2.5), "slow": (5, 4)}
    with use_plot_style():
        axes = pareto.draw_figure({"": points}, "Rank").axes[0]
        stairs = axes.lines[0].get_path().transformed(axes.transData)
        assert not any(stairs.intersects_bbox(text.get_window_extent(), filled=False) for text in axes.texts)


def test_differences_are_paired_by_fold():
    result_set = edit_tasks(
        make_result_set({"a": [0.5], "b": [0.6]}), {"algorithm": "b", "fold": 0}, metrics={AP: 0.62}
    )
    # The differences 0.13, 0.1 and 0.1 have variance 0.0003; t(2) is 4.3027.
    expected = (0.11, 4.3027 * math.sqrt(0.0003 * (1 / 3 + 1 / 2)))
    assert compute_paired_difference(Summary(result_set), "b", "a", "d0", AP)[:2] == pytest.approx(
        expected, rel=1e-4
    )
    axes = Results(result_set).figure(f"ablation-{AP}", control="b").axes[0]
    ticks = {text.get_text(): text.get_position()[0] for text in axes.texts}
    [(_, (x, _))] = [line.get_xydata() for line in axes.lines if line.get_label() == "worse"]
    assert 0.15 * (x - ticks["0"]) / (ticks["+0.15"] - ticks["0"]) == pytest.approx(-0.11)


@pytest.mark.parametrize("metric", [AP, LOSS])
def test_the_heat_map_is_darkest_where_the_score_is_best(metric):
    points = [({"x": x, "y": y}, 0.5 + x / 10 + y / 5) for x in (0, 1) for y in (0, 1)]
    figure = Results(add_sweep(make_result_set({"a": [0.5]}), "a", points)).figure(f"sweep-a-x-y-d0-{metric}")
    assert np.allclose(figure.axes[0].collections[0].get_array(), [[0, 2 / 3], [1 / 3, 1]])


@pytest.mark.parametrize("case", EDGE_CASES)
@pytest.mark.filterwarnings("error")
def test_every_edge_case_draws_its_figures_and_leaves_the_users_style_alone(case):
    results, before = Results(EDGE_CASES[case]), dict(matplotlib.rcParams.items())
    for name in results.figure_names():
        if LOSS not in name:
            assert results.figure(name)._repr_png_().startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams.items()) == before


def test_a_sweep_of_one_parameter_is_a_line_with_error_bars():
    points = [({"k": k}, mean) for k, mean in ((10, 0.7), (1, 0.5), (2, 0.6))]
    axes = Results(add_sweep(make_result_set({"a": [0.5]}), "a", points)).figure(f"sweep-a-k-d0-{AP}").axes[0]
    line, _, [bars] = axes.containers[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "2", "10"]
    assert list(line.get_ydata()) == pytest.approx([0.5, 0.6, 0.7])
    assert bars.get_segments()[0][:, 1].tolist() == pytest.approx([0.49, 0.51])


def test_convergence_curves_show_the_history_of_the_first_fold():
    result_set = edit_tasks(
        make_result_set({"a": [0.5], "b": [0.6]}), {"algorithm": "a"}, history={"loss": [9, 8]}
    )
    results = Results(edit_tasks(result_set, {"algorithm": "a", "fold": 0}, history={"loss": [3, 2, 1]}))
    assert [name for name in results.figure_names() if "convergence" in name] == ["convergence-a"]
    assert results.figure("convergence-a").axes[0].lines[0].get_xydata().tolist() == [[1, 3], [2, 2], [3, 1]]
