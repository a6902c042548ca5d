"""Published files against the figures in real_files.csv, which other programs counted."""

import csv
from pathlib import Path

import arff
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from scipy import sparse

from benchmlml import load_dataset
from benchmlml.kit import dense
from tests.helpers.data import get_catalogue_directory, get_formats_directory

FILES = list(csv.DictReader(Path(__file__).with_name("real_files.csv").read_text().splitlines()))


def get_real_path(name):
    directory, _, rest = name.partition("/")
    return (get_catalogue_directory() if directory == "benchmark" else get_formats_directory()) / rest


@pytest.mark.parametrize("record", FILES, ids=lambda record: record["file"])
def test_a_real_file_gives_its_rows_labels_and_cardinality_or_an_error(record, assert_load_fails):
    if record["error"]:
        assert_load_fails(get_real_path(record["file"]), record["error"])
        return
    Y = load_dataset(get_real_path(record["file"])).Y
    assert Y.shape == (int(record["rows"]), int(record["labels"]))
    assert Y.sum() / len(Y) == pytest.approx(float(record["cardinality"]), abs=6e-5)


@pytest.mark.parametrize(("name", "is_sparse"), [("emotions", False), ("medical", True), ("langlog", True)])
def test_every_cell_of_an_arff_file_equals_liac_arffs(name, is_sparse):
    path = get_real_path(f"benchmark/{name}.arff")
    data = load_dataset(path)
    assert sparse.issparse(data.X) == is_sparse
    assert_array_equal(
        np.hstack([dense(data.X), data.Y]), np.array(arff.loads(path.read_text())["data"], float)
    )


def test_genbase_is_one_where_liac_arff_reads_yes():
    path = get_real_path("benchmark/genbase.arff")
    data = load_dataset(path)
    assert data.left_out == ("protein",)
    assert_array_equal(dense(data.X), np.array(arff.loads(path.read_text())["data"])[:, 1:-27] == "YES")


def test_version_73_equals_the_older_format():
    new, old = (
        load_dataset(get_real_path(f"formats/mat/emotions-{name}.mat")) for name in ("v73-cell", "datamvml")
    )
    assert (new.views, new.checksum) == ((8, 64), old.checksum)


@pytest.mark.parametrize("name", ["DenseHue.hvecs", "Gist.fvec"])
def test_a_lear_view_equals_its_matlab_copy(name):
    view = name.partition(".")[0]
    copy = scipy.io.loadmat(get_real_path(f"benchmark/corel5k-mv/corel5k_test_{view.lower()}.mat"))
    data = load_dataset(get_real_path(f"formats/lear/corel5k_test_{name}"))
    assert_array_equal(dense(data.X), copy[f"corel5k_test_{view}_data"])


def test_folds_come_from_a_file_of_their_own():
    data = load_dataset(get_real_path("formats/mat/flags-data-target.mat"), folds="flags-5fold-indices.mat")
    numbers = scipy.io.loadmat(get_real_path("formats/mat/flags-5fold-indices.mat"))["indices"][:, 0]
    assert [rows.tolist() for rows in data.given_splits] == [
        np.flatnonzero(numbers == k).tolist() for k in range(1, 6)
    ]


def test_the_numbers_of_a_real_table_are_its_feature_matrix():
    data = load_dataset(get_real_path("formats/csv/imdb-genre-tag-list.csv"))
    assert "Rank" in data.left_out
    assert data.X[0].tolist() == [2014, 121, 8.1, 757074, 333.13, 76]


def test_a_fasttext_file_loads_by_its_usual_name():
    path = get_real_path("formats/tables/cooking.valid")
    data, words = load_dataset(path), path.read_text(encoding="utf-8").split()
    labels = [word.removeprefix("__label__") for word in words if word.startswith("__label__")]
    assert (len(data.Y), data.Y.sum(), set(data.label_names)) == (3000, len(labels), set(labels))


def test_two_real_files_are_joined_on_their_identifier():
    data = load_dataset(get_real_path("formats/tables/flu-features.csv"), labels="flu-labels.csv")
    expected = np.loadtxt(get_real_path("formats/tables/flu-labels.csv"), delimiter=",", skiprows=1)
    assert (data.left_out, data.Y.tolist()) == (("respondent_id",), expected[:, 1:].tolist())


@pytest.mark.parametrize("name", ["langlog", "medical"])
def test_a_stale_meka_count_is_rejected_when_the_xml_is_lost(name, write_file, assert_load_fails):
    assert_load_fails(
        write_file("alone.arff", get_real_path(f"benchmark/{name}.arff").read_bytes()),
        "Weka .* filter.*--labels=-",
    )
