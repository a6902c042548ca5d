"""One NumPy array, read as a table. The fields of a structured array name its columns."""

import functools
import io
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmlml.data import file_io
from benchmlml.data.readers.npz import read_array
from benchmlml.data.readers.raw_table import RawTable, ReadRequest, generate_column_name
from benchmlml.data.readers.table_files import read_table_file
from benchmlml.errors import InputError


def iterate_tables(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the array in `path`, which has one row per example, as one table."""
    content = file_io.read_bytes(path)
    with file_io.translate_parse_errors("a NumPy array"):
        array = read_array(io.BytesIO(content), path.name, len(content))
        del content
        if array.ndim not in (1, 2) or not array.size or array.dtype.kind == "c":
            raise InputError(
                f"Expected a non-empty matrix of real numbers or text, "
                f"not {array.dtype} of shape {array.shape}."
            )
        frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False), copy=False)
    if array.dtype.names is None:
        frame.columns = list(map(generate_column_name, range(frame.shape[1])))
    yield RawTable(frame)


read_dataset = functools.partial(read_table_file, iterate_tables)
