"""Writes features and labels in every format, through each format's own library where it has one."""

import bz2
import gzip
import json

import arff
import h5py
import numpy as np
import openpyxl
import pandas as pd
import scipy.io
from scipy import sparse


def make_names(X, Y):
    return [f"f{j}" for j in range(X.shape[1])], [f"label_{j}" for j in range(Y.shape[1])]


def make_frame(X, Y):
    features, labels = make_names(X, Y)
    return pd.DataFrame(X, columns=features).join(pd.DataFrame(Y, columns=labels))


def _format_arff(X, Y, relation, as_sparse=False):
    features, labels = make_names(X, Y)
    attributes = [(name, "NUMERIC") for name in features] + [(name, ["0", "1"]) for name in labels]
    rows = [x + y for x, y in zip(X.tolist(), Y.tolist(), strict=True)]
    if as_sparse:
        rows = [{j: value for j, value in enumerate(row) if value} for row in rows]
    return arff.dumps({"relation": relation, "attributes": attributes, "data": rows})


def write_mulan(directory, X, Y):
    elements = "".join(f'<label name="{name}"/>' for name in make_names(X, Y)[1])
    (directory / "d.xml").write_text(
        f'<labels xmlns="http://mulan.sourceforge.net/labels">{elements}</labels>'
    )
    (directory / "d.arff").write_text(_format_arff(X, Y, "d"))
    return directory / "d.arff"


def write_sparse_meka(directory, X, Y):
    (directory / "d.arff").write_text(_format_arff(X, Y, f"d: -C {-Y.shape[1]}", as_sparse=True))
    return directory / "d.arff"


def write_bzipped_meka(directory, X, Y):
    (directory / "d.arff.bz2").write_bytes(bz2.compress(_format_arff(X, Y, f"d: -C {-Y.shape[1]}").encode()))
    return directory / "d.arff.bz2"


def write_matlab(directory, X, Y):
    scipy.io.savemat(directory / "d.mat", {"data": X, "target": 2 * Y.T - 1}, do_compression=True)
    return directory / "d.mat"


def write_sparse_matlab(directory, X, Y):
    scipy.io.savemat(directory / "d.mat", {"X": sparse.csc_array(X), "Y": sparse.csc_array(Y.astype(float))})
    return directory / "d.mat"


def make_cell(*matrices):
    result = np.empty((1, len(matrices)), dtype=object)
    for index, matrix in enumerate(matrices):
        result[0, index] = matrix
    return result


def write_matlab_structure(directory, X, Y):
    scipy.io.savemat(directory / "d.mat", {"set": {"view": make_cell(X), "label": Y, "name": "mine"}})
    return directory / "d.mat"


def open_matlab73(path):
    return h5py.File(path, "w", userblock_size=512)


def write_matlab73(directory, X, Y):
    with open_matlab73(directory / "d.mat") as file:
        view = file.create_dataset("#refs#/a", data=X.T, compression="gzip")
        file.create_dataset("data", data=[[view.ref]], dtype=h5py.ref_dtype).attrs["MATLAB_class"] = (
            np.bytes_("cell")
        )
        csc, target = sparse.csc_array(Y.astype(float)), file.create_group("target")
        target.attrs["MATLAB_sparse"] = np.uint64(len(Y))
        target.update(data=csc.data, ir=csc.indices.astype("u8"), jc=csc.indptr.astype("u8"))
    return directory / "d.mat"


def write_npz(directory, X, Y):
    np.savez_compressed(directory / "d.npz", X=X, Y=Y.astype(bool))
    return directory / "d.npz"


def write_csv(directory, X, Y):
    make_frame(X, Y).to_csv(directory / "d.csv", index=False)
    return directory / "d.csv"


def write_german_csv(directory, X, Y):
    make_frame(X, Y.astype(bool)).to_csv(
        directory / "d.csv", sep=";", decimal=",", encoding="utf-16", lineterminator="\r\n"
    )
    return directory / "d.csv"


def write_gzipped_tsv_of_tags(directory, X, Y):
    tags = [", ".join(f"tag{j:03}" for j in np.flatnonzero(row)) for row in Y]
    text = make_frame(X, Y[:, :0]).assign(tags=tags).to_csv(sep="\t", index=False)
    (directory / "d.tsv.gz").write_bytes(gzip.compress(text.encode(), 1, mtime=0))
    return directory / "d.tsv.gz"


def write_xlsx(directory, X, Y):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(list(make_frame(X, Y)))
    for x, y in zip(X.tolist(), Y.tolist(), strict=True):
        sheet.append(x + ["yes" if value else "no" for value in y])
    book.save(directory / "d.xlsx")
    return directory / "d.xlsx"


def write_parquet(directory, X, Y):
    make_frame(X, Y).to_parquet(directory / "d.parquet")
    return directory / "d.parquet"


def write_jsonl(directory, X, Y):
    feature_names, _ = make_names(X, Y)
    records = [
        dict(zip(feature_names, x, strict=True), labels=[f"tag{j:03}" for j in np.flatnonzero(y)])
        for x, y in zip(X.tolist(), Y, strict=True)
    ]
    (directory / "d.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return directory / "d.jsonl"


def write_npy_pair(directory, X, Y):
    np.save(directory / "X.npy", X)
    np.save(directory / "Y.npy", Y)
    return f"{directory / 'X.npy'}[labels=Y.npy]"


def write_csv_pair(directory, X, Y):
    frame = make_frame(X, Y).rename_axis("id")
    frame.iloc[:, : X.shape[1]].to_csv(directory / "X.csv")
    frame.iloc[::-1, X.shape[1] :].to_csv(directory / "Y.csv")
    return f"{directory / 'X.csv'}[labels=Y.csv]"


def _format_libsvm(X, Y, first):
    lines = [
        ",".join(map(str, np.flatnonzero(y))) + "".join(f" {j}:{v}" for j, v in enumerate(x, first) if v)
        for x, y in zip(X.tolist(), Y, strict=True)
    ]
    return "\n".join(lines) + "\n"


def write_libsvm(directory, X, Y):
    (directory / "d.svm").write_text(_format_libsvm(X, Y, first=1))
    return directory / "d.svm"


def write_extreme(directory, X, Y):
    (directory / "d.txt").write_text(f"{len(X)} {X.shape[1]} {Y.shape[1]}\n" + _format_libsvm(X, Y, first=0))
    return directory / "d.txt"


def write_lear_file(path, matrix):
    length, value = {
        ".hvecs": ("<u2", "<u2"),
        ".hvecs32": ("<u4", "<u4"),
        ".fvec": ("<u4", "<f4"),
        ".dvec": ("<u4", "<f8"),
    }[path.suffix]
    rows = np.empty(len(matrix), dtype=[("length", length), ("values", value, matrix.shape[1:])])
    rows["length"], rows["values"] = matrix.shape[1], matrix
    rows.tofile(path)


def write_lear(directory, X, Y):
    write_lear_file(directory / "d_train_Gist.dvec", X)
    write_lear_file(directory / "d_train_annot.hvecs", Y)
    return directory


WRITERS = [
    write_mulan,
    write_sparse_meka,
    write_bzipped_meka,
    write_matlab,
    write_sparse_matlab,
    write_matlab_structure,
    write_matlab73,
    write_npz,
    write_csv,
    write_german_csv,
    write_gzipped_tsv_of_tags,
    write_xlsx,
    write_parquet,
    write_jsonl,
    write_npy_pair,
    write_csv_pair,
    write_libsvm,
    write_extreme,
    write_lear,
]


def make_random_data(seed, rows, features, labels, zeros=0.5):
    """The first row is full and no row is empty, since LIBSVM text cannot show an empty column or row."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(rows, features)) * 10.0 ** rng.integers(-2, 4, features)).round(5)
    X[:, 1:] *= rng.random((rows, features - 1)) > zeros
    Y = (rng.random((rows, labels)) < 0.3).astype(int)
    X[0], Y[0] = 0.25, 1
    return X + 0.0, Y
