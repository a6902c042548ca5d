"""Headers, rows of units, block boundaries and workbook formulas."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from benchmlml import load_dataset
from benchmlml.data.readers import csv_parsing

ROWS = "0.5,1.25,2.5,a;b\n1.5,0.75,3.5,a\n2.5,0.25,1.5,b\n"
X = [[0.5, 1.25, 2.5], [1.5, 0.75, 3.5], [2.5, 0.25, 1.5]]


@pytest.mark.parametrize("header", ["", "0,1,2,labels\n", "1,2,3,topics\n", "2019,2020,2021,genre\n"])
def test_a_numbered_header_is_not_a_row(header, write_file):
    data = load_dataset(write_file("t.csv", header + ROWS), labels=-1)
    assert (data.X.tolist(), data.label_names) == (X, ("a", "b"))


@pytest.mark.parametrize("header", ["text,0,1", "review,0,1", "text,1,2"])
def test_numbered_labels_after_text_are_a_header(header, write_file):
    rows = "the soup was cold,1,0\nthe bus was late,0,1\nthe film was long,1,1\n"
    assert load_dataset(write_file("t.csv", f"{header}\n{rows}"), labels=-2).Y.tolist() == [
        [1, 0],
        [0, 1],
        [1, 1],
    ]


def test_two_runs_of_default_names_are_a_header(write_file):
    assert load_dataset(write_file("t.csv", "0,1,2,0,1\n0.5,1.25,2.5,0,1\n"), labels=-2).X.tolist() == X[:1]


@pytest.mark.parametrize("rows", ["0,1,0,1\n1,0,1,1\n", "0,1,2,3,4,a;b\n5,6,7,8,9,a\n", "1,2,a;b\n7,3,a\n"])
def test_small_integers_in_the_first_row_are_data(rows, write_file):
    assert len(load_dataset(write_file("t.csv", rows), labels=-1).Y) == 2


@pytest.mark.parametrize("units", ["-,-,-,", "kg,m/s,%,", "(kg),[°C],1/s,(list)", ",,mm,-"])
def test_a_row_of_units_is_skipped_and_reported(units, write_file):
    data = load_dataset(write_file("t.csv", f"u,v,w,tags\n{units}\n{ROWS}"))
    assert data.X.tolist() == X
    assert "line 2 as a row of units" in data.notes[0]


def test_a_first_row_with_only_labels_is_data_and_a_row_of_types_is_named(write_file, assert_load_fails):
    assert len(load_dataset(write_file("t.csv", f"u,v,w,tags\n-,-,-,a\n{ROWS}")).Y) == 4
    assert_load_fails(write_file("t.csv", f"u,v,w,tags\nfloat,float,float,text\n{ROWS}"), "row 1 has 'float'")


def test_a_separator_that_occurs_only_within_cells_is_not_chosen(write_file):
    data = load_dataset(write_file("t.csv", "size,labels\n1.5,3;7;9\n2.5,7;8;9\n"))
    assert (data.X.tolist(), data.label_names) == ([[1.5], [2.5]], ("3", "7", "8", "9"))


def test_an_open_quotation_mark_in_the_last_column_does_not_swallow_the_file(write_file, assert_load_fails):
    assert_load_fails(write_file("t.csv", f'u,v,w,tags\n{ROWS}1,2,3,"a\n{ROWS}'), "Line 5: A quotation mark")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(csv_parsing, "_MIN_BLOCK_SIZE", 40)
    with pd.option_context("mode.max_threads", 16):
        yield


@pytest.mark.parametrize("first_text", ["no quotes here", 'a 5" disk drive'])
def test_block_boundaries_do_not_divide_quoted_cells(first_text, small_blocks, write_file):
    texts = [first_text, *(f'row {row} says\n"1,2"\nand more' for row in range(20))]
    cells = [first_text, *('"' + text.replace('"', '""') + '"' for text in texts[1:])]
    rows = "".join(f"{row}.5,{cell},1,0\n" for row, cell in enumerate(cells))
    data = load_dataset(write_file("t.csv", "x,body,y1,y2\n" + rows), text="body")
    assert (data.table["body"].tolist(), data.X.ravel().tolist()) == (texts, [row + 0.5 for row in range(21)])


def test_a_column_has_one_number_format_in_all_blocks_and_files(small_blocks, write_file):
    header, rows = "x;y1;y2\n", "0,5;1;0\n" * 60 + "1,125;0;1\n"
    expected = [0.5] * 60 + [1.125, 1200.5]
    assert load_dataset(write_file("t.csv", f"{header}{rows}1.200,5;1;1\n")).X.ravel().tolist() == expected
    test_path = write_file("test.csv", f"{header}1.200,5;1;1\n")
    assert load_dataset(write_file("t.csv", header + rows), test=test_path).X.ravel().tolist() == expected


def write_workbook(path, saved_value):
    """Write a sheet whose cell B3 is a formula, with `saved_value` as its `<v>` element."""
    workbook = openpyxl.Workbook()
    for row in [["x", "z", "y1", "y2"], [1.5, 3, 1, 0], [2.5, "=2*A3", 0, 1]]:
        workbook.active.append(row)
    workbook.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, re.sub(rb"<v ?/>|<v></v>", saved_value, content))
    return path


@pytest.mark.parametrize("saved_value", [b"", b"<v/>", b"<v>0</v>"])
def test_formulas_without_saved_values_are_named(saved_value, tmp_path, assert_load_fails):
    assert_load_fails(write_workbook(tmp_path / "t.xlsx", saved_value), "formulas in B3 .* no saved values")


def test_a_formula_gives_its_saved_value(tmp_path):
    assert np.array_equal(
        load_dataset(write_workbook(tmp_path / "t.xlsx", b"<v>5</v>")).X, [[1.5, 3], [2.5, 5]]
    )
