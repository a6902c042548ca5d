"""Parses MATLAB 7.3 files, which are HDF5 files with every array transposed."""

import io
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from benchmlml.data import size_limits
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array

_MAX_ARRAY_COUNT = 10**5
_MAX_COMPRESSION_RATIO = 1100


def parse_hdf5(content: bytes) -> dict[str, Any]:
    """Return each variable: a matrix, text, a list for a cell, a dict for a structure, or else None."""
    with h5py.File(io.BytesIO(content), "r") as file:
        return _Parser(file).parse_node(file, depth=0)


class _Parser:
    """Counts the arrays and bytes that it reads, since references can name one array any number of times."""

    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self.array_count = self.byte_count = 0

    def parse_node(self, node: Any, depth: int) -> Any:
        self.array_count += 1
        size_limits.check_count(self.array_count, _MAX_ARRAY_COUNT, "arrays")
        size_limits.check_count(depth, size_limits.MAX_DEPTH, "levels of nesting")
        if (row_count := _get_attribute(node, "MATLAB_sparse")) is not None:
            indptr = self._read_array(_get_member(node, "jc"))
            rows, values = (
                self._read_array(_get_member(node, key)) if key in node else np.empty(0)
                for key in ("ir", "data")
            )
            shape = int(row_count), len(indptr) - 1
            return sparse.csc_array((values, np.asarray(rows, np.int64), indptr.astype(np.int64)), shape)
        if isinstance(node, h5py.Group):
            return {key: self.parse_node(_get_member(node, key), depth + 1) for key in node if key[0] != "#"}
        if (
            "MATLAB_empty" in node.attrs
            or "MATLAB_object_decode" in node.attrs
            or not _has_fixed_size(node.dtype)
        ):
            return None
        array = self._read_array(node).T
        if h5py.check_ref_dtype(node.dtype):
            if array.size != max(array.shape):
                return None
            return [self.parse_node(self.file[reference], depth + 1) for reference in array.ravel()]
        if _get_attribute(node, "MATLAB_class") == b"char":
            return np.array(["".join(map(chr, line)) for line in array])
        return array

    def _read_array(self, node: h5py.Dataset) -> Array:
        if node.external or node.is_virtual:
            raise InputError(f"{node.name} stores its data in other files, which are never opened.")
        max_size = max(2**27, _MAX_COMPRESSION_RATIO * node.id.get_storage_size())
        if not _has_fixed_size(node.dtype) or node.nbytes > max_size:
            raise InputError(f"{node.name} declares the shape {node.shape[::-1]}, but holds no such numbers.")
        self.byte_count += node.nbytes
        size_limits.check_bytes(self.byte_count, "the variables")
        return np.asarray(node[()])


def _has_fixed_size(dtype: np.dtype[Any]) -> bool:
    """Return False for variable-length types, which MATLAB does not use for data."""
    return not dtype.hasobject or h5py.check_ref_dtype(dtype) is h5py.Reference


def _get_attribute(node: Any, name: str) -> Any:
    return node.attrs[name] if name in node.attrs and _has_fixed_size(node.attrs.get_id(name).dtype) else None


def _get_member(group: h5py.Group, key: str) -> Any:
    if not isinstance(group.get(key, getlink=True), h5py.HardLink):
        raise InputError(f"{key} is absent or a link, and links are never followed.")
    return group[key]
