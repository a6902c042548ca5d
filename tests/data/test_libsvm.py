import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from benchmlml import Dataset, load_dataset
from tests.data.writers import make_random_data


@pytest.mark.parametrize("zero_based", [False, True])
def test_what_scikit_learn_writes_reads_back(zero_based, tmp_path):
    X, Y = make_random_data(0, 30, 5, 4)
    dump_svmlight_file(X, Y, str(tmp_path / "d.txt"), zero_based=zero_based, multilabel=True, comment="mine")
    data = load_dataset(tmp_path / "d.txt")
    assert np.allclose(data.X.toarray(), X, rtol=1e-14, atol=0)
    assert data.Y.tolist() == Y.tolist()


def test_rows_may_lack_labels_or_features(write_file):
    data = load_dataset(write_file("d.svm", "1, 3 2:0.5 1:2 # remark\n12:1\n2\n"))
    assert (data.label_names, data.Y.tolist()) == (("1", "2", "3"), [[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    assert data.X[:, [0, 1, 11]].toarray().tolist() == [[2, 0.5, 0], [0, 0, 1], [0, 0, 0]]


def test_a_header_fixes_the_widths_and_keeps_an_empty_row(write_file):
    data = load_dataset(write_file("d.txt", "3 4 3\n1 1:2\n\n1 2:1\n"))
    expected = Dataset([[0, 2, 0, 0], [0, 0, 0, 0], [0, 0, 1, 0]], [[0, 1, 0], [0, 0, 0], [0, 1, 0]])
    assert data.checksum == expected.checksum


def test_both_parts_count_from_the_same_start(write_file):
    data = load_dataset(write_file("train.svm", "1 1:5\n"), test=write_file("test.svm", "0 0:7 2:1\n"))
    assert (data.X.toarray().tolist(), data.Y.tolist()) == ([[0, 5, 0], [7, 0, 1]], [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1000000000000 4 3\n1 1:2\n", "declares 1,000,000,000,000 rows; the limit"),
        ("3 4 3\n1 1:2\n", "declares 3 rows, but the file has 1"),
        ("1 4 3\n1 4:2\n", "Line 2: The index 4 is beyond the 4 columns"),
        ("1 1:2\n99999999999 1:2\n", "Line 2: The index 99999999999 is beyond"),
        ("1 1:2\n1 1:2 3:\n", "Line 2: Expected label numbers"),
        ("1 1:2\n0.5 1:2\n", "Line 2: Expected label numbers"),
        ("1 1:2\n1 1:two\n", "Line 2: 'two' is not a number"),
        ("1 1:2 1:3\n", "Line 1: An index appears twice"),
    ],
)
def test_a_malformed_file_is_rejected(text, message, write_file, assert_load_fails):
    assert_load_fails(write_file("d.svm", text), message)
