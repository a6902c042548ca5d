"""Reads any table format in batches and without labels, for prediction."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmlml.data import file_io
from benchmlml.data.reader_options import check_option_names
from benchmlml.data.readers.raw_table import RawTable, ReadRequest
from benchmlml.data.readers.table_formats import list_format_options, require_table_iterator

BLOCK_SIZE = 2**22


def iterate_frames(
    path: Path, *, batch_size: int = 20_000, text_columns: Iterable[str] = (), **options: Any
) -> Iterator[RawTable]:
    """Yield the rows of a table file in order.

    Memory use is independent of the row count, except for xlsx, ARFF, .npy and JSON array files.

    Parameters
    ----------
    path : Path
        The file.
    batch_size : int
        The maximum number of rows per table.
    text_columns : iterable of str
        The columns of a delimited file that stay text even in a batch in which they look like numbers.
    **options
        `format`, and the format's own options: `header`, `decimal` or `sheet`.

    Yields
    ------
    RawTable
        A non-empty batch. The index of its frame is the 0-based row index within the file.

    Raises
    ------
    InputError
        If the file is not a table or is malformed. The message starts with `path`.
    """
    request = ReadRequest(BLOCK_SIZE, frozenset(text_columns), is_partial=True)
    options = {name: value for name, value in options.items() if value is not None}
    row_count = 0
    with file_io.prefix_errors_with_path(path):
        iterate_tables = require_table_iterator(path, options.pop("format", None), request.text_columns)
        check_option_names(options, ["format", *list_format_options(iterate_tables)])
        for table in iterate_tables(path, request, **options):
            frame = table.frame.set_axis(range(row_count, row_count + len(table.frame)))
            row_count += len(frame)
            for start in range(0, len(frame), batch_size):
                yield replace(table, frame=frame.iloc[start : start + batch_size])
