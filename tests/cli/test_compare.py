import json

import openpyxl
import pytest
from click.testing import CliRunner

from benchmlml.cli import main
from benchmlml.reporting.external_scores import read_score_tables
from tests.helpers.data import TESTS

DEMSAR = TESTS / "published" / "demsar-2006-auc.csv"


def read_scores(path):
    [table] = read_score_tables(path)
    return table


def invoke_compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


def test_demsars_table_gives_his_statistics():
    text = " ".join(invoke_compare(DEMSAR, "--control", "C4.5").stdout.split())
    assert "Average rank 3.14 2.00 2.93 1.93*" in text
    assert "F_F = 3.987; critical value F(3, 39) = 2.845" in text
    assert all(test in text for test in ("CD = 1.254", "Bonferroni-Dunn", "Wilcoxon", "Bayesian"))


def test_lower_is_better_reverses_the_ranks():
    ranks = json.loads(invoke_compare(DEMSAR, "--lower-is-better", "--format", "json").stdout)["ranks"]
    assert ranks["C4.5"] == pytest.approx(5 - 3.1429, abs=1e-4)


def test_a_directory_gets_the_diagram_and_the_cells_as_published(tmp_path):
    assert (
        invoke_compare(
            TESTS / "published" / "acml-2021-average-precision.csv", "-o", tmp_path, "--figure-format", "svg"
        ).exit_code
        == 0
    )
    assert ">GroPLE<" in (tmp_path / "figures/cd-scores.svg").read_text("utf-8")
    assert "| Arts | **0.6241±0.0141 (1)** |" in " ".join(
        (tmp_path / "tables/scores.md").read_text("utf-8").split()
    )
    assert read_scores(tmp_path / "tables/scores.csv").means[0, 0] == 0.6241


@pytest.mark.parametrize(
    "text",
    [
        "Dataset,a,b\nx,0.62±0.01,0.5 ± 0.02\ny,0.7 +/- 0.1,0.75+-0.1",
        "\ufeffDataset;a;b\r\nx;0,62±0,01;0,5±0,02\r\ny;0,7±0,1;0,75±0,1\r\n",
        "Table 2: scores,,\n\nDataset,a,b\nx,**0.62** (1),.5(0.02)\n"
        "y,0.7•,$0.75\\pm0.1$\nAve. rank,1.5,1.5\nMine.",
        "Dataset\ta\tb\t\nx\t62%\t50 %\t\ny\t70%\t7.5e-1\t\n",
        ",Dataset,a,a std,b,Mean,Remarks\n0,x,0.62,0.1,0.5,0.56,checked\n1,y,0.7,0.1,0.75,0.72,",
        '"a","b"\n"x",0.62,0.5\n"y",0.7,0.75',
        ",a,b,c,Dataset\n,0.62,0.5,,x\n,0.7,0.75,,y",
        "| Dataset | a | b |\n|---|---|---|\n| x | 0.62 | 0.5 |\n| y | 0.7 | 0.75 |",
        "Dataset,Instances,n_labels,a,b,Density\nx,593,6,0.62,0.5,0.31\ny,2417,14,0.7,0.75,0.3",
        "Dataset,d,a,b\nx,72,0.62,0.5\ny,103,0.7,0.75",
        "classifier_name,dataset_name,accuracy\na,x,0.62\na,y,0.7\nb,x,0.5\nb,y,0.75",
        "model,dataset,f1\na,x,0.62\na,y,0.7\nb,x,0.5\nb,y,0.75\nTotal,,2.57",
        "score;std;Data set;Method\n0,62;0,1;x;a\n0,5;0,1;x;b\n0,7;0,1;y;a\n0,75;0,1;y;b",
        "Dataset,seed,a,b\nx,7,0.62,0.25\nx,8,0.62,0.75\ny,7,0.7,0.5\ny,8,0.7,1",
        "Dataset,a,b\nx,0.62,0.5\nz,,0.1\nDataset,a,b\ny,0.7,0.75",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tables_as_people_save_them(text, encoding, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.lstrip("\ufeff" * (encoding != "utf-8")).encode(encoding))
    table = read_scores(tmp_path / "t.csv")
    assert (table.algorithms, table.datasets) == (["a", "b"], ["x", "y"])
    assert table.means.tolist() == [[0.62, 0.5], [0.7, 0.75]]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Scores"], [], ["Dataset", "a", "b"], ["x", 0.62, "0.5±0.1"], ["y", 0.7, 0.75]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read_scores(tmp_path / "t.xlsx").means.tolist() == [[0.62, 0.5], [0.7, 0.75]]


def test_what_is_left_out_or_failed_is_said(tmp_path):
    (tmp_path / "t.csv").write_text("Dataset,a,b\nx,0.6,timeout\ny,,0.5\nz,0.1,0.2\nAverage,0.3,0.3")
    text = " ".join(invoke_compare(tmp_path / "t.csv").stdout.split())
    assert "x 0.6 (1)* failed (2)" in text
    assert "'y' is left out: it has no score for a." in text
    assert "'Average' is left out" in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Dataset,a,b\nx,0.6,about 0.5\ny,0.6,0.5", "'about 0.5' for b on x"),
        ("Dataset,a,b\nx,0.6,0.5~0.1\ny,0.6,0.5~0.1", "'0.5~0.1' for b on x"),
        ("Dataset,a,b\nx,0.6,1e999", "'1e999' for b on x"),
        ("Dataset;a;b\nx;1,234;9,876", "ambiguous"),
        ("Dataset,a,a\nx,1,2", "algorithm 'a' appears 2 times"),
        ("Dataset,a,b\nx,1,2\nx,2,1", "dataset 'x' appears 2 times"),
        ("Dataset,a,b\nx,1,2\n,2,1", "no dataset name"),
        ("Dataset,a,b\nx,1,2\ny,0,6,1", "Line 3 has 4 cells"),
        ("Method,x,y\na,1,2\nb,2,1", "Transpose"),
        ("x,0.6,0.5\ny,0.7,0.8", "names the algorithms"),
        ("Dataset,a,b\nx,1,\ny,,2", "No dataset has a score for every algorithm"),
        ("Dataset,d,a,b\nx,720,62.1,50.3\ny,103,70.2,75.5", "could be a count or an algorithm"),
        ("Dataset,split,a,b\nx,train,0.9,0.8\nx,test,0.5,0.6", "'x' appears 2 times"),
        ("model,dataset,f1\na,x,0.5\na,x,0.6", "'x' appears 2 times for 'a'"),
        ("Dataset,a,b", "no scores"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_cause(text, cause, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    result = invoke_compare(tmp_path / "t.csv")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize("heading", ["fold", "Fold #", "run_id", "seed", "k"])
def test_a_column_that_numbers_the_rows_is_no_algorithm(heading, tmp_path):
    (tmp_path / "t.csv").write_text(f"{heading},a,b\n1,61.5,50.5\n2,70.5,75.5\n3,40.5,30.5")
    table = read_scores(tmp_path / "t.csv")
    assert (table.algorithms, len(table.datasets)) == (["a", "b"], 3)
    assert ("holds counts" if heading == "k" else "folds, not datasets") in table.notes[0]


def test_algorithms_with_integer_scores_or_ordinary_names_are_kept(tmp_path):
    (tmp_path / "t.csv").write_text("Dataset,RANK,model,oracle,Rank\nx,0.6,0.5,1,1\ny,0.7,0.8,1,2")
    assert read_scores(tmp_path / "t.csv").algorithms == ["RANK", "model", "oracle"]


@pytest.mark.parametrize(
    ("name", "title", "options", "expected"),
    [
        ("hamming_loss", "", [], False),
        ("final-OneError", "", [], False),
        ("1-ranking_loss", "", [], True),
        ("error_analysis", "", [], True),
        ("t", "Table 1 - Ranking loss\n", [], False),
        ("t", "Scores ↓\n", [], False),
        ("coverage", "", ["--higher-is-better"], True),
    ],
)
def test_the_direction_follows_the_name_of_the_metric(name, title, options, expected, tmp_path):
    (path := tmp_path / f"{name}.csv").write_text(f"{title}Dataset,a,b\nx,0.6,0.5", "utf-8")
    assert (
        json.loads(invoke_compare(path, *options, "--format", "json").stdout)["higher_is_better"] == expected
    )
