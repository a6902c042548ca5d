import struct

import numpy as np
import pytest

from benchmlml import load_dataset


@pytest.fixture
def directory(write_file, tmp_path):
    write_file("s_train_DenseHue.hvecs", struct.pack("<6H", 2, 1, 2, 2, 3, 4))
    write_file("s_test_DenseHue.hvecs", struct.pack("<3H", 2, 5, 6))
    write_file("s_train_Gist.fvec", struct.pack("<IfIf", 1, 0.5, 1, 1.5))
    write_file("s_test_Gist.fvec", struct.pack("<If", 1, 2.5))
    write_file("s_train_Rgb.hvecs32", struct.pack("<4I", 1, 70000, 1, 0))
    write_file("s_test_Rgb.hvecs32", struct.pack("<2I", 1, 9))
    write_file("s_train_annot.hvecs", struct.pack("<6H", 2, 1, 0, 2, 1, 1))
    write_file("s_test_annot.hvecs", struct.pack("<3H", 2, 0, 1))
    write_file("s_train_list.txt", "one.jpg\ntwo.jpg\n")
    write_file("s_dictionary.txt", "sky\nsea\n")
    return tmp_path


def test_a_directory_gives_its_views_labels_and_split(directory):
    data = load_dataset(directory)
    assert data.X.tolist() == [[1, 2, 0.5, 70000], [3, 4, 1.5, 0], [5, 6, 2.5, 9]]
    assert (data.views, data.label_names, data.Y.tolist()) == (
        (2, 1, 1),
        ("sky", "sea"),
        [[1, 0], [1, 1], [0, 1]],
    )
    assert np.array_equal(data.given_splits, [[2]])


def test_options_select_the_views_and_the_label_file(directory, write_file, assert_load_fails):
    write_file("s_train_classes.txt", "1 0 0\n0 0 1\n")
    write_file("s_test_classes.txt", "0 1 0\n")
    assert_load_fails(directory, r"\[labels=NAME\]")
    data = load_dataset(f"{directory}[features=Rgb,Gist,labels=classes]")
    assert (data.X[0].tolist(), data.Y.shape) == ([70000, 0.5], (3, 3))


def test_a_view_with_one_part_missing_is_excluded_and_reported(directory, assert_load_fails):
    (directory / "s_test_Gist.fvec").unlink()
    assert "Left out gist" in load_dataset(directory).notes[-1]
    assert_load_fails(directory, "no 'gist' file for train and test", features="Gist")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (struct.pack("<2I", 4 * 10**9, 0), "truncated or damaged"),
        (struct.pack("<IfIf", 1, 0, 2, 0), "Row 2 does not have the 1 values"),
        (struct.pack("<IfIf", 1, 0, 1, 0), "2 rows, but its labels have 1"),
        (struct.pack("<Iff", 2, 0, 0), "2 columns, but s_train_Gist.fvec has 1"),
    ],
)
def test_a_malformed_file_is_named(content, message, directory, write_file, assert_load_fails):
    write_file("s_test_Gist.fvec", content)
    assert_load_fails(directory, f"s_test_Gist.fvec: .*{message}")
