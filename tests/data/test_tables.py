import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from benchmlml import InputError, load_dataset

CLEAN = "size,price,is_happy,is_sad\n1.5,1200.25,1,0\n-2.5,,0,1\n0.125,3.5,1,1\n"
X = [[1.5, 1200.25], [-2.5, np.nan], [0.125, 3.5]]
Y = [[1, 0], [0, 1], [1, 1]]
FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Survey, second wave\n\n" + CLEAN,
    "title with commas": "Survey, second wave, 2024\n" + CLEAN,
    "a year as title": "2024\n" + CLEAN,
    "units": CLEAN.replace("1.5", "1.5 kg").replace("2.5", "2.5 kg").replace("0.125", "0.125kg"),
    "padded title": "Survey,,,\n,,,\n" + CLEAN + ",,,\n,,,\n",
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "money": CLEAN.replace("1200.25", '"$1,200.25"').replace("-2.5", "(2.5)").replace("0.125", "12.5%"),
    "minus sign": CLEAN.replace("-", "−"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "aligned with spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "words": CLEAN.replace(",1,0", ",Yes,FALSE").replace(",0,1", ",no,true").replace(",1,1", ",yes ,True"),
    "pandas's index": ",size,price,is_happy,is_sad\n0,1.5,1200.25,1,0\n1,-2.5,,0,1\n2,0.125,3.5,1,1\n",
    "r's row names": 'size,price,is_happy,is_sad\n"1",1.5,1200.25,1,0\n"2",-2.5,NA,0,1\n"3",0.125,3.5,1,1\n',
    "labels first": "is_happy,is_sad,size,price\n1,0,1.5,1200.25\n0,1,-2.5,\n1,1,0.125,3.5\n",
    **{
        f"tags like {both}": f'size,tags,price\n1.5,happy,1200.25\n-2.5,sad,?\n0.125,"{both}",3.5\n'
        for both in ("sad, happy", "happy;sad", "Happy|sad", "happy sad", "['happy', 'sad']")
    },
}


@pytest.fixture
def write_file(tmp_path):
    def write_content(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_content


def assert_load_fails(source, pattern, **options):
    with pytest.raises(InputError, match=pattern):
        load_dataset(source, **options)


@pytest.mark.parametrize("form", FORMS)
def test_saved_variant_equals_the_clean_table(form, write_file):
    data = load_dataset(write_file("t.csv", FORMS[form]))
    assert data.label_names == (("happy", "sad") if "tags" in form else ("is_happy", "is_sad"))
    assert_array_equal(data.X, X)
    assert_array_equal(data.Y, Y)


@pytest.mark.parametrize("header", ["", "0,1,2,3\n"])
def test_table_without_column_names_keeps_its_row_count(header, write_file):
    data = load_dataset(write_file("t.txt", header + CLEAN.partition("\n")[2]), labels=-2)
    assert_array_equal(data.X, X)
    assert_array_equal(data.Y, Y)


def test_category_spellings_are_unified_before_one_hot_encoding(write_file):
    cells = ["NA", "EU", "dark blue", "Dark\xa0Blue ", "NA", "?"]
    text = "zone,label_a,label_b\n" + "".join(f"{cell},1,0\n" for cell in cells)
    expected = [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 1, 0], [np.nan] * 3]
    assert_array_equal(load_dataset(write_file("t.csv", text)).X, expected)


def test_three_letters_are_categories_even_if_each_could_mean_yes_or_no(write_file):
    assert_array_equal(load_dataset(write_file("t.csv", "c,y1,y2\nf,1,0\nn,1,0\nt,1,0\n")).X, np.eye(3))


@pytest.mark.parametrize(("row", "label"), [("4.5,1,?,0\n", 0), ("4.5,1,1,\n", 1)])
def test_missing_label_is_masked_and_not_read_as_negative(row, label, write_file):
    data = load_dataset(write_file("t.csv", CLEAN + row), labels=-2)
    assert np.argwhere(~data.label_mask).tolist() == [[3, label]]


def test_identifiers_are_left_out_and_dates_and_text_stay_out_of_the_matrix(write_file):
    rows = [f"{100 + 7 * i},2024-01-{i % 3 + 10},what row {i % 8} says,{i * i},1,0\n" for i in range(12)]
    data = load_dataset(write_file("t.csv", "userId,day,comment,count,y1,y2\n" + "".join(rows)))
    assert (data.left_out, data.X.ravel().tolist()) == (
        ("userId",),
        [i * i for i in range(12)],
    )
    assert list(data.table) == ["day", "comment"]


def test_cell_may_hold_a_long_document(write_file):
    text = f'body,x,y1,y2\n"{"word, " * 50_000}",1.5,0,1\nshort,2.5,1,0\n'
    assert load_dataset(write_file("t.csv", text)).X.tolist() == [[1.5], [2.5]]


def test_tags_may_be_numbers_or_absent(write_file):
    data = load_dataset(write_file("t.csv", 'x,topics\n1,"1,10"\n2,\n3,2\n'), labels="topics")
    assert (data.label_names, data.Y.tolist()) == (("1", "2", "10"), [[1, 0, 1], [0, 0, 0], [0, 1, 0]])


def test_a_test_part_shares_the_encoding(write_file):
    train = write_file("train.csv", "c,tags\nr,a;b\ng,a\nr,b\n")
    data = load_dataset(train, test=write_file("test.csv", "c;tags\nb;c\n"))
    assert data.X.tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert (data.Y[3].tolist(), data.given_splits[0].tolist()) == ([0, 0, 1], [3])
    assert_load_fails(train, "Column 1 is 'd' here, but 'c'", test=write_file("other.csv", "d,tags\nb,c\n"))


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("age,smoker,flu,cold\n31,1,0,1\n45,0,1,0\n", r"--labels=-3 \(smoker, flu, cold\)"),
        ("height,weight,smoker,asthma,gout\n1.5,60.5,1,0,1\n1.75,80.5,0,1,0\n", "--labels=-3"),
        ("x,smoker,genre_jazz,genre_rock\n1.5,1,0,1\n2.5,0,1,0\n", "--labels=-3"),
        ("a,b,x,c,d\n1,0,0.5,1,0\n0,1,1.5,0,1\n", r"--labels=-2 \(c, d\); or --labels=2 \(a, b\)"),
        ("x,smoker,flu,cold\n0.5,yes,0,1\n1.5,no,1,0\n", "--labels=-3"),
        ("f1,f2,f3,flu,cold\n0.5,1.5,1,0,1\n1.5,2.5,0,1,0\n", "--labels=-3"),
        ("class_1,class_2,x,flu,cold\n1,0,0.5,1,0\n0,1,1.5,0,1\n", r"--labels=-2 \(flu, cold\)"),
        ("x,z\n0.5,2\n1.5,3\n", "The columns: x, z"),
    ],
)
def test_ambiguous_labels_raise_an_error_with_candidates(text, candidates, write_file):
    assert_load_fails(write_file("t.csv", text), f"not evident.*{candidates}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "4.5,1\n", "Line 5: Expected 4 values, but found 2"),
        (CLEAN + "4,5,1,1,0\n", "Line 5: Expected 4 values, but found 5"),
        (CLEAN + '"4.5,1,1,0\n4.5,1,1,0\n', "quotation mark is opened and never closed"),
        (CLEAN + "4.5,1,2,0\n", "The label 'is_happy' is 2 in row 4"),
        (CLEAN + "4.5,1,maybe,0\n", "The label 'is_happy' has the values 'maybe'"),
        (CLEAN + "#DIV/0!,1,1,0\n", "'size' holds numbers, but row 4 has '#DIV/0!'"),
        (CLEAN + "Total,1,1,1\n", "last row, 'Total'"),
        ("x,a,b\n" + "".join(f"{i}.5,1,0\n" for i in range(60)) + "n.d.,1,0\n", "row 61 has 'n.d.'"),
        ("x;a;b\n1,234;1;0\n2,500;0;1\n", r"'1,234'. Set \[decimal=comma\]"),
        ("oops,1.5,1,0\n2.5,1.5,0,1\n", r"\[header=true\]"),
        ("x,a,b\n", "no rows"),
        ("just words\n", "no rows"),
    ],
)
def test_malformed_or_ambiguous_table_is_rejected(text, message, write_file):
    assert_load_fails(write_file("t.csv", text), message, labels=-2)


def test_short_row_is_not_read_as_a_row_without_tags(write_file):
    assert_load_fails(
        write_file("t.csv", "x,z,tags\n1,2,a;b\n2,3,a\n3,4\n"), "Line 4: Expected 3 values, but found 2"
    )


@pytest.mark.parametrize(("decimal", "value"), [("comma", 1.234), ("point", 1234)])
def test_decimal_option_resolves_an_ambiguous_number(decimal, value, write_file):
    assert (
        load_dataset(write_file("t.csv", "x;a;b\n1,234;1;0\n"), labels=-2, decimal=decimal).X[0, 0] == value
    )


def test_a_workbook_may_have_a_title_a_margin_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    rows = [
        ["Survey"],
        [],
        ["size", "price", "is_happy", "is_sad"],
        [1.5, "1200.25", True, "no"],
        [],
        [-2.5, None, False, "yes"],
    ]
    for row in [*rows, [0.125, 3.5, True, "yes"]]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    data = load_dataset(tmp_path / "t.xlsx")
    assert_array_equal(data.X, X)
    assert_array_equal(data.Y, Y)


def test_workbook_with_several_tables_needs_the_sheet_option(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for year in (2023, 2024):
            pd.DataFrame({"x": [year], "y1": 1, "y2": 0}).to_excel(book, sheet_name=str(year), index=False)
    assert_load_fails(tmp_path / "t.xlsx", "'2023', '2024' all hold tables")
    assert load_dataset(f"{tmp_path / 't.xlsx'}[sheet=2024]").X.tolist() == [[2024]]
