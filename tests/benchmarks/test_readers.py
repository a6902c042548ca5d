import tracemalloc

import arff
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import MultiLabelBinarizer

from benchmlml import load_dataset
from benchmlml.kit import dense
from tests.data import writers
from tests.helpers.data import get_catalogue_directory

ROW_COUNTS = {
    writers.write_mulan: 2000,
    writers.write_sparse_meka: 2000,
    writers.write_matlab: 5000,
    writers.write_sparse_matlab: 5000,
    writers.write_matlab73: 5000,
    writers.write_npz: 5000,
    writers.write_npy_pair: 5000,
    writers.write_csv: 2000,
    writers.write_csv_pair: 2000,
    writers.write_gzipped_tsv_of_tags: 2000,
    writers.write_xlsx: 200,
    writers.write_parquet: 5000,
    writers.write_jsonl: 1000,
    writers.write_libsvm: 2000,
    writers.write_extreme: 2000,
    writers.write_lear: 5000,
}


@pytest.fixture(autouse=True)
def single_threaded_pandas():
    with pd.option_context("mode.max_threads", 1):
        yield


@pytest.mark.parametrize("name", ["bibtex", "delicious", "tmc2007-500", "yeast"])
def test_arff_against_liac_arff(name, side_by_side):
    path = get_catalogue_directory() / f"{name}.arff"
    is_sparse = name != "yeast"

    def read_with_liac_arff():
        """Use its fastest form for the file, which returns Python lists and builds no matrix."""
        with path.open() as stream:
            return arff.load(stream, encode_nominal=True, return_type=arff.LOD if is_sparse else arff.DENSE)

    data, rows = load_dataset(path), read_with_liac_arff()["data"]
    assert len(rows) == len(data.Y)
    for row, actual in zip(rows[::20], np.hstack([dense(data.X[::20]), data.Y[::20]]), strict=True):
        assert actual.tolist() == ([row.get(index, 0) for index in range(len(actual))] if is_sparse else row)
    side_by_side("ARFF against liac-arff", name, lambda: load_dataset(path), read_with_liac_arff, at_least=3)


@pytest.mark.parametrize(
    ("row_count", "feature_count", "label_count"),
    [(2400, 100, 14), (50_000, 50, 10), (5000, 500, 100), (300_000, 8, 4)],
)
def test_csv_against_bare_pandas(row_count, feature_count, label_count, side_by_side, tmp_path):
    X, Y = writers.make_random_data(0, row_count, feature_count, label_count, zeros=0)
    path = writers.write_csv(tmp_path, X, Y)
    data = load_dataset(path)
    assert_array_equal(np.hstack([data.X, data.Y]), pd.read_csv(path))
    side_by_side(
        "CSV against pandas.read_csv",
        f"{row_count:,} x {feature_count + label_count}",
        lambda: load_dataset(path),
        lambda: pd.read_csv(path),
        at_most=1,
        rounds=5,
    )


def test_json_lines_against_pandas_and_scikit_learn(side_by_side, tmp_path):
    path = writers.write_jsonl(tmp_path, *writers.make_random_data(0, 30_000, 20, 30, zeros=0))

    def read_with_pandas():
        frame = pd.read_json(path, lines=True)
        Y = MultiLabelBinarizer().fit_transform(frame.pop("labels"))
        return frame.to_numpy(), Y

    data, (X, Y) = load_dataset(path), read_with_pandas()
    assert_allclose(data.X, X, rtol=1e-12)
    assert_array_equal(data.Y, Y)
    side_by_side(
        "Other formats",
        "JSON Lines, pandas.read_json",
        lambda: load_dataset(path),
        read_with_pandas,
        at_most=1,
    )


def test_six_view_corel5k_against_scipy(side_by_side):
    path = get_catalogue_directory() / "corel5k-6v.mat"

    def read_with_scipy():
        variables = scipy.io.loadmat(path, spmatrix=False)
        return np.hstack(variables["X"][0], dtype=np.float64), variables["label"]

    data, (X, Y) = load_dataset(path), read_with_scipy()
    assert_array_equal(dense(data.X[::20]), X[::20])
    assert_array_equal(data.Y, Y)
    del data, X
    side_by_side(
        "Other formats",
        "Corel5k, scipy.io.loadmat",
        lambda: load_dataset(path),
        read_with_scipy,
        at_most=1,
        rounds=2,
    )


def measure_peak_bytes(source, expected_labels):
    tracemalloc.start()
    data = load_dataset(source)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(data.Y, expected_labels)
    return peak


@pytest.mark.parametrize("writer", ROW_COUNTS, ids=lambda writer: writer.__name__)
def test_ten_times_the_rows(writer, side_by_side, figure, tmp_path_factory):
    small_data, large_data = (
        writers.make_random_data(0, factor * ROW_COUNTS[writer], 30, 10) for factor in (1, 10)
    )
    small, large = (writer(tmp_path_factory.mktemp("rows"), *arrays) for arrays in (small_data, large_data))
    case = f"{writer.__name__.removeprefix('write_')}, {10 * ROW_COUNTS[writer]:,} rows"
    side_by_side(
        "Ten times the rows: time", case, lambda: load_dataset(large), lambda: load_dataset(small), at_most=12
    )
    memory_ratio = measure_peak_bytes(large, large_data[1]) / measure_peak_bytes(small, small_data[1])
    figure("Ten times the rows: memory", case, memory_ratio, "x the peak", at_most=12)
