"""Whole commands on stored runs, including start-up."""

import pytest

from tests.helpers.commands import measure_command
from tests.helpers.stores import write_store


@pytest.fixture(scope="module")
def large_run(tmp_path_factory):
    return write_store(tmp_path_factory.mktemp("large"), algorithms=30, datasets=30, folds=5)


def test_text_report(large_run, figure):
    seconds, output = min(measure_command("report", large_run) for _ in range(3))
    assert output.count("±".encode()) >= 30 * 30 * 10
    figure("Reports", "text report, 30 x 30 x 5", seconds, "s", at_most=2)


def test_leaderboard_growth(large_run, figure, tmp_path):
    small_run = write_store(tmp_path / "small", algorithms=10, datasets=9, folds=5)
    small, large = (
        measure_command("leaderboard", run, "-o", tmp_path / "site")[0] for run in (small_run, large_run)
    )
    assert "method-29" in (tmp_path / "site/index.html").read_text("utf-8")
    detail = f"{large:.3g} s against {small:.3g} s"
    figure(
        "Reports",
        "leaderboard, 4,500 against 450 tasks",
        large / small,
        "x the time",
        at_most=10,
        detail=detail,
    )
