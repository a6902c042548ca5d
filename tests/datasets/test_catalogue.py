import subprocess
import sys

import numpy as np
import pooch
import pytest
import scipy.io
from scipy import sparse

from benchmlml import InputError, MissingDataError, load_dataset
from benchmlml.kit import split_views
from benchmlml_datasets import catalogue, loaders
from tests.data.writers import write_lear_file
from tests.helpers.data import get_catalogue_directory, load_real_dataset

SIX_VIEWS = (100, 1000, 512, 4096, 4096, 4096)
# Rows, views, labels and cardinality. The views count a column for each value of a nominal feature.
PUBLISHED_SHAPES = {
    "arts": (5000, (462,), 26, 1.636),
    "bibtex": (7395, (1836,), 159, 2.402),
    "birds": (645, (271,), 19, 1.014),
    "birds-20": (645, (260,), 20, 1.470),
    "business": (5000, (438,), 30, 1.588),
    "cal500": (502, (68,), 174, 26.044),
    "computers": (5000, (681,), 33, 1.508),
    "corel5k": (5000, (499,), 374, 3.522),
    "corel5k-4v": (4999, (100, 1000, 4096, 4096), 260, 3.396),
    "corel5k-mv": (4999, SIX_VIEWS, 260, 3.396),
    "pascal07-mv": (9963, SIX_VIEWS, 20, 1.465),
    "espgame-5v": (4999, (100, 300, 512, 100, 300), 268, 4.908),
    "iaprtc12-5v": (4999, (100, 300, 512, 100, 300), 291, 5.041),
    "delicious": (16105, (500,), 983, 19.020),
    "education": (5000, (550,), 33, 1.461),
    "emotions": (593, (72,), 6, 1.869),
    "emotions-mv": (593, (8, 64), 6, 1.869),
    "enron": (1702, (1001,), 53, 3.378),
    "entertainment": (5000, (640,), 21, 1.420),
    "flags": (194, (43,), 7, 3.392),
    "foodtruck": (407, (31,), 12, 2.290),
    "genbase": (662, (1185,), 27, 1.252),
    "health": (5000, (612,), 32, 1.662),
    "langlog": (1460, (1004,), 75, 1.180),
    "medical": (978, (1449,), 45, 1.245),
    "rcv1s1": (6000, (944,), 101, 2.880),
    "recreation": (5000, (606,), 22, 1.423),
    "reference": (5000, (793,), 33, 1.169),
    "scene": (2407, (294,), 6, 1.074),
    "science": (5000, (743,), 40, 1.451),
    "slashdot": (3782, (1079,), 22, 1.181),
    "social": (5000, (1047,), 39, 1.283),
    "society": (5000, (636,), 27, 1.692),
    "tmc2007-500": (28596, (500,), 22, 2.158),
    "yeast": (2417, (103,), 14, 4.237),
    "yeast-mv": (2417, (79, 24), 14, 4.237),
}
UNLISTED = ["corel5k-incomplete", "espgame-mv", "iaprtc12-mv", "mirflickr-mv"]


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    def fail_download(*_):
        raise OSError("no network")

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", fail_download)
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")


@pytest.mark.parametrize("name", PUBLISHED_SHAPES)
def test_a_dataset_has_its_published_shape(name):
    get_catalogue_directory()
    data = load_dataset(name)
    rows, views, labels, cardinality = PUBLISHED_SHAPES[name]
    assert (data.name, data.Y.shape, data.views) == (name, (rows, labels), views)
    assert data.Y.sum() / rows == pytest.approx(cardinality, abs=1e-3)
    nonzero_count = data.X.nnz if sparse.issparse(data.X) else np.count_nonzero(data.X)
    is_mostly_zero = nonzero_count < rows * sum(views) / 2
    assert sparse.issparse(data.X) == (is_mostly_zero and name not in ("flags", "espgame-5v"))


def test_every_dataset_is_tested_and_credited():
    assert sorted(source.name for source in catalogue.SOURCES) == sorted([*PUBLISHED_SHAPES, *UNLISTED])
    assert all(source.summary and source.citation for source in catalogue.SOURCES)


def test_birds_20_is_birds_with_a_label_for_no_bird():
    get_catalogue_directory()
    birds, twenty = load_dataset("birds"), load_dataset("birds-20")
    assert np.array_equal(twenty.Y, np.c_[birds.Y, ~birds.Y.any(axis=1)])
    assert birds.given_splits[0].tolist() == twenty.given_splits[0].tolist() == list(range(322, 645))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("yeast", r"yeast.arff.*https://raw.githubusercontent.com/\S+/yeast.arff .*Put it at .*yeast.arff"),
        ("pascal07-mv", "pascal07_six_view.mat"),
        *(
            (f"{name}-mv", f"Put it at.*{name}_train_KIND.*Hsv.hvecs32")
            for name in ("espgame", "iaprtc12", "mirflickr")
        ),
    ],
)
def test_absent_files_are_named_with_their_source_and_destination(name, message, monkeypatch):
    monkeypatch.delenv("BENCHMLML_DATA", raising=False)
    with pytest.raises(MissingDataError, match=message):
        load_dataset(name)


def test_supplied_files_are_found_in_two_directories_and_checked_by_shape(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCHMLML_DATA", str(tmp_path / "data"))
    file_widths = {"DenseHue.hvecs": 100, "DenseSift.hvecs": 1000, "Gist.fvec": 512, "annot.hvecs": 268}
    file_widths |= dict.fromkeys(["Hsv.hvecs32", "Lab.hvecs32", "Rgb.hvecs32"], 4096)
    for part, directory in (("train", tmp_path / "data/espgame-mv"), ("test", tmp_path / "cache/espgame-mv")):
        directory.mkdir(parents=True)
        for file_type, width in file_widths.items():
            write_lear_file(directory / f"espgame_{part}_{file_type}", np.eye(2, width))
    with pytest.raises(InputError, match=r"should have 20770 rows.*hold 4 rows, 268 labels"):
        load_dataset("espgame-mv")
    assert loaders.load_user_supplied_files("espgame", (4, 268)).views == (100, 1000, 512, 4096, 4096, 4096)


def test_corel5k_incomplete_has_the_published_views_splits_and_masks():
    published = scipy.io.loadmat(get_catalogue_directory() / "corel5k-6v-masks.mat", spmatrix=False)
    data, four_views = load_dataset("corel5k-incomplete"), load_real_dataset("corel5k-4v")
    assert (data.views, len(data.explicit_splits)) == (SIX_VIEWS, 30)
    assert (data.label_names, data.Y.tolist()) == (four_views.label_names, four_views.Y.tolist())
    *_, lab, rgb = split_views(four_views.X[::50], four_views.views)
    assert (data.X[::50][:, -2 * 4096 :] != sparse.hstack([rgb, lab])).nnz == 0
    for repeat in (0, 29):
        split, order = data.explicit_splits[repeat], published["folds_sample_index"][0, repeat].ravel() - 1
        parts = [split.train_indices, split.validation_indices, split.test_indices]
        assert [part.tolist() for part in parts] == [sorted(part) for part in np.split(order, [3500, 4250])]
        assert np.array_equal(split.view_mask, published["folds_data"][0, repeat])
        assert np.array_equal(split.label_mask[parts[0]], published["folds_label"][0, repeat][parts[0]])
        assert split.label_mask[order[3500:]].all()


def test_listing_the_catalogue_and_the_readers_imports_no_numpy():
    script = (
        "import sys, benchmlml_datasets.catalogue, benchmlml.data.hookimpls; print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
