import csv
import errno
import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from benchmlml import Citation, InputError
from benchmlml.reporting.builder import ReportBuilder
from benchmlml.reporting.options import ReportOptions
from benchmlml.reporting.output_directory import write_files
from benchmlml.reporting.writer import build_result_report, render_report, write_report
from tests.helpers.data import skip_test
from tests.helpers.result_sets import (
    AP,
    SPECIAL_NAMES,
    edit_algorithm,
    make_random_result_set,
    make_result_set,
    make_result_set_with_failures,
)

PAPER = Citation(["Janez Demšar", "Ewa Dąbrowska"], "50% of {a_b & 数据", "Some Journal", 2006, "10.1/a_b")


def make_report(result_set, control=None):
    return build_result_report(ReportBuilder(result_set, ReportOptions(control=control)))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    result_set = edit_algorithm(
        edit_algorithm(make_result_set_with_failures(), "=1+1", citation=PAPER), "数据", citation=PAPER
    )
    path = tmp_path_factory.mktemp("report")
    write_report(
        make_report(replace(result_set, displayed_metrics=[AP], notes=[str(PAPER)]), "plain"),
        path,
        figure_formats=["pdf", "svg"],
    )
    return path


def run_tex(program, name, directory):
    if not shutil.which(program):
        skip_test(f"{program} is not on PATH")
    options = ["-interaction=nonstopmode", "-halt-on-error"] if program == "pdflatex" else []
    process = subprocess.run([program, *options, name], cwd=directory, capture_output=True, errors="replace")
    assert process.returncode == 0, process.stdout[-2000:]
    return process.stdout


def test_the_directory_has_every_table_and_figure_in_the_requested_formats(directory):
    tables = [AP, "results", "ranks", "friedman", "datasets", "fit_seconds", "peak_memory_mb"]
    tables += [f"{category}-{AP}" for category in ("pairwise", "control", "bayesian")]
    figures = [f"{category}-{AP}" for category in ("cd", "pareto", "ablation", "sweep-script-a_b-c-first")]
    expected = {f"tables/{name}.{suffix}" for name in tables for suffix in ("md", "tex", "csv", "json")}
    expected |= {f"figures/{name}.{suffix}" for name in figures for suffix in ("pdf", "svg")}
    expected |= {
        "index.html",
        "report.txt",
        "report.md",
        "report.tex",
        "report.json",
        "references.bib",
        "tables/scores.csv",
    }
    assert expected <= {path.relative_to(directory).as_posix() for path in directory.rglob("*")}


def test_the_latex_report_compiles_within_its_margins(directory):
    log = run_tex("pdflatex", "report.tex", directory)
    assert "Overfull" not in log
    assert "Citation" not in log


def test_tables_and_references_compile_in_a_plain_paper(directory):
    inputs = "".join(rf"\input{{tables/{path.name}}}\clearpage" for path in directory.glob("tables/*.tex"))
    (directory / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs}\begin{document}"
        rf"{inputs}\nocite{{*}}\bibliographystyle{{plain}}\bibliography{{references}}\end{{document}}"
    )
    run_tex("pdflatex", "paper", directory)
    assert "Warning" not in run_tex("bibtex", "paper", directory)
    run_tex("pdflatex", "paper", directory)
    assert (directory / "paper.bbl").read_text("utf-8").count("Janez Demšar and Ewa Dąbrowska") == 1


def test_tables_wider_and_longer_than_a_page_compile(tmp_path):
    result_set = replace(
        make_random_result_set([f"method-{n}" for n in range(12)], [f"d{j}" for j in range(50)]),
        displayed_metrics=[AP],
    )
    write_report(make_report(result_set), tmp_path / "big.tex", None)
    assert (tmp_path / "big.tex").read_text("utf-8").count(r"$\pm$0.010") == 2 * 12 * 50
    assert "Overfull" not in run_tex("pdflatex", "big.tex", tmp_path)


def test_latex_keeps_trailing_zeros_and_sets_the_best_in_bold():
    source = render_report(make_report(make_result_set({"a_b & 5%": [0.5], "数据": [0.4]})), "latex")
    assert r"Dataset & a\_b \& 5\% & 数据 \\" in source
    assert r"d0 & \textbf{0.500$\pm$0.010 (1)} & 0.400$\pm$0.010 (2) \\" in source


def test_names_stay_text_in_markdown(directory):
    page = MarkdownIt("commonmark").enable("table").render((directory / "report.md").read_text("utf-8"))
    root = ElementTree.fromstring(f"<div>{page}</div>")
    header = [cell.text for cell in root.findall("table")[3].iter("th")]
    assert header == ["Dataset", "plain†", *SPECIAL_NAMES, "partial"]
    assert root.find(".//script") is None
    assert "ValueError: boom" in root.find("pre/code").text
    assert all((directory / image.get("src")).exists() for image in root.iter("img"))


def test_names_stay_text_in_csv(directory):
    header, first, *_ = csv.reader((directory / f"tables/{AP}.csv").read_text("utf-8").splitlines())
    assert header[2:6] == ["<script>", "'=1+1", "a_b & 5%", "数据"]
    assert first[3] == "error"


@pytest.mark.parametrize("category", ["cd", "ablation"])
def test_names_stay_text_in_svg(directory, category):
    root = ElementTree.parse(directory / f"figures/{category}-{AP}.svg")
    assert set(SPECIAL_NAMES) <= {text.text for text in root.findall(".//{*}text")}


def test_a_reconstruction_is_marked_and_explained_wherever_it_shows(directory):
    texts = [
        path.read_text("utf-8") for path in (*directory.glob("tables/*.md"), *directory.glob("figures/*.svg"))
    ]
    naming = [text for text in texts if "plain" in text]
    assert len(naming) > 10
    assert all(
        text.count("plain") == text.count("plain†") and "† A reconstruction" in text for text in naming
    )


def test_json_is_strict_even_when_f_is_infinite():
    text = render_report(make_report(make_result_set({"a": [0.8] * 6, "b": [0.7] * 6})), "json")
    data = json.loads(text, parse_constant=pytest.fail)
    assert data["overall"] == data["metrics"][AP]["ranks"] == {"a": 1, "b": 2}
    assert data["metrics"][AP]["friedman_f"] == "inf"
    assert data["results"][0]["sd"][AP] == pytest.approx(0.01)


def test_names_that_differ_only_in_case_or_signs_get_their_own_files():
    result_set = make_result_set({"a": [0.5]})
    metrics = {"../x": True, "X": True, "x": False}
    tables = json.loads(
        render_report(
            make_report(replace(result_set, metrics=metrics, displayed_metrics=list(metrics))), "json"
        )
    )
    assert list(tables["tables"])[3:6] == ["x", "X-2", "x-3"]


def test_rewriting_replaces_only_our_own_unedited_files(tmp_path):
    (tmp_path / "notes.txt").write_text("user")
    write_files(tmp_path, {"a": b"1", "sub/stale": b"1", "sub/edited": b"1"}, "report")
    (tmp_path / "sub/edited").write_text("user")
    write_files(tmp_path, {"page": b"1"}, "leaderboard")
    write_files(tmp_path, {"a": b"2"}, "report")
    contents = {path.name: path.read_text() for path in tmp_path.rglob("[!.]*") if path.is_file()}
    assert contents == {"notes.txt": "user", "edited": "user", "page": "1", "a": "2"}


@pytest.mark.parametrize("written_before", [False, True])
def test_a_foreign_or_edited_file_in_the_way_stops_all_writing(tmp_path, written_before):
    if written_before:
        write_files(tmp_path, {"report.tex": b"generated"}, "report")
    (tmp_path / "report.tex").write_text("my thesis")
    with pytest.raises(InputError, match=r"report\.tex, which benchmlml did not write"):
        write_files(tmp_path, {"new": b"", "report.tex": b"generated"}, "report")
    assert (tmp_path / "report.tex").read_text() == "my thesis"
    assert not (tmp_path / "new").exists()


def test_a_file_where_the_directory_should_be_is_a_clear_error(tmp_path):
    (tmp_path / "out").write_text("user")
    with pytest.raises(InputError, match="Cannot write in"):
        write_files(tmp_path / "out", {"a": b""}, "report")


def test_the_index_page_links_every_table_and_figure(directory):
    page = (directory / "index.html").read_text("utf-8")
    files = {path.relative_to(directory).as_posix() for path in directory.glob("*/*")}
    links = set(re.findall(r'(?:href|src)="([^#].*?)"', page))
    assert files <= links
    assert all((directory / link).exists() for link in links)
    assert "<script>" not in page


@pytest.mark.parametrize("successful_writes", range(4))
def test_a_retry_after_a_full_disk_succeeds(tmp_path, monkeypatch, successful_writes):
    write_files(tmp_path, {"a": b"old"}, "report")
    write_bytes, remaining = Path.write_bytes, iter(range(successful_writes))

    def write_until_full(path, content):
        if next(remaining, None) is None:
            write_bytes(path, content[:1])
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(Path, "write_bytes", write_until_full)
        write_files(tmp_path, {"a": b"first", "b": b"first"}, "report")
    write_files(tmp_path, {"a": b"second", "b": b"second"}, "report")
    assert {path.name for path in tmp_path.iterdir()} == {".benchmlml-report.json", "a", "b"}
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() == "second"
