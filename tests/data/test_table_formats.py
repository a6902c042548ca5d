"""JSON Lines, Parquet, fastText, LibMultiLabel and files of labels."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from benchmlml import load_dataset

TEXTS = ["the soup was cold", 'a "late" bus, again', "the film was très long"]
TAGS = [["food", "cold"], [], ["film"]]
NAMES = ("cold", "film", "food")
Y = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]
X = [[0.5, 3], [np.nan, 4], [2.5, 5]]
RECORDS = [
    {"f2": None if np.isnan(x) else x, "f10": z, "labels": tags} for (x, z), tags in zip(X, TAGS, strict=True)
]


def format_json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


TEXT_FILES = {
    "d.valid": "".join(
        " ".join([*(f"__label__{tag}" for tag in tags), text]) + "\n"
        for tags, text in zip(TAGS, TEXTS, strict=True)
    ),
    "labels-last.txt": "".join(
        text + "".join(f"\t__label__{tag}" for tag in tags) + "\n"
        for tags, text in zip(TAGS, TEXTS, strict=True)
    ),
    "with-id.txt": "".join(f"{row}\t{' '.join(TAGS[row])}\t{TEXTS[row]}\n" for row in range(3)),
    "without-id.train": "".join(f"{' '.join(TAGS[row])}\t{TEXTS[row]}\n" for row in range(3)),
    "with-header.txt": "tags\ttext\n" + "".join(f"{','.join(TAGS[row])}\t{TEXTS[row]}\n" for row in range(3)),
    "d.jsonl": format_json_lines({"text": TEXTS[row], "labels": TAGS[row]} for row in range(3)),
    "spacy.txt": format_json_lines(
        {"text": TEXTS[row], "cats": dict(zip(NAMES, map(float, Y[row]), strict=True))} for row in range(3)
    ),
}
SAVED_VARIANTS = {
    "clean": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no final line feed": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("variant", SAVED_VARIANTS)
@pytest.mark.parametrize("name", TEXT_FILES)
def test_labelled_text_loads_with_no_option(name, variant, write_file):
    data = load_dataset(write_file(name, SAVED_VARIANTS[variant](TEXT_FILES[name])))
    assert (data.label_names, data.Y.tolist(), data.table["text"].tolist()) == (NAMES, Y, TEXTS)


@pytest.mark.parametrize(
    "text",
    [
        format_json_lines(RECORDS),
        format_json_lines(dict(reversed(record.items())) for record in RECORDS),
        format_json_lines({key: value for key, value in record.items() if value} for record in RECORDS),
        format_json_lines(RECORDS).replace("null", "NaN").replace("[]", "null"),
        format_json_lines(
            {"meta": {"f2": record["f2"], "f10": record["f10"]}, "labels": record["labels"]}
            for record in RECORDS
        ),
        json.dumps(RECORDS, indent=1),
    ],
    ids=["clean", "key order", "absent keys", "nulls", "nested", "array"],
)
def test_json_rows_load_alike(text, write_file):
    data = load_dataset(write_file("d.json", text))
    assert_array_equal(data.X, X)
    assert (data.label_names, data.Y.tolist()) == (NAMES, Y)


def test_quotation_marks_around_every_field_are_removed(write_file):
    text = pd.DataFrame({"labels": map(" ".join, TAGS), "text": TEXTS}).to_csv(
        sep="\t", header=False, quoting=1
    )
    data = load_dataset(write_file("d.txt", text))
    assert (data.label_names, data.table["text"].tolist()) == (NAMES, TEXTS)


def test_a_code_fence_is_not_a_row_and_unlabelled_lines_are_reported(write_file):
    data = load_dataset(write_file("d.txt", f"```txt\n{TEXT_FILES['d.valid']}```\n"))
    assert (data.Y.tolist(), data.notes[0]) == (Y, "Lines without a label: 1, starting with line 3.")


def test_a_count_refers_to_the_key_order_of_the_file(write_file):
    path = write_file("d.jsonl", '{"z": 1.5, "b": 1, "a": 0}\n{"z": 2.5, "b": 0, "a": 0}\n')
    assert load_dataset(path, labels=-2).label_names == ("b", "a")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("d.jsonl", '{"x": 1}\n\n{"x": 2\n', "Line 3, column 8: Invalid JSON"),
        ("d.jsonl", '{"x": 1}\n[1, 2]\n', "Line 2: Expected a JSON object"),
        ("d.jsonl", '{"x": 1}, {"x": 2}\n', "Line 1, column 9: Invalid JSON"),
        ("d.jsonl", '{"x": ' * 40 + "1" + "}" * 40, "levels of nesting"),
        ("d.json", "[" * 10**6, "Line 1"),
        ("d.txt", TEXT_FILES["with-id.txt"] + "3\tfilm\n", "Line 4: Expected 3 tab-separated fields"),
        ("d.parquet", "PAR1 and nothing else", "not a Parquet file"),
    ],
    ids=lambda value: value[:24],
)
def test_a_malformed_file_is_rejected_with_its_line(name, text, message, write_file, assert_load_fails):
    assert_load_fails(write_file(name, text), message)


@pytest.mark.parametrize("name", ["d.parquet", "d.parquet.gz"])
def test_parquet_keeps_lists_nulls_and_a_named_index(name, tmp_path):
    pd.DataFrame(RECORDS, index=pd.Index([7, 8, 9], name="id")).to_parquet(
        tmp_path / name, compression="gzip"
    )
    data = load_dataset(tmp_path / name)
    assert_array_equal(data.X, X)
    assert (data.label_names, data.Y.tolist(), data.left_out) == (NAMES, Y, ("id",))


FEATURES = "id,x,z\n7,0.5,3\n8,,4\n9,2.5,5\n"
LABELS = "cold,film,food\n1,0,1\n0,0,0\n0,1,0\n"
SHUFFLED_LABELS = "id,cold,film,food\n9,0,1,0\n7,1,0,1\n8,0,0,0\n"


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        (FEATURES, LABELS),
        (FEATURES + ",,\n", LABELS),
        (FEATURES, SHUFFLED_LABELS),
        (FEATURES, SHUFFLED_LABELS.replace("id", "ID").replace("\n7", "\n007") + "10,1,1,1\n"),
        (FEATURES.replace("id", "image_id"), SHUFFLED_LABELS),
        (FEATURES.replace("id", "sample"), SHUFFLED_LABELS.replace("id", "sample")),
        (FEATURES.replace("id", ""), SHUFFLED_LABELS.replace("id", "")),
        (
            FEATURES.replace("\n", "\n900719925474099200")[:-18],
            SHUFFLED_LABELS.replace("\n", "\n900719925474099200")[:-18],
        ),
        (FEATURES, 'tags,id\nfilm,9\n"food, cold",7\n,8\n'),
        (FEATURES, 'tags\nfood;cold\n""\nfilm\n'),
    ],
    ids=[
        "order",
        "blank row",
        "key",
        "spelling",
        "other name",
        "plain name",
        "index",
        "long",
        "tags",
        "one column",
    ],
)
def test_a_file_of_labels_is_joined(features, labels, write_file):
    write_file("Y.csv", labels)
    data = load_dataset(write_file("X.csv", features), labels="Y.csv")
    assert_array_equal(data.X, X)
    assert (data.label_names, data.Y.tolist()) == (NAMES, Y)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS + "1,1,1\n", "labels have 4 rows, but the features have 3"),
        (SHUFFLED_LABELS.replace("\n8", "\n5"), "row 2, in which 'id' is '8'"),
        (SHUFFLED_LABELS + "7,0,0,0\n", "more than one row in which 'id' is '7'"),
        ("id\n7\n8\n9\n", "no column other than identifiers"),
    ],
)
def test_labels_that_do_not_match_the_rows_are_rejected(labels, message, write_file, assert_load_fails):
    assert_load_fails(write_file("X.csv", FEATURES), message, labels=write_file("Y.csv", labels))


def test_rows_that_share_a_row_of_labels_are_a_group(write_file):
    data = load_dataset(
        write_file("X.csv", FEATURES + "7,1.5,6\n"), labels=write_file("Y.csv", SHUFFLED_LABELS)
    )
    assert (data.Y.tolist(), data.groups.tolist(), data.X.shape) == ([*Y, Y[0]], [0, 1, 2, 0], (4, 2))


def test_a_row_of_missing_features_keeps_its_position(write_file):
    data = load_dataset(write_file("X.csv", "x,z\n0.5,3\n,\n2.5,5\n"), labels=write_file("Y.csv", LABELS))
    assert (np.isnan(data.X[1]).all(), data.Y.tolist()) == (True, Y)


def test_default_column_names_are_not_a_key(tmp_path):
    pd.DataFrame(X).to_csv(tmp_path / "X.csv", index=False)
    pd.DataFrame(Y).to_csv(tmp_path / "Y.csv", index=False)
    data = load_dataset(tmp_path / "X.csv", labels="Y.csv", header=True)
    assert (data.X.shape, data.Y.tolist()) == ((3, 2), Y)


def test_features_may_be_one_column_of_text(write_file, tmp_path):
    pd.DataFrame({"text": TEXTS}).to_csv(tmp_path / "X.csv", index=False)
    assert (
        load_dataset(tmp_path / "X.csv", labels=write_file("Y.csv", LABELS)).table["text"].tolist() == TEXTS
    )


def test_a_test_file_has_its_own_file_of_labels(write_file, assert_load_fails):
    path, labels, test = (
        write_file("X.csv", FEATURES),
        write_file("Y.csv", LABELS),
        write_file("T.csv", FEATURES),
    )
    assert_load_fails(path, "test_labels=FILE", labels=labels, test=test)
    data = load_dataset(path, labels=labels, test=test, test_labels=write_file("U.csv", SHUFFLED_LABELS))
    assert (data.Y.tolist(), data.given_splits[0].tolist()) == (Y + Y, [3, 4, 5])


def test_the_labels_of_a_dataframe_may_be_a_dataframe(assert_load_fails):
    features, labels = pd.DataFrame(X, columns=["x", "z"]), pd.DataFrame(Y, columns=NAMES)
    assert load_dataset(features, labels=labels).Y.tolist() == Y
    assert_load_fails(features, "different orders", labels=labels[::-1])


def test_an_array_is_never_unpickled(tmp_path, assert_load_fails):
    np.save(tmp_path / "X.npy", np.array([[1, None]]))
    assert_load_fails(tmp_path / "X.npy", "pickled Python objects")
