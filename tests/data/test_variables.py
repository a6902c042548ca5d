"""MATLAB files and NumPy archives."""

import io
import struct
import sys
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
from scipy import sparse

from benchmlml import Dataset, load_dataset
from tests.data.writers import make_cell, make_random_data, open_matlab73, write_matlab73

X, Y = make_random_data(1, 30, 5, 3)
TRAIN, TEST = slice(20), slice(20, None)


@pytest.fixture
def save_mat(tmp_path):
    def save_variables(name="d.mat", **variables):
        scipy.io.savemat(tmp_path / name, variables)
        return tmp_path / name

    return save_variables


@pytest.mark.parametrize(
    "variables",
    [
        {"data": X, "target": Y},
        {"data": X, "target": 2 * Y.T - 1, "Conf": np.eye(3)},
        {"X": X.T, "Y": Y.T.astype(bool)},
        {"fea": sparse.csc_array(X.T), "gnd": Y},
        {"Xapp": X, "Yapp": Y},
        {"dataMVML": make_cell(X), "target": Y, "noisy_target": 1 - Y},
        {"train_data": X[TRAIN], "train_target": Y[TRAIN].T, "test_data": X[TEST], "test_target": Y[TEST].T},
        {"Xtest": X[TEST], "Ytest": Y[TEST], "Xtrain": X[TRAIN], "Ytrain": Y[TRAIN]},
        {"train": make_cell(X[TRAIN].T, Y[TRAIN].T), "test": make_cell(X[TEST].T, Y[TEST].T)},
        {"train": {"X": X[TRAIN], "Y": Y[TRAIN]}, "test": {"X": X[TEST], "Y": Y[TEST]}},
    ],
    ids=" ".join,
)
def test_each_layout_gives_the_same_dataset_as_the_plain_form(variables, save_mat):
    data = load_dataset(save_mat(**variables))
    assert data.checksum == Dataset(X, Y).checksum
    has_parts = any("test" in name for name in variables)
    assert [rows.tolist() for rows in data.given_splits] == [list(range(20, 30))] * has_parts


def test_version_73_gives_the_same_dataset(tmp_path):
    assert load_dataset(write_matlab73(tmp_path, X, Y)).checksum == Dataset(X, Y).checksum


@pytest.mark.parametrize(
    "variables",
    [
        {"view": make_cell(X[:, :2], X[:, 2:]), "features": [[2], [3]]},
        {"X2": X[:, 2:], "X1": X[:, :2]},
        {"X": X, "views": [2, 3]},
    ],
)
def test_views_and_label_names_are_kept(variables, save_mat):
    data = load_dataset(save_mat(**variables, label=Y[:, :2], label_names=make_cell("sea", "sky line")))
    assert (data.checksum, data.label_names) == (
        Dataset(X, Y[:, :2], views=(2, 3)).checksum,
        ("sea", "sky line"),
    )


@pytest.mark.parametrize(
    ("folds", "expected"),
    [
        ({"idx": make_cell(np.arange(1, 31, 2), np.arange(30, 0, -2))}, [range(0, 30, 2), range(1, 30, 2)]),
        ({"indices": np.arange(30) // 15 + 1}, [range(15), range(15, 30)]),
        ({"train_idx": np.arange(5, 30), "test_idx": np.arange(5)}, [range(5)]),
        ({"idx": make_cell(np.arange(1, 20), np.arange(10, 31))}, []),
        ({"idx": np.arange(30)}, []),
    ],
)
def test_stored_folds_are_used_only_if_they_divide_the_rows(folds, expected, save_mat):
    splits = load_dataset(save_mat(data=X, target=Y, **folds)).given_splits
    assert [rows.tolist() for rows in splits] == [list(rows) for rows in expected]


def test_several_candidates_are_listed_with_the_option_that_selects_one(save_mat, assert_load_fails):
    path = save_mat(Xapp=X[TRAIN], Yapp=Y[TRAIN], Xgen=X[TEST], Ygen=Y[TEST])
    assert_load_fails(path, r"Xgen \(10 x 5\).*\[features=Xapp,labels=Yapp\]")
    assert_load_fails(path, "no numeric variable 'Yap'. Did you mean 'Yapp'", labels="Yap")
    assert load_dataset(f"{path}[features=Xapp,labels=Yapp]").checksum == Dataset(X[TRAIN], Y[TRAIN]).checksum
    both = load_dataset(path, features="Xapp", labels="Yapp", test_features="Xgen", test_labels="Ygen")
    assert both.checksum == Dataset(X, Y).checksum


def test_a_test_part_may_be_another_file(save_mat):
    save_mat("test.mat", X=X[TEST], Y=Y[TEST])
    assert load_dataset(save_mat(X=X[TRAIN], Y=Y[TRAIN]), test="test.mat").checksum == Dataset(X, Y).checksum


def test_a_square_matrix_needs_its_orientation_but_equal_widths_do_not(save_mat, assert_load_fails):
    path = save_mat(X=X[:5], Y=Y[:5])
    assert_load_fails(path, r"\[transpose=false\] or \[transpose=features\]")
    assert load_dataset(f"{path}[transpose=false]").X.tolist() == X[:5].tolist()
    assert load_dataset(f"{path}[transpose=features]").X.tolist() == X[:5].T.tolist()
    assert load_dataset(save_mat(X=X[:, :3].T, Y=Y.T)).Y.tolist() == Y.tolist()


def test_wrong_variables_are_rejected_and_not_replaced_by_others(save_mat, assert_load_fails):
    assert_load_fails(save_mat(data=X, target=3 * Y, mask=Y), "'label_1' is 3")
    assert_load_fails(save_mat(data=X[1:], target=Y, weights=X), "Found no features")
    assert_load_fails(
        save_mat(data=X, target=Y, train_data=X[TRAIN], train_target=Y[TRAIN]),
        "both a whole dataset and parts",
    )
    parts = {
        "train_data": X[TRAIN],
        "train_target": Y[TRAIN],
        "test_data": X[TEST, 1:],
        "test_target": Y[TEST],
    }
    assert_load_fails(save_mat(**parts), "do not agree")


def test_false_sizes_in_a_matlab_file_are_rejected(save_mat, write_file, assert_load_fails):
    content = save_mat(data=X, target=Y).read_bytes()
    huge = content.replace(struct.pack("=2i", 30, 5), struct.pack("=2i", 10**9, 10**3))
    assert_load_fails(write_file("huge.mat", huge), "does not match its header")
    unknown_type = content.replace(struct.pack("=2i", 9, X.nbytes), struct.pack("=2i", 999, X.nbytes))
    assert_load_fails(write_file("type.mat", unknown_type), "does not match its header")
    nested = X
    for _ in range(40):
        nested = make_cell(nested)
    assert_load_fails(save_mat(data=nested, target=Y), "levels of nesting; the limit is 32")


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda file: file.create_dataset("X", (10, 10**12), "f8", chunks=(1, 99)), "declares the shape"),
        (lambda file: file.update(X=h5py.ExternalLink("other.mat", "X")), "links are never followed"),
        (lambda file: file.create_dataset("X", (1, 1), "f8", external="other.bin"), "other files"),
        (lambda file: file.update(loop=file), "levels of nesting"),
    ],
)
def test_version_73_is_read_only_as_far_as_the_file_itself_goes(add, message, tmp_path, assert_load_fails):
    with open_matlab73(tmp_path / "d.mat") as file:
        add(file)
    assert_load_fails(tmp_path / "d.mat", message)


def test_an_archive_is_never_unpickled(tmp_path, assert_load_fails):
    np.savez(tmp_path / "d.npz", X=make_cell(X), Y=Y)
    assert_load_fails(tmp_path / "d.npz", "X.npy holds pickled Python objects")


def test_an_archive_that_declares_a_trillion_rows_is_rejected(tmp_path, assert_load_fails):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 5)}
    )
    with zipfile.ZipFile(tmp_path / "d.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    assert_load_fails(tmp_path / "d.npz", "more than it holds")


def test_no_selection_is_suggested_if_the_labels_could_be_either_of_two(save_mat, assert_load_fails):
    assert_load_fails(save_mat(XAll=X, TAll=np.c_[Y, 1 - Y], LAll=Y), r"\[features=NAME,labels=NAME\]")


def test_the_other_fields_of_a_structure_with_an_object_are_read(save_mat):
    instance = scipy.io.matlab.MatlabObject(np.zeros((1, 1), dtype=[("value", float)]), "Model")
    path = save_mat(set={"model": instance, "data": X, "phase": X * 1j, "target": Y})
    assert load_dataset(path).checksum == Dataset(X, Y).checksum


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "u2", "i4", "u8", "?"])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_every_numeric_type_equals_scipys(dtype, is_compressed, tmp_path):
    features = np.random.default_rng(0).integers(0, 3, (30, 5)).astype(dtype)
    scipy.io.savemat(tmp_path / "d.mat", {"X": features, "Y": Y}, do_compression=is_compressed)
    assert load_dataset(tmp_path / "d.mat").X.tolist() == scipy.io.loadmat(tmp_path / "d.mat")["X"].tolist()


def test_nan_marks_missing_labels_and_views(save_mat):
    second_view, labels = X[:, 2:].copy(), Y.astype(float)
    second_view[3] = labels[4, 1] = np.nan
    data = load_dataset(save_mat(data=make_cell(X[:, :2], second_view), target=labels))
    assert (np.argwhere(~data.view_mask).tolist(), np.argwhere(~data.label_mask).tolist()) == (
        [[3, 1]],
        [[4, 1]],
    )


def test_without_h5py_only_version_73_fails(save_mat, tmp_path, monkeypatch, assert_load_fails):
    path = write_matlab73(tmp_path, X, Y)
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.delitem(sys.modules, "benchmlml.data.readers.matlab_hdf5", raising=False)
    assert_load_fails(path, "pip install h5py")
    assert load_dataset(save_mat("old.mat", X=X, Y=Y)).Y.shape == Y.shape
