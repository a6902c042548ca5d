import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmlml import load_dataset
from benchmlml.kit import dense

LABELS = ["a {0,1}", "b {0,1}"]


def format_arff(attributes, *rows, relation="'r: -C -2'"):
    return "\n".join(
        [f"@relation {relation}", *(f"@attribute {line}" for line in attributes), "@data", *rows, ""]
    )


def format_xml(*names):
    return "<labels>" + "".join(f'<label name="{name}"/>' for name in names) + "</labels>"


def test_an_omitted_nominal_value_is_the_first_declared(write_file):
    text = format_arff(
        ["p {no,yes}", "q {yes,no}", "r {5,6,7}", "a {1,0}", "b {0,1}"], "{}", "{0 yes,1 no,2 7,3 0,4 1}"
    )
    data = load_dataset(write_file("d.arff", text))
    assert data.X.toarray().tolist() == [[0, 1, 1, 0, 0], [1, 0, 0, 0, 1]]
    assert data.Y.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("positive", "negative"), [("YES", "NO"), ("true", "false"), ("1", "0"), ("1", "-1")]
)
def test_two_values_are_one_column_with_yes_as_one_in_either_order(positive, negative, write_file):
    text = format_arff(
        [f"p {{{positive}, {negative}}}", f"q {{{negative},{positive}}}", *LABELS],
        f"{positive}, {positive},0,1",
        f"{negative}, {negative},1,0",
    )
    assert load_dataset(write_file("d.arff", text)).X.tolist() == [[1, 1], [0, 0]]


def test_three_values_are_one_hot_and_missing_ones_are_nan(write_file):
    text = format_arff(["c {red,green,blue}", "n {3,1,2}", "x real", *LABELS], "blue,3,?,0,1", "?,?,2,1,0")
    data = load_dataset(write_file("d.arff", text), views="1,2")
    assert_array_equal(data.X, [[0, 0, 1, 1, 0, 0, np.nan], [np.nan] * 6 + [2]])
    assert (data.views, data.feature_types) == ((3, 4), {"nominal": 2, "numeric": 1})


def test_quotes_protect_spaces_commas_and_apostrophes(write_file):
    attributes = [
        "c {x,'dark blue',\"a, b}\",'?','5%'}",
        r"'Swainson\'s Thrush' {0,1}",
        r"back\slash%20 {0,1}",
    ]
    text = format_arff(attributes, "{0 'dark blue',1 1} % remark", "{0 'a, b}'}", "{0 '?', 2 '1'}", "{0 5%}")
    data = load_dataset(write_file("d.arff", text))
    assert data.label_names == ("Swainson's Thrush", r"back\slash%20")
    assert_array_equal(data.X.toarray(), np.eye(5)[1:])


def test_dense_sparse_and_tabbed_rows_may_be_mixed(write_file):
    data = load_dataset(
        write_file("d.arff", format_arff(["x numeric", *LABELS], "1.5,0,1", "{ 2 1 , 0 ? }", "3\t1\t0"))
    )
    assert_array_equal(dense(data.X), [[1.5], [np.nan], [3]])
    assert data.Y.tolist() == [[0, 1], [0, 1], [1, 0]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_compressed_file_from_windows_reads_the_same(encoding, write_file):
    text = format_arff(["x NUMERIC", "café {0,1}", "b {0,1}"], "", "% none", "2,1,0").replace("\n", "\r\n")
    data = load_dataset(write_file("d.ARFF.gz", gzip.compress(text.encode(encoding))))
    assert (data.name, data.label_names, data.X.tolist()) == ("d", ("café", "b"), [[2]])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,1", "Line 7: Expected 3 values, but found 2"),
        ("2,1,0,1", "Line 7: Expected 3 values, but found 4"),
        ("{0 2,1 1", "Line 7: The row is truncated"),
        ("{0 2,3 1}", "Line 7: The index 3 is beyond the 3 columns"),
        ("{0 2,1}", "Line 7: Expected an index below 3 and a value, not '1'"),
        ("{0 2,0 1}", "Line 7: An index appears twice"),
        ("2,1,0,{5}", "Line 7: The row has a weight"),
        ("2x,1,0", "Line 7: '2x' does not fit the attribute 'x' numeric"),
        (",1,0", "Line 7: Expected 3 values, but found 2"),
        ("2,1,2", r"Line 7: '2' does not fit the attribute 'b' \{0, 1\}"),
        ("1e999,0,0", "The column 'x' is infinite in row 2"),
    ],
)
def test_a_bad_row_is_rejected_with_its_line_and_cause(row, message, write_file, assert_load_fails):
    first = "{0 1}" if row[0] == "{" else "1,0,1"
    assert_load_fails(write_file("d.arff", format_arff(["x numeric", *LABELS], first, row)), message)


def test_a_bad_header_is_rejected(write_file, assert_load_fails):
    assert_load_fails(
        write_file("d.arff", format_arff(["my name numeric", *LABELS], "1,0,1")), "Line 2.*needs quotes"
    )
    assert_load_fails(write_file("d.arff", format_arff(["x numeric", *LABELS])), "no rows")
    assert_load_fails(write_file("d.arff", "@relation r\n@attribute x numeric\n"), "no @data")


@pytest.mark.parametrize("declared", ["{0,1,2}", "{-1,0,1}", "numeric"])
def test_a_multi_target_file_is_rejected_by_its_column(declared, write_file, assert_load_fails):
    assert_load_fails(
        write_file(
            "d.arff",
            format_arff(
                ["x numeric", "a {0,1}", f"b {declared}"], "1,0,2" if declared == "numeric" else "1,0,1"
            ),
        ),
        "label 'b'.*multi-target",
    )


def test_the_xml_wins_over_a_stale_count_and_without_it_the_count_is_doubted(write_file, assert_load_fails):
    text = format_arff(["u numeric", "v numeric", *LABELS], "1,1,0,1", relation="'LangLog: -C 2'")
    assert_load_fails(write_file("d.arff", text), "-C 2, but the 0/1 attributes are at the other end")
    write_file("d.xml", format_xml("a", "b"))
    assert load_dataset(write_file("d.arff", text)).Y.tolist() == [[0, 1]]


def test_nested_labels_may_stand_anywhere(write_file):
    write_file(
        "d.xml",
        '<labels><label name="b">' + "<g>" * 5000 + format_xml("a") + "</g>" * 5000 + "</label></labels>",
    )
    data = load_dataset(
        write_file("d-train.arff", format_arff(["a {0,1}", "x real", "b {0,1}", "y real"], "1,2,0,3"))
    )
    assert (data.label_names, data.X.tolist(), data.Y.tolist()) == (("a", "b"), [[2, 3]], [[1, 0]])


def test_a_mistyped_label_in_the_xml_is_named_with_the_closest_attribute(write_file, assert_load_fails):
    write_file("d.xml", format_xml("happy", "saad"))
    text = format_arff(["x real", "happy {0,1}", "sad {0,1}"], "1,0,1")
    assert_load_fails(write_file("d.arff", text), "d.xml.*'saad'.*Did you mean 'sad'")


@pytest.mark.parametrize("entity", ['"a"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_never_expanded(entity, write_file, assert_load_fails):
    write_file("other.txt", "a")
    write_file("d.xml", f"<!DOCTYPE labels [<!ENTITY e {entity}>]>{format_xml('&e;', 'b')}")
    assert_load_fails(
        write_file("d.arff", format_arff(["x real", *LABELS], "1,0,1")), "entities are never expanded"
    )


def test_training_rows_are_stacked_above_test_rows(write_file):
    write_file("test.arff", format_arff(["x real", *LABELS], "{0 3,1 1}"))
    data = load_dataset(
        f"{write_file('train.arff', format_arff(['x real', *LABELS], '1,0,1', '2,0,0'))}[test=test.arff]"
    )
    assert (dense(data.X).tolist(), data.given_splits[0].tolist()) == ([[1], [2], [3]], [2])


def test_mekas_split_number_is_the_given_split(write_file):
    text = format_arff([*LABELS, "x real"], "0,1,5", "1,0,6", "1,1,7", relation="'r: -C 2 -split-number 1'")
    assert load_dataset(write_file("d.arff", text)).given_splits[0].tolist() == [1, 2]


def test_parts_that_disagree_on_a_column_are_rejected_with_both_types(write_file, assert_load_fails):
    write_file("test.arff", format_arff(["x {p,q}", *LABELS], "p,0,1"))
    train = write_file("train.arff", format_arff(["x real", *LABELS], "1,0,1"))
    assert_load_fails(train, r"'x' \{p, q\} here, but 'x' numeric in the training file", test="test.arff")


def test_identifiers_are_excluded_and_strings_and_dates_are_raw_columns(write_file):
    attributes = ["protein {P1,P2,P3}", "c {r,g,b}", "note string", "seen date 'yyyy-MM-dd'", *LABELS]
    rows = ["P1,r,'so, so',2020-01-02,0,1", "P2,g,x,?,1,0", "P3,b,x,2020-01-03,1,1"]
    path = write_file("d.arff", format_arff(attributes, *rows))
    data = load_dataset(path)
    assert (data.X.tolist(), data.left_out) == (np.eye(3).tolist(), ("protein",))
    assert (list(data.table), data.table["note"].tolist()) == (["note", "seen"], ["so, so", "x", "x"])
    assert load_dataset(path, keep="protein", drop="c").left_out == ("c",)


@pytest.mark.parametrize("rows", [("1,0,1", "2,?,1"), ("{0 1,2 1}", "{0 2,1 ?,2 1}")])
def test_a_question_mark_in_a_label_is_missing_and_not_zero(rows, write_file):
    data = load_dataset(write_file("d.arff", format_arff(["x real", *LABELS], *rows)))
    assert data.label_mask.tolist() == [[True, True], [False, True]]


@pytest.mark.parametrize(
    "rows",
    [
        ("2,g,1,0,", "0,r,0,1, "),
        ("2 g,1 0", "0,,r,0,1"),
        ("{0 2,1 g,2 1,}", "{3 1 , }"),
        ("{0 2 1 g 2 1}", "{3,1},"),
    ],
)
@pytest.mark.parametrize("separator", [",", " ", " , ", ",,"])
def test_commas_are_white_space_as_in_weka(rows, separator, write_file):
    attributes = ["x real,", f"c {{r{separator}g}}", f"a {{0{separator}1}}", f"b{{0{separator}1,}}"]
    data = load_dataset(write_file("d.arff", format_arff(attributes, *rows)))
    assert (dense(data.X).tolist(), data.Y.tolist()) == ([[2, 1], [0, 0]], [[1, 0], [0, 1]])


@pytest.mark.parametrize(("value", "expected"), [("dark blue", [[0]]), ("blue", [[0, 1, 0]])])
def test_the_rows_decide_whether_an_unquoted_phrase_is_one_value(value, expected, write_file):
    text = format_arff(["c {dark blue, red}", *LABELS], f"{value},0,1")
    assert load_dataset(write_file("d.arff", text)).X.tolist() == expected


def test_mekas_count_may_be_lowercase(write_file):
    text = format_arff([*LABELS, "c {0,1}"], "0,1,1", relation="'r: -c 2'")
    assert load_dataset(write_file("d.arff", text)).label_names == ("a", "b")


@pytest.mark.parametrize(
    ("declared", "xml_encoding", "arff_encoding", "name"),
    [
        ("ISO-8859-2", "iso8859_2", "utf-8", "żółć"),
        ("ISO-8859-2", "iso8859_2", "iso8859_2", "żółć"),
        ("GBK", "gbk", "gbk", "快乐"),
        ("ISO-8859-1", "utf-8", "utf-8", "café"),
        ("UTF-16", "utf-16", "utf-8", "快乐"),
    ],
)
def test_the_xml_may_declare_its_encoding(declared, xml_encoding, arff_encoding, name, write_file):
    xml = f'<?xml version="1.0" encoding="{declared}"?>{format_xml(name, "b")}'
    write_file("d.xml", xml.encode(xml_encoding))
    text = format_arff(["x real", f"{name} {{0,1}}", "b {0,1}"], "1,0,1")
    assert load_dataset(write_file("d.arff", text.encode(arff_encoding))).label_names == (name, "b")
