import bz2
import gzip
import subprocess
import sys
from compression import zstd

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import benchmlml
from benchmlml import load_dataset
from benchmlml.data import loading, reader_lookup
from benchmlml.registry.collection import Plugin
from benchmlml.registry.discovery import Registry
from tests.data import writers

TABLE = "a,b,c,d,e\n0.5,1,1,0,1\n1.5,2,0,1,1\n"


@pytest.fixture
def registry(monkeypatch):
    def load_tiny(rows=2):
        return benchmlml.Dataset(np.ones((rows, 3)), np.ones((rows, 1)))

    registry, plugin = Registry(), Plugin("test", "test", "1", "test")
    registry.datasets.add(benchmlml.DatasetSource("tiny", load_tiny), plugin)
    registry.readers.add(
        benchmlml.Reader("counted", ".count", lambda path: load_tiny(int(path.read_text()))), plugin
    )
    for module in (loading, reader_lookup):
        monkeypatch.setattr(module, "get_registry", lambda: registry)


def test_a_registered_name_takes_options_and_names_the_result(registry, assert_load_fails):
    data = load_dataset("tiny[rows=5,views=1,2]")
    assert (data.name, len(data.Y), data.views) == ("tiny", 5, (1, 2))
    assert_load_fails("tinny", "Did you mean 'tiny'")
    assert_load_fails("tiny[row=5]", "no option 'row'. Did you mean 'rows'")


def test_a_plugins_reader_is_found_by_its_suffix(registry, write_file):
    data = load_dataset(write_file("My.Set.COUNT", "7"), views="2,1")
    assert (data.name, len(data.Y), data.views) == ("My.Set", 7, (2, 1))


@pytest.mark.parametrize("labels", [-2, "-2", np.int64(-2), "d,e", "d, e", ("d", "e"), "[de]"])
def test_labels_are_a_count_names_or_a_pattern(labels, write_file):
    assert load_dataset(write_file("t.csv", TABLE), labels=labels).label_names == ("d", "e")


def test_options_in_brackets_win_over_keywords(write_file):
    data = load_dataset(f"{write_file('t.csv', TABLE)}[labels=d,e,views=2,1]", labels=-3)
    assert (data.name, data.label_names, data.views) == ("t", ("d", "e"), (2, 1))


def test_a_wrong_source_or_option_is_named(write_file, assert_load_fails, tmp_path):
    path = write_file("table.csv", TABLE)
    assert_load_fails(tmp_path / "tabel.csv", "no such file. Did you mean 'table.csv'")
    assert_load_fails(tmp_path, "LEAR.*table.csv")
    assert_load_fails(write_file("table.pkl", b"x"), r"No reader.*format=NAME")
    assert_load_fails(write_file("empty.arff", ""), "empty.arff: The file is empty")
    assert_load_fails(
        write_file("big.mat", "version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"
    )
    assert_load_fails(path, "no option 'lables'. Did you mean 'labels'", lables=2)
    assert_load_fails(path, "some, but not all, of the 5 columns", labels=5)
    assert_load_fails(path, "column counts", labels=-2, views="a,b")
    assert_load_fails(path, "names the file itself", labels=-2, test="table.csv")
    assert_load_fails(3, "name or a path")


def test_format_overrides_the_suffix(write_file):
    assert load_dataset(write_file("table", TABLE), format="csv", labels=-2).X.shape == (2, 3)


def test_a_test_file_that_could_be_either_of_two_is_rejected(
    write_file, assert_load_fails, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name in ("data/train.csv", "data/test.csv", "test.csv"):
        write_file(name, TABLE)
    assert_load_fails("data/train.csv[test=test.csv]", "Give the full path")


def test_a_file_that_expands_without_end_is_rejected(write_file, assert_load_fails):
    assert_load_fails(
        write_file("bomb.csv.gz", gzip.compress(b"0" * 2**23) * 10**2), "expands to over 500 times"
    )


def test_large_features_that_are_mostly_zero_become_csr(tmp_path):
    X, Y = writers.make_random_data(0, 1000, 100, 3, zeros=0.9)
    for writer in (writers.write_matlab, writers.write_npz):
        data = load_dataset(writer(tmp_path, X, Y))
        assert sparse.issparse(data.X)
        assert np.array_equal(data.X.toarray(), X)


def test_arff_and_matlab_files_need_neither_pandas_nor_scikit_learn(tmp_path):
    paths = [
        writer(tmp_path, *writers.make_random_data(0, 9, 2, 3))
        for writer in (writers.write_mulan, writers.write_matlab)
    ]
    script = (
        "import sys, benchmlml; [benchmlml.load_dataset(path) for path in sys.argv[1:]];"
        "print({'pandas', 'sklearn', 'h5py', 'pooch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True).strip() == "set()"


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("zst", zstd)])
def test_a_compressed_file_equals_the_uncompressed_one(suffix, module, write_file, assert_load_fails):
    content = module.compress(TABLE.encode())
    data = load_dataset(write_file(f"t.csv.{suffix}", content), labels=-2)
    assert (data.name, data.X.tolist()) == ("t", [[0.5, 1, 1], [1.5, 2, 0]])
    assert_load_fails(write_file(f"truncated.csv.{suffix}", content[:-9]), "damaged", labels=-2)


def test_a_dataframe_takes_the_options_of_a_csv_file(write_file):
    text = "site,x,tags\n" + "".join(f"s{row % 3},{row}.5,{'a;b' if row % 2 else 'b'}\n" for row in range(6))
    path = write_file("t.csv", text)
    data = load_dataset(pd.read_csv(path), labels="tags", groups="site", missing_labels=0.25)
    assert data.checksum == load_dataset(path, labels="tags", groups="site").checksum
    assert (data.groups.tolist(), data.missing_labels) == ([0, 1, 2, 0, 1, 2], 0.25)


def test_a_dataset_takes_views_and_rates_without_being_copied_or_changed(assert_load_fails):
    original = benchmlml.Dataset(pd.DataFrame(np.eye(3), columns=list("abc")), np.eye(3))
    data = load_dataset(original, views=(1, 2), missing_views=0.5)
    assert (data.views, data.view_count, data.missing_views, original.missing_views) == ((1, 2), 2, 0.5, 0)
    assert [feature.view for feature in data.schema.features] == [0, 1, 1]
    assert data.X is original.X
    assert_load_fails(original, "no option 'labels'", labels=2)


@pytest.mark.parametrize("rate", [1, -0.1, 50, "half", True, float("nan")])
def test_a_rate_must_be_a_fraction(rate, assert_load_fails):
    assert_load_fails("causal", "missing_views must be a fraction", missing_views=rate)
