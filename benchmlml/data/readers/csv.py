"""Delimited text: CSV, TSV and their regional forms."""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmlml.data import file_io
from benchmlml.data.readers.csv_layout import infer_layout
from benchmlml.data.readers.csv_parsing import (
    find_blank_rows,
    find_last_record_end,
    make_open_quote_error,
    parse_rows,
)
from benchmlml.data.readers.raw_table import RawTable, ReadRequest
from benchmlml.data.readers.table_files import read_table_file
from benchmlml.errors import InputError

_HEAD = re.compile(rb"(?:.*+\n?){0,64}")
_MIN_HEAD_SIZE = 2**18
_SUMMARY_CAPTION = re.compile(r"(?i)((grand )?totals?|sum|mean|average):?")


def iterate_tables(
    path: Path, request: ReadRequest, header: Any = None, decimal: Any = None
) -> Iterator[RawTable]:
    """Yield the rows of `path`. `header` and `decimal` are needed only if the file is ambiguous."""
    return parse_blocks(file_io.iterate_utf8_blocks(path, request.block_size), request, header, decimal)


def parse_blocks(
    blocks: Iterable[bytes], request: ReadRequest, header: Any, decimal: Any, separator: str | None = None
) -> Iterator[RawTable]:
    """Yield one table per block of UTF-8 lines. The layout is inferred from the first block."""
    layout, remainder, line_count, row_count = None, b"", 0, 0
    for block in blocks:
        content, start = remainder + block, 0
        if layout is None:
            head = _decode_head(content)
            layout = infer_layout(head, request, header, decimal, separator)
            start, line_count = len(head[: layout.offset].encode()), layout.line_count
        if request.block_size is None:
            frame = parse_rows(content, start, layout, line_count)
            table = RawTable(frame, layout.number_format, layout.notes, blank_rows=find_blank_rows(frame))
            _check_no_summary_row(table)
        else:
            end = find_last_record_end(content, start, layout.separator)
            table = RawTable(parse_rows(content[:end], start, layout, line_count), layout.number_format)
            remainder, line_count = content[end:], line_count + content.count(b"\n", start, end)
        if len(table.frame) > len(table.blank_rows):
            row_count += len(table.frame)
            yield table
    if remainder:
        raise make_open_quote_error(line_count + 1)
    if not row_count:
        raise InputError("The file has no rows.")


def _decode_head(content: bytes) -> str:
    """Return enough complete lines to infer the layout from."""
    match = _HEAD.match(content)
    end = content.find(b"\n", max(_MIN_HEAD_SIZE, match.end() - 1 if match else 0)) + 1 or len(content)
    return content[:end].decode()


def _check_no_summary_row(table: RawTable) -> None:
    first_column = table.frame.iloc[:, 0]
    if table.frame.shape[1] == 1 or first_column.dtype != "str":
        return
    captions = first_column.drop(index=list(table.blank_rows))
    caption = str(captions.iloc[-1]).strip() if len(captions) else ""
    if _SUMMARY_CAPTION.fullmatch(caption) and (captions == captions.iloc[-1]).sum() == 1:
        raise InputError(
            f"The last row, {caption!r}, summarises the others and is not an example. Remove it."
        )


read_dataset = functools.partial(read_table_file, iterate_tables)
