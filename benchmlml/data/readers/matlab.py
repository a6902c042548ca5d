"""MATLAB files. Versions 5 to 7 and version 7.3, which is HDF5, each have a module."""

from pathlib import Path

from benchmlml.data import file_io
from benchmlml.data.readers.matlab_v5 import is_version_5, parse_version_5
from benchmlml.data.readers.named_arrays import make_array_reader
from benchmlml.data.readers.variables import Variables, flatten_variables
from benchmlml.errors import InputError


def load_variables(path: Path) -> Variables:
    """Return the numeric and text variables of the MATLAB file at `path`."""
    content = file_io.read_bytes(path)
    with file_io.translate_parse_errors("a MATLAB file"):
        if b"\x89HDF" in (content[:4], content[512:516]):
            try:
                from benchmlml.data.readers.matlab_hdf5 import parse_hdf5
            except ModuleNotFoundError as error:
                raise InputError(
                    f"MATLAB 7.3 files need the package h5py ({error}). Install it with `pip install h5py`, "
                    "use Python 3.14 if h5py has no build for your Python version, or save the file in "
                    "MATLAB with the flag -v7."
                ) from None
            return flatten_variables("", parse_hdf5(content))
        if not is_version_5(content):
            raise InputError(
                "The file is not a MATLAB file of version 5 or later. Save it with the flag -v7."
            )
        return flatten_variables("", parse_version_5(content))


read_dataset = make_array_reader(load_variables)
