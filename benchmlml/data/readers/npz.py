"""NumPy archives, as `numpy.savez` writes them. Pickled objects are never loaded."""

import io
import math
import zipfile
from pathlib import Path
from typing import IO

from numpy.lib import format as npy_format

from benchmlml.data import file_io, size_limits
from benchmlml.data.readers.named_arrays import make_array_reader
from benchmlml.data.readers.variables import Variables, flatten_variables
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array


def load_variables(path: Path) -> Variables:
    """Return the numeric and text arrays of the archive at `path`."""
    content = file_io.read_bytes(path)
    with file_io.translate_parse_errors("a NumPy archive"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        size_limits.check_bytes(sum(member.file_size for member in members), "the arrays")
        arrays = {}
        for member in members:
            with archive.open(member) as stream:
                array = read_array(stream, member.filename, member.file_size)
            arrays[member.filename.removesuffix(".npy")] = array
        if {"format", "shape", "data"} <= arrays.keys():
            raise InputError(
                "The file holds one sparse matrix, but a dataset needs both features and labels."
            )
        return flatten_variables("", arrays)


def read_array(stream: IO[bytes], file_name: str, file_size: int) -> Array:
    """Read one array in the .npy format, after checking its header against `file_size`."""
    is_version_1 = npy_format.read_magic(stream) == (1, 0)
    read_header = npy_format.read_array_header_1_0 if is_version_1 else npy_format.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{file_name} holds pickled Python objects, which could run code and are never loaded. "
            "Save arrays of numbers, and text with dtype=str."
        )
    if math.prod(shape) * max(dtype.itemsize, 1) > file_size:
        raise InputError(f"{file_name} declares the shape {shape}, which is more than it holds.")
    stream.seek(0)
    return npy_format.read_array(stream, allow_pickle=False)


read_dataset = make_array_reader(load_variables)
