"""Parquet files."""

import functools
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from benchmlml.data import file_io, size_limits
from benchmlml.data.readers.nested_columns import build_flat_table
from benchmlml.data.readers.raw_table import RawTable, ReadRequest
from benchmlml.data.readers.table_files import read_table_file
from benchmlml.data.tabular.frames import reset_named_index
from benchmlml.errors import InputError

_MAGIC_NUMBER = b"PAR1"
_READ_BUFFER_SIZE = 2**16


def iterate_tables(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the rows of `path`. A named pandas index becomes a column."""
    with path.open("rb") as stream, file_io.translate_parse_errors("a Parquet file"):
        # A name such as data.parquet.gz often denotes only the compression inside the file.
        source = stream if stream.read(4) == _MAGIC_NUMBER else pa.BufferReader(file_io.read_bytes(path))
        file = pyarrow.parquet.ParquetFile(source, buffer_size=_READ_BUFFER_SIZE, pre_buffer=False)
        row_count, column_count = file.metadata.num_rows, file.metadata.num_columns
        if not row_count or not column_count:
            raise InputError("The file has no rows.")
        if request.block_size is None:
            size_limits.check_shape(row_count, column_count, 0)
            size_limits.check_bytes(16 * row_count * column_count, "the cells of the table")
            batches = [file.read()]
        else:
            content_size = sum(
                file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups)
            )
            row_size = max(8 * column_count, content_size // row_count)
            batches = file.iter_batches(1 + request.block_size // row_size)
        for batch in batches:
            frame = batch.to_pandas(date_as_object=False, maps_as_pydicts="strict")
            frame = reset_named_index(frame).reset_index(drop=True).rename(columns=str)
            yield build_flat_table(frame, request, has_column_order=True)


read_dataset = functools.partial(read_table_file, iterate_tables)
