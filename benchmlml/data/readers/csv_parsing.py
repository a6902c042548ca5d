"""Parses the data rows of delimited text with pandas, which on one thread is faster than pyarrow."""

import contextlib
import csv
import functools
import io
import os
import re
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmlml.data import file_io
from benchmlml.data.readers.csv_layout import CsvLayout, iterate_rows
from benchmlml.data.tabular.cells import MISSING
from benchmlml.errors import InputError

_MIN_BLOCK_SIZE = 2**22
_MAX_THREAD_COUNT = 8
_REST_OF_QUOTED_RECORD = re.compile(rb'[^"]*+"(?:[^"\n]++|"[^"]*+")*+\n')
_PLACEHOLDERS = ("", "-", "--", "---", "–", "—")


@functools.cache
def _compile_records_pattern(separator: str) -> re.Pattern[bytes]:
    escaped = re.escape(separator)
    cell = rf'(?: *+"[^"]*+(?:""[^"]*+)*+"|(?! *+"))[^{escaped}\n]*+'
    return re.compile(rf"(?:{cell}(?:{escaped}{cell})*+(?:\n|\Z))*+".encode())


def find_last_record_end(content: bytes, start: int, separator: str) -> int:
    """Return the end of the last complete record: the end of `content`, unless a quoted cell is open."""
    match = _compile_records_pattern(separator).match(content, start) if b'"' in content else None
    return match.end() if match else len(content)


def make_open_quote_error(line_number: int) -> InputError:
    """Return the error for a record that starts at `line_number` and never ends."""
    return InputError(f"Line {line_number}: A quotation mark is opened and never closed.")


def parse_rows(content: bytes, start: int, layout: CsvLayout, line_count: int) -> pd.DataFrame:
    """Parse the UTF-8 rows in `content[start:]`, which `line_count` lines precede in their file."""
    frame = None
    with contextlib.suppress(pd.errors.ParserError, pd.errors.EmptyDataError):
        frame = _read_frame(content, start, layout)
    if frame is None or not _has_regular_rows(frame, content, start, layout):
        if (end := find_last_record_end(content, start, layout.separator)) < len(content):
            raise make_open_quote_error(line_count + content.count(b"\n", start, end) + 1)
        if not (content := _normalize_rows(content[start:].decode(), layout, line_count)):
            return pd.DataFrame(columns=layout.names)
        with file_io.translate_parse_errors("a table"):
            frame = _read_frame(content, 0, layout)
    frame.columns = layout.names
    return frame


def _read_frame(content: bytes, start: int, layout: CsvLayout) -> pd.DataFrame:
    """Parse the rows in blocks, on several threads. In a text column NA may be a word, and is kept."""
    text_indices = layout.text_indices
    na_values = {index: [""] if index in text_indices else MISSING for index in range(len(layout.names))}

    def read_block(bounds: tuple[int, int]) -> pd.DataFrame:
        is_last = bounds[1] == len(content)  # The last block needs no copy.
        stream = io.BytesIO(content if is_last else content[slice(*bounds)])
        stream.seek(bounds[0] if is_last else 0)
        return pd.read_csv(
            stream,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=None,
            skipinitialspace=content.find(b" ", *bounds) >= 0,  # It slows the parser by a tenth.
            decimal=layout.number_format.mark,
            dtype=dict.fromkeys(text_indices, "str") or None,
            keep_default_na=False,
            na_values=na_values if text_indices else MISSING,
        )

    bounds = list(_iterate_block_bounds(content, start))
    with (
        warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
        ThreadPoolExecutor(_MAX_THREAD_COUNT) as executor,
    ):
        blocks = list((executor.map if len(bounds) > 1 else map)(read_block, bounds))
    if len({block.shape[1] for block in blocks}) != 1:
        raise pd.errors.ParserError("The blocks differ in width.")
    frame = blocks[0] if len(blocks) == 1 else pd.concat(blocks, ignore_index=True)
    # Types are inferred chunk by chunk, which can leave a mixture of numbers and text in one column.
    if mixed_indices := {
        index for index, dtype in enumerate(frame.dtypes.tolist()) if dtype.type is np.object_
    }:
        return _read_frame(content, start, replace(layout, text_indices=text_indices | mixed_indices))
    return frame


def _iterate_block_bounds(content: bytes, start: int) -> Iterator[tuple[int, int]]:
    """Divide `content[start:]` into one block per thread, at line feeds outside quotation marks."""
    # pandas itself uses several threads only if it opens the file.
    thread_count = pd.get_option("mode.max_threads") or min(os.process_cpu_count() or 1, _MAX_THREAD_COUNT)
    block_size = max(_MIN_BLOCK_SIZE, len(content) // thread_count)
    while start < len(content):
        end = content.find(b"\n", start + block_size, len(content) - block_size // 2) + 1 or len(content)
        # If a stray quotation mark misleads the count, the block ends within a cell and pandas rejects it.
        if end < len(content) and content.find(b'"', start, end) >= 0 and content.count(b'"', start, end) % 2:
            match = _REST_OF_QUOTED_RECORD.match(content, end)
            end = match.end() if match else len(content)
        yield start, end
        start = end


def _has_regular_rows(frame: pd.DataFrame, content: bytes, start: int, layout: CsvLayout) -> bool:
    """Return False if a row may be too short, which pandas would silently pad with missing values."""
    width = len(layout.names)
    if frame.shape[1] != width or not frame[width - 1].hasnans:
        return frame.shape[1] == width
    unquoted_text = b"".join(content[start:].split(b'"')[::2])
    return unquoted_text.count(layout.separator.encode()) == len(frame) * (width - 1)


def _normalize_rows(text: str, layout: CsvLayout, line_count: int) -> bytes:
    """Check the width of each row, and return the rows with exactly one cell per column."""
    output, width = io.StringIO(), len(layout.names)
    writer = csv.writer(output, delimiter=layout.separator, lineterminator="\n")
    for row in iterate_rows(text, layout.separator, line_count):
        if any(row.cells) and (len(row.cells) < layout.min_cell_count or any(row.cells[width:])):
            hint = " Is a quotation mark left open above?" if any("\n" in cell for cell in row.cells) else ""
            raise InputError(f"Line {row.line}: Expected {width} values, but found {len(row.cells)}.{hint}")
        writer.writerow((row.cells + [""] * width)[:width])
    return output.getvalue().encode()


def find_blank_rows(frame: pd.DataFrame) -> tuple[int, ...]:
    """Return the indices of the rows in which every cell is missing or a dash."""
    is_number = np.array([dtype.kind in "biuf" for dtype in frame.dtypes.tolist()])
    blank_rows = np.arange(len(frame))
    for index in np.argsort(~is_number, kind="stable"):
        cells = frame.iloc[:, index] if len(blank_rows) == len(frame) else frame.iloc[blank_rows, index]
        is_blank = cells.isna() if is_number[index] else cells.isna() | cells.str.strip().isin(_PLACEHOLDERS)
        if not len(blank_rows := blank_rows[is_blank.to_numpy()]):
            break
    return tuple(blank_rows.tolist())
