"""The behaviour of the page, in Chromium."""

import csv
import json
import shlex
from dataclasses import replace
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from benchmlml import Citation, InputError
from benchmlml.reporting.leaderboard.commands import remove_local_paths
from tests.helpers import result_sets
from tests.helpers.leaderboards import write_page
from tests.helpers.result_sets import AP, EDGE_CASES, LOSS, SERVER, SPECIAL_NAMES, edit_tasks, make_result_set

TITLE = "</title><script>alert(1)</script>"
CITATION = Citation(["Lee, Ann"], "On <b>labels</b>", "A Journal", 2020, "10.1000/a#b")


@pytest.fixture(scope="module")
def special_page(tmp_path_factory):
    result_set = result_sets.make_result_set_with_failures()
    return write_page(result_set, tmp_path_factory.mktemp("special"), TITLE)


@pytest.fixture(scope="module")
def small_page(tmp_path_factory):
    """`a` leads overall, `c` leads on d2, `slow` times out on d0, and `partial` has only d2.

    On d2, `b` has the worst loss of all although it has the second-best average precision.
    """
    means = {"a": [0.9, 0.9, 0.5], "b": [0.8, 0.7, 0.6], "c": [0.7, 0.6, 0.9], "slow": [0, 0.5, 0.4]}
    result_set = make_result_set(means | {"partial": [0, 0, 0.3]})
    result_set = edit_tasks(result_set, {"algorithm": "b", "dataset": "d2"}, metrics={AP: 0.6, LOSS: 0.95})
    message = "Killed after 5 s in /home/ann/secret/model.py"
    result_set = result_sets.fail_tasks(result_set, "timeout", message, algorithm="slow", dataset="d0")
    for dataset in ("d0", "d1"):
        result_set = result_sets.drop_tasks(result_set, algorithm="partial", dataset=dataset)
    result_set = result_sets.edit_algorithm(
        result_set, "a", citation=CITATION, params={"table": "/home/ann/t.csv"}
    )
    return write_page(result_set, tmp_path_factory.mktemp("small"))


def read_column(page, heading, table="ranking"):
    headings = page.locator(f"#{table} thead th").all_text_contents()
    index = next(i for i, text in enumerate(headings, 1) if text.replace("\xa0", " ").startswith(heading))
    return page.locator(f"#{table} tbody tr > :nth-child({index})").all_text_contents()


def read_address(page):
    return parse_qs(urlsplit(page.url).fragment)


def press_keys(locator, *keys):
    locator.focus()
    for key in keys:
        locator.page.keyboard.press(key)


def test_names_stay_text_everywhere(open_page, special_page):
    page = open_page(special_page)
    names = {"plain†", *SPECIAL_NAMES, "partial"}
    assert set(read_column(page, "Algorithm")) == names
    assert set(page.locator("#rank-chart .name").all_text_contents()) == names
    assert (page.locator("script").count(), page.title()) == (1, TITLE)
    assert "Ann <b>Lee</b>" in page.locator(".entry").first.text_content()
    fragment = "#" + urlencode({"dataset": SPECIAL_NAMES[2], "algorithms": SPECIAL_NAMES}, doseq=True)
    assert set(read_column(open_page(special_page, fragment), "Algorithm")) == set(SPECIAL_NAMES)


def test_without_a_board_the_shared_datasets_are_ranked_and_the_others_named(open_page, special_page):
    page = open_page(special_page)
    assert page.locator("#view-title").text_content() == "Overall on 5 datasets"
    assert "not every ranked algorithm has a result there: 数据." in page.locator("#tables").text_content()
    overall = json.loads(special_page.with_name("leaderboard.json").read_text("utf-8"))["overall"]
    assert read_column(page, "Mean rank") == [f"{rank:.2f}" for rank in overall.values()]


def test_ranks_and_the_cd_follow_subsets_chosen_by_keyboard(open_page, small_page):
    page = open_page(small_page, f"#metric={AP}")
    assert read_column(page, "Average rank") == ["1.67", "2.00", "2.33", "4.00"]
    assert "CD = 2.71" in page.locator("#rank-chart-note").text_content()  # Demšar: 2.569 √(20 / 18).
    press_keys(page.locator("#datasets-subset summary"), "Enter")
    press_keys(page.get_by_label("d0", exact=True), "Space")
    assert read_column(page, "Algorithm") == ["a", "b", "c", "slow"]
    assert read_column(page, "#") == ["1", "1", "1", "4"]
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert read_column(page, "Algorithm") == ["c", "b", "a", "slow", "partial"]
    press_keys(page.locator("#select-all-datasets"), "Enter")
    press_keys(page.locator("#algorithms-subset summary"), "Enter")
    press_keys(page.get_by_label("b", exact=True), "Space")
    assert read_column(page, "Average rank") == ["1.33", "1.67", "3.00"]
    assert "CD = 1.91" in page.locator("#rank-chart-note").text_content()  # 2.343 √(12 / 18).
    press_keys(page.locator("#select-no-algorithms"), "Enter")
    assert "Nothing is ranked" in page.locator("#tables").text_content()


def test_an_entry_with_gaps_is_listed_and_can_be_ranked_on_its_datasets(open_page, small_page):
    page = open_page(small_page)
    assert read_column(page, "No result on", "unranked") == ["2 datasetsd0 and d1: not run"]
    press_keys(page.get_by_role("link", name="its 1 dataset"), "Enter")
    page.wait_for_selector("#unranked", state="detached")
    assert "partial" in read_column(page, "Algorithm")
    page = open_page(small_page)
    page.locator("#datasets-subset summary").click()
    page.locator("#select-shared").click()
    assert read_address(page) == {"datasets": ["d2"]}


def test_one_button_selects_the_multi_view_datasets(open_page, tmp_path):
    result_set = result_sets.edit_dataset(
        make_result_set({"a": [0.7, 0.6], "b": [0.6, 0.7]}), "d0", views=[9]
    )
    page = open_page(write_page(result_set, tmp_path))
    press_keys(page.locator("#datasets-subset summary"), "Enter")
    press_keys(page.get_by_role("button", name="Multi-view"), "Enter")
    assert (read_address(page), read_column(page, "Algorithm")) == ({"datasets": ["d1"]}, ["b", "a"])


def test_two_algorithms_give_one_sentence(open_page, small_page):
    page = open_page(small_page)
    press_keys(page.get_by_label("Second algorithm"), "s")
    assert page.locator("#pair-result").text_content() == (
        "In Average Precision, a wins 3, ties 0 and loses 0 of 3 datasets against slow; the difference is "
        "not significant (Wilcoxon, Holm-adjusted over 6 pairs: p = 1)."
    )
    assert read_address(page) == {"first": ["a"], "second": ["slow"]}
    page.get_by_label("First algorithm").select_option("partial")
    assert "partial is not ranked" in page.locator("#pair-result").text_content()


def test_the_win_rate_matrix_counts_datasets(open_page, small_page):
    page = open_page(small_page, f"#metric={AP}")
    rows = [row.locator("> *").all_text_contents() for row in page.locator(".matrix tbody tr").all()]
    assert rows[:2] == [["a", "", "67", "67", "100"], ["b", "33", "", "67", "100"]]
    assert read_column(page, "Win rate") == ["78%", "67%", "56%", "0%"]


def test_the_address_holds_the_view_by_name_and_back_restores_it(open_page, small_page):
    page = open_page(small_page)
    press_keys(page.get_by_label("Metric", exact=True), "ArrowDown", "ArrowDown")
    page.get_by_label("Dataset", exact=True).select_option("d2")
    press_keys(page.get_by_role("button", name="Algorithm", exact=True), "Enter")
    page.get_by_label("Search").press_sequentially("sl")
    expected = {"metric": [LOSS], "dataset": ["d2"], "sort": ["algorithm"], "search": ["sl"]}
    assert (read_address(page), read_column(page, "Algorithm")) == (expected, ["slow"])
    fragment, table = "#" + urlsplit(page.url).fragment, page.locator("#tables").inner_html()
    page.go_back()
    assert read_column(page, "Algorithm") == ["a", "b", "c", "partial", "slow"]
    assert page.get_by_label("Search").input_value() == ""
    page.go_back()
    page.go_back()
    assert page.locator("#view-title").text_content() == "Ranking Loss on 3 datasets"
    assert open_page(small_page, fragment).locator("#tables").inner_html() == table


def test_an_unknown_name_in_the_address_is_reported(open_page, small_page):
    page = open_page(small_page, "#metric=retired&datasets=d1&datasets=removed")
    assert "retired and removed" in page.get_by_role("status").text_content()
    assert page.locator("#view-title").text_content() == "Overall on 1 dataset"


@pytest.mark.parametrize(
    ("metric", "expected"),
    [(AP, ["c", "b", "a", "slow", "partial"]), (LOSS, ["c", "a", "slow", "partial", "b"])],
)
def test_the_position_is_that_in_the_chosen_metric(open_page, small_page, metric, expected):
    page = open_page(small_page, f"#dataset=d2&metric={metric}")
    assert (read_column(page, "Algorithm"), read_column(page, "#")) == (expected, list("12345"))


@pytest.mark.parametrize(
    ("width", "color_scheme", "text_color"),
    [
        (390, "dark", "rgb(230, 234, 239)"),
        (1280, "light", "rgb(28, 33, 40)"),
        (1920, "dark", "rgb(230, 234, 239)"),
    ],
)
def test_the_page_fits_and_its_diagrams_are_legible(open_page, special_page, width, color_scheme, text_color):
    page = open_page(special_page, f"#dataset=first&metric={LOSS}", width, color_scheme)
    box = page.get_by_role("columnheader", name="Ranking Loss").bounding_box()
    assert box["x"] + box["width"] <= width
    page.get_by_label("Dataset", exact=True).select_option("")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("svg").count() == 2
    sizes = page.eval_on_selector_all(
        "svg text", "items => items.map(item => item.getBoundingClientRect().height)"
    )
    assert min(sizes) >= 13
    assert page.evaluate("getComputedStyle(document.querySelector('svg .name')).fill") == text_color
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map((element) => element.id)")
    assert len(ids) == len(set(ids))


def test_sorting_by_keyboard_keeps_the_focus_in_sight_and_puts_gaps_last(open_page, small_page):
    page = open_page(small_page, width=390)
    press_keys(page.locator("#ranking").get_by_role("button", name="Fit"), "Enter")
    assert read_column(page, "Fit") == ["1.00", "2.00", "3.00", "–"]
    page.keyboard.press("Space")
    assert read_column(page, "Fit") == ["3.00", "2.00", "1.00", "–"]
    assert page.locator("#ranking [aria-sort=descending]").text_content() == "Fit\xa0(s)"
    assert page.locator("#ranking button:focus").bounding_box()["x"] < 390
    assert page.locator(".overflowing #ranking").count() == 1


def test_search_filters_rows_and_entries_but_changes_no_rank(open_page, small_page):
    page = open_page(small_page)
    page.get_by_label("Search").fill("SLO")
    assert (read_column(page, "Algorithm"), read_column(page, "#")) == (["slow"], ["4"])
    assert page.locator(".entry:visible strong").all_text_contents() == ["slow"]
    assert page.get_by_role("status").text_content() == "Matching: 1 of 5"


def test_a_failed_cell_shows_its_reason_by_keyboard(open_page, small_page):
    cell = open_page(small_page, f"#metric={AP}").locator("#ranking td.failed").last
    assert cell.inner_text() == "timeout"
    press_keys(cell.locator("summary"), "Enter")
    assert cell.locator("p").inner_text() == "Killed after 5 s in model.py"


def test_an_entry_has_a_doi_bibtex_and_a_command_and_keeps_the_view(open_page, small_page):
    page = open_page(small_page, f"#metric={LOSS}")
    press_keys(page.locator("#ranking").get_by_role("link", name="a", exact=True), "Enter")
    entry = page.locator(".entry[open]")
    assert entry.get_by_role("link").get_attribute("href") == "https://doi.org/10.1000/a%23b"
    bibtex, command = entry.locator("pre").all_inner_texts()
    assert bibtex.startswith("@article{lee2020,\n  author = {Lee, Ann},")
    assert shlex.split(command) == [
        *("benchmlml", "run", "-a", "a[table=t.csv]", "-d", "d0", "-d", "d1", "-d", "d2", "--folds", "3")
    ]
    assert page.evaluate("document.activeElement.textContent").strip() == "a"
    page.get_by_role("link", name="protocol").click()
    page.wait_for_selector("#protocol-0:focus")
    assert read_address(page) == {"metric": [LOSS], "section": ["protocol"]}


def test_the_table_in_view_downloads_as_csv_by_keyboard(open_page, special_page):
    page = open_page(special_page, "#" + urlencode({"metric": AP, "dataset": "数据", "sort": "algorithm"}))
    with page.expect_download() as download:
        press_keys(page.get_by_role("button", name="Download CSV"), "Enter")
    with download.value.path().open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    names = [name.replace("=1+1", "'=1+1") for name in read_column(page, "Algorithm")]
    assert [row["Algorithm"] for row in rows] == [*names, "partial"]
    assert [row["#"] for row in rows] == [*read_column(page, "#"), ""]
    results = json.loads(special_page.with_name("leaderboard.json").read_text("utf-8"))["results"]
    means = {item["algorithm"]: item["mean"].get(AP) for item in results if item["dataset"] == "数据"}
    values = {row["Algorithm"]: row["Average Precision ↑"] for row in rows}
    assert (float(values["<script>"]), values["partial"]) == (means["<script>"], "not run")


def test_without_javascript_the_overall_ranking_and_the_entries_are_shown(browser, small_page):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(small_page.as_uri())
        assert page.locator("table:visible").first.locator("tbody th").all_text_contents() == [
            "a",
            "b",
            "c",
            "slow",
        ]
        assert page.locator(".entry:visible").count() == 5
        assert page.locator("select:visible, button:visible").count() == 0


def test_ties_share_a_position_and_each_machine_has_its_own_column(open_page, tmp_path):
    result_set = make_result_set({"a": [0.7], "b": [0.7], "c": [0.5]})
    page = open_page(write_page(edit_tasks(result_set, {"algorithm": "b"}, machine=SERVER), tmp_path))
    assert read_column(page, "#") == ["1", "1", "3"]
    assert read_column(page, "Fit (s) [A]") == ["1.00", "–", "3.00"]
    assert read_column(page, "Fit (s) [B]") == ["–", "2.00", "–"]
    assert "[B] Other CPU" in page.locator(".entry").nth(1).text_content()


@pytest.mark.parametrize("shape", [shape for shape in EDGE_CASES if shape != "only a sweep"])
def test_every_shape_of_results_renders_every_view(open_page, shape, tmp_path):
    page = open_page(write_page(EDGE_CASES[shape], tmp_path))
    for changes in ({}, {"metric": AP}, {"dataset": "d0"}, {"metric": None}):
        page.evaluate("changes => navigate(changes)", changes)
        html = page.locator("#application").inner_html()
        assert "<tbody><tr>" in html
        assert not any(token in html for token in ("NaN", "undefined", "Infinity", "null"))


def test_a_sweep_alone_is_rejected(tmp_path):
    with pytest.raises(InputError, match="sweep"):
        write_page(EDGE_CASES["only a sweep"], tmp_path)


def test_no_traceback_and_no_local_path_is_published(special_page, small_page):
    for name in ("index.html", "leaderboard.json"):
        text = special_page.with_name(name).read_text("utf-8")
        assert "ValueError: boom" in text
        assert "a_b.py" not in text
        assert "/home" not in small_page.with_name(name).read_text("utf-8")


def test_a_path_in_a_name_is_not_published(tmp_path):
    result_set = make_result_set(
        {"/home/ann/m.py:A": [0.5], "/home/bob/m.py:A": [0.6]}, ["x[masks=/home/ann/k.mat]"]
    )
    page = write_page(replace(result_set, notes=["Read from /home/ann/x.csv."]), tmp_path)
    text = page.with_name("leaderboard.json").read_text("utf-8")
    assert "/home" not in text + page.read_text("utf-8")
    assert list(json.loads(text)["overall"]) == ["m.py:A-2", "m.py:A"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ann/m.py:A[k=1]", "m.py:A[k=1]"),
        ("No such file: '/Users/Ann Lee/My Data/x.csv'", "No such file: 'x.csv'"),
        ("x[test=~/data/t.arff,masks=/mnt/m.mat]", "x[test=t.arff,masks=m.mat]"),
        (r"C:\Users\Ann Lee\m.py and D:/a/b.py", "m.py and b.py"),
        (r"'C:\\Users\\ann\\m.py' \\server\ann\n.py", "'m.py' n.py"),
        ("file:///home/ann/m.py", "file:m.py"),
        ("/tmp/a.py and /tmp/b.py", "a.py and b.py"),
        ("data/x.csv, 1/2, a / b, (x)/n/2, https://doi.org/10.1/a", None),
    ],
)
def test_absolute_paths_are_reduced_to_file_names(text, expected):
    assert remove_local_paths(text) == (expected or text)
