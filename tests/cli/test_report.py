import contextlib
import json
import re
import shutil
import sqlite3

import pandas as pd
import pytest
from click.testing import CliRunner

import benchmlml
from benchmlml.cli import main
from tests.helpers.stores import write_store


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_store(tmp_path_factory.mktemp("run"), algorithms=3, datasets=4, folds=2)


def invoke_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_ranks_are_those_of_the_exported_tasks(run, tmp_path):
    (tmp_path / "tasks.csv").write_text(invoke_command("export", run).stdout)
    tasks = pd.read_csv(tmp_path / "tasks.csv")
    pd.testing.assert_frame_equal(tasks, benchmlml.load_results(run).to_frame())
    means = tasks.pivot_table("ranking_loss", "dataset", "algorithm")
    data = json.loads(invoke_command("report", run, "--metric", "ranking_loss", "--format", "json").stdout)
    assert list(data["metrics"]) == ["ranking_loss"]
    assert data["metrics"]["ranking_loss"]["ranks"] == means.rank(axis=1).mean().to_dict()


def test_text_is_short_unless_more_is_asked(run):
    assert "Wilcoxon" not in invoke_command("report", run).stdout
    assert "every pair" in invoke_command("report", run, "--full").stdout
    assert "Bonferroni-Dunn" in invoke_command("report", run, "--control", "method-1").stdout


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("r.md", [], "| Dataset "),
        ("r.tex", [], r"\toprule"),
        ("new/r.out", ["--format", "json"], '"overall"'),
    ],
)
def test_one_file_takes_its_format_from_its_suffix_or_the_option(run, tmp_path, name, options, expected):
    result = invoke_command("report", run, "-o", tmp_path / name, *options)
    assert (result.exit_code, result.stdout) == (0, "")
    assert expected in (tmp_path / name).read_text("utf-8")


def test_a_directory_with_a_users_own_report_is_rejected(run, tmp_path):
    (tmp_path / "report.md").write_text("user")
    result = invoke_command("report", run, "--metric", "one_error", "-o", tmp_path)
    assert (result.exit_code, [path.read_text() for path in tmp_path.iterdir()]) == (2, ["user"])


@pytest.mark.parametrize(
    ("options", "hint"),
    [(["--control", "method_1"], "'method-1'"), (["--metric", "one-error"], "'one_error'")],
)
def test_a_mistyped_name_suggests_the_closest(run, options, hint):
    result = invoke_command("report", run, *options)
    assert result.exit_code == 2
    assert f"Did you mean {hint}" in result.stderr


def test_one_file_replaces_only_our_own_unless_forced(run, tmp_path):
    path = tmp_path / "paper.tex"
    path.write_text("my paper")
    assert (invoke_command("report", run, "-o", path).exit_code, path.read_text()) == (2, "my paper")
    assert invoke_command("report", run, "-o", path, "--force").exit_code == 0
    assert invoke_command("report", run, "-o", path, "-a", "method-1=Ours").exit_code == 0
    assert "Ours" in path.read_text("utf-8")


@pytest.mark.parametrize("name", ["results.sqlite", "results.sqlite-wal", "link.json", "copy.db"])
def test_the_store_is_never_replaced(run, tmp_path, name):
    store = shutil.copytree(run, tmp_path / "run") / "results.sqlite"
    content = store.read_bytes()
    store.with_name("link.json").symlink_to(store)
    store.with_name("copy.db").write_bytes(content)
    result = invoke_command(
        "report", store.parent, "-o", store.with_name(name), "--format", "json", "--force"
    )
    assert (result.exit_code, store.read_bytes()) == (2, content)
    assert "never replaced" in result.stderr


def test_a_directory_gets_an_index_page_and_one_figure_format(run, tmp_path, caplog):
    assert invoke_command("report", run, "--metric", "one_error", "-o", tmp_path).exit_code == 0
    assert {path.suffix for path in tmp_path.glob("figures/*")} == {".pdf"}
    assert (tmp_path / "index.html").exists()
    assert not caplog.records


def test_superseded_results_can_be_listed_and_selected(tmp_path):
    for folds in (2, 3):
        write_store(tmp_path, algorithms=2, datasets=1, folds=folds)
    listing = invoke_command("report", tmp_path, "--list-protocols").stdout
    assert re.search(r"^1 +folds=2.*\n2 \(current\) +folds=3", listing, re.M)
    assert "3-fold" in invoke_command("report", tmp_path).stdout
    assert "2-fold" in invoke_command("report", tmp_path, "--protocol", 1).stdout
    assert len(invoke_command("export", tmp_path, "--protocol", 1).stdout.splitlines()) == 1 + 2 * 2


@pytest.mark.parametrize("command", ["report", "export"])
def test_an_edited_number_is_rejected(run, tmp_path, command):
    database = shutil.copytree(run, tmp_path / "edited") / "results.sqlite"
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE results SET record = json_set(record, '$.metrics.macro_f1', 0.999)")
    result = invoke_command(command, database.parent)
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize("options", [[], ["--complement"]])
def test_compare_reads_our_own_tables(run, tmp_path, options):
    metrics = ["--metric", "hamming_loss", "--metric", "micro_f1"]
    invoke_command("report", run, *metrics, *options, "-o", tmp_path, "--figure-format", "svg")
    (tmp_path / "tasks.csv").write_text(invoke_command("export", run).stdout)
    expected = json.loads(invoke_command("report", run, "--format", "json").stdout)["metrics"][
        "hamming_loss"
    ]["ranks"]
    loss = "1-hamming_loss" if options else "hamming_loss"
    for name, metric in [
        ("tables/scores", loss),
        ("tables/results", loss),
        ("tasks", "hamming_loss"),
        (f"tables/{loss}", ""),
    ]:
        data = json.loads(invoke_command("compare", tmp_path / f"{name}.csv", "--format", "json").stdout)
        assert (data["metrics"][metric] if metric else data)["ranks"] == expected
