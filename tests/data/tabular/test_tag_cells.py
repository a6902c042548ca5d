"""The spellings of a column that lists each row's labels."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from benchmlml import InputError, load_dataset
from tests.helpers.tables import load_as_csv

NAMES = ("apple scab", "leaf rust", "mildew")
Y = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0], [0, 0, 1], [0, 1, 0], [1, 1, 1]])
TAG_LISTS = [[name for name, value in zip(NAMES, row, strict=True) if value] for row in Y]
TAG_SPELLINGS = {
    **{f"joined by {mark!r}": mark.join for mark in (", ", ";", "|", "\n", "\r\n", "\t", "/", " + ", " & ")},
    "angle brackets": lambda tags: "".join(f"<{tag}>" for tag in tags),
    "enclosing bars": lambda tags: f"|{'|'.join(tags)}|",
    "python list": str,
    "python tuple": lambda tags: str(tuple(tags)),
    "python set": lambda tags: str(set(tags)),
    "numpy array": lambda tags: str(np.array(tags)),
    "numpy repr": lambda tags: repr(np.array(tags, dtype=object)),
    "json": json.dumps,
    "unquoted list": lambda tags: f"[{', '.join(tags)}]",
    "r vector": lambda tags: f"c({json.dumps(tags)[1:-1]})",
    "postgresql array": lambda tags: "{" + ",".join(f'"{tag}"' if " " in tag else tag for tag in tags) + "}",
    "label studio": lambda tags: json.dumps({"choices": tags}) if len(tags) > 1 else tags[0],
    "json objects": lambda tags: json.dumps([{"id": NAMES.index(tag), "name": tag} for tag in tags]),
    "python dicts": lambda tags: str([{"id": NAMES.index(tag), "name": tag} for tag in tags]),
    "dict of floats": lambda tags: json.dumps({name: float(name in tags) for name in NAMES}),
    "dict of strings": lambda tags: json.dumps({name: str(float(name in tags)) for name in NAMES}),
    "dict of booleans": lambda tags: str({name: name in tags for name in NAMES}),
    "dict of positives": lambda tags: json.dumps(dict.fromkeys(tags, 1)),
}
VECTOR_SPELLINGS = {
    "list": lambda row: str(row.tolist()),
    "numpy": str,
    "numpy floats": lambda row: str(row.astype(float)),
    "booleans": lambda row: str(row.astype(bool).tolist()),
    "signs": lambda row: str((2 * row - 1).tolist()),
    "spaces": lambda row: " ".join(map(str, row)),
    "semicolons": lambda row: ";".join(map(str, row)),
    "bits": lambda row: "".join(map(str, row)),
}


def make_frame(cells):
    return pd.DataFrame({"size": np.sqrt(np.arange(len(cells)) + 2), "labels": cells})


@pytest.mark.parametrize("spelling", TAG_SPELLINGS)
def test_tag_spellings_give_the_same_labels(spelling, tmp_path):
    data = load_as_csv(make_frame([TAG_SPELLINGS[spelling](tags) for tags in TAG_LISTS]), tmp_path)
    assert data.label_names == NAMES
    assert_array_equal(data.Y, Y)


@pytest.mark.parametrize("spelling", VECTOR_SPELLINGS)
def test_multi_hot_vectors_are_read_by_position(spelling, tmp_path):
    frame = make_frame([VECTOR_SPELLINGS[spelling](row) for row in Y])
    assert_array_equal(load_as_csv(frame, tmp_path, labels="labels").Y, Y)


@pytest.mark.parametrize(
    "cells",
    [
        TAG_LISTS,
        [set(tags) for tags in TAG_LISTS],
        [np.array(tags) for tags in TAG_LISTS],
        [dict(zip(NAMES, row.astype(float), strict=True)) for row in Y],
        list(Y),
        list(Y.astype(np.float32)),
        [np.flatnonzero(row) for row in Y],
    ],
    ids=["lists", "sets", "arrays", "dicts", "multi-hot", "multi-hot floats", "indices"],
)
def test_cells_of_a_dataframe_may_be_containers(cells):
    assert_array_equal(load_dataset(make_frame(cells)).Y, Y)


def test_most_common_spelling_names_a_label():
    assert load_dataset(make_frame(["RUST;scab", "rust", "scab;rust"])).label_names == ("rust", "scab")


def test_integer_lists_of_one_length_are_tags():
    assert load_dataset(make_frame([[1, 10], [2, 10], [0, 1]])).label_names == ("0", "1", "2", "10")


def test_question_mark_masks_a_row_and_an_empty_cell_does_not(tmp_path):
    data = load_as_csv(make_frame(["a;b", "?", "", "b"]), tmp_path)
    assert data.label_mask.all(axis=1).tolist() == [True, False, True, True]


def test_key_that_is_absent_from_a_dict_with_negatives_is_masked():
    data = load_dataset(make_frame([{"a": 1, "b": 0}, {"a": 0}, {"a": np.nan, "b": 1}]))
    assert np.argwhere(~data.label_mask).tolist() == [[1, 1], [2, 0]]


@pytest.mark.parametrize(
    ("cells", "quoted"),
    [
        (["[1, 0, 0]", "[0, 1, 1]", "[1, 1]"], r"\[1, 1\]"),
        (['{"a": 0.7, "b": 0.1}', '{"a": 0.2, "b": 0.9}'], "0.7"),
        (['[{"x": 1, "y": "b"}]', '[{"x": 2, "y": "c"}]'], '"x"'),
        (['[{"label": "a", "score": 0.01}]', '[{"label": "b", "score": 0.9}]'], "score"),
        (['["a", "b"]', '["a", "b'], "closing bracket"),
        (["a;b", "NA", "b"], "'NA'"),
        (["[" * 10**5 + "]" * 10**5, "[]"], r"\[\[\["),
    ],
)
def test_ambiguous_cell_is_quoted_in_the_error(cells, quoted):
    with pytest.raises(InputError, match=f"label column 'labels'.*{quoted}"):
        load_dataset(make_frame(cells), labels="labels")
