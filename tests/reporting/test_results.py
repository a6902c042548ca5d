import json

import pytest

from benchmlml import InputError, compare
from benchmlml.api.results import Results, plot_ranks
from tests.helpers.result_sets import AP, LOSS, fail_tasks, make_result_set, make_result_set_with_failures

RESULTS = Results(
    fail_tasks(make_result_set({"a": [0.8, 0.6], "b": [0.7, 0.7]}), algorithm="a", dataset="d0", fold=0)
)


def test_the_frame_has_one_row_per_task():
    frame = RESULTS.to_frame()
    assert frame.columns.tolist() == [
        *("algorithm", "dataset", "repeat", "fold", "status", "fit_seconds", "predict_seconds"),
        *("tune_seconds", "peak_memory_mb", "params", AP, LOSS),
    ]
    assert frame.status.value_counts().to_dict() == {"ok": 11, "error": 1}
    assert frame[AP].isna().tolist() == [True] + [False] * 11
    assert json.loads(frame.params[1]) == {"alpha": 1}


def test_tables_hold_numbers_and_show_failures():
    tables = RESULTS.tables(control="a")
    assert tables[AP].loc["d0"].tolist() == ["error", pytest.approx(0.7)]
    assert tables["ranks"].loc["a", ["Mean rank", "Datasets failed"]].tolist() == [2, 1]
    assert tables[f"control-{AP}"].loc["b", "Wins"] == 2
    assert tables["peak_memory_mb"].loc["d1", "a"] == 102
    assert tables["scores"].loc[0, ["status", "rank"]].tolist() == ["error", 2]
    assert compare(tables[LOSS], higher_is_better=False).ranks.equals(RESULTS.comparison(LOSS).ranks)


def test_any_comparison_can_be_drawn():
    assert {"a", "b", "Mine"} <= {
        text.get_text() for text in plot_ranks(RESULTS.comparison(), "Mine").axes[0].texts
    }
    with pytest.raises(InputError, match="one algorithm"):
        plot_ranks(compare({"a": [1, 2]}))


def test_a_mistyped_name_suggests_the_closest():
    with pytest.raises(InputError, match="Did you mean 'cd-ranking_loss'"):
        RESULTS.figure("cd-rankingloss")
    with pytest.raises(InputError, match="Did you mean 'ranking_loss'"):
        RESULTS.comparison("rankingloss")


def test_display_in_a_notebook_and_a_terminal():
    page = Results(make_result_set_with_failures())._repr_html_()
    assert "<script>" not in page
    assert '<th scope="col">a_b &amp; 5%</th>' in page
    assert "Nemenyi" in str(RESULTS)
    assert repr(RESULTS) == "<Results: 2 algorithms, 2 datasets, 12 tasks>"
