"""LibMultiLabel text: an optional identifier, space-separated labels and the text, with tabs between them."""

import functools
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmlml.data import file_io
from benchmlml.data.readers.raw_table import RawTable, ReadRequest
from benchmlml.data.readers.table_files import read_table_file
from benchmlml.errors import InputError

_COLUMN_NAMES = ["id", "labels", "text"]


def iterate_tables(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the last one, two or three of the columns `id`, `labels` and `text`, as the first line has."""
    field_count = 0
    for lines in file_io.iterate_numbered_lines(path, request.block_size):
        rows = [_split_fields(line) for line in lines.values()]
        field_count = field_count or min(len(rows[0]), len(_COLUMN_NAMES))
        for line_number, row in zip(lines, rows, strict=True):
            if len(row) < field_count or (len(row) > field_count and "".join(row[field_count:]).strip()):
                raise InputError(
                    f"Line {line_number}: Expected {field_count} tab-separated fields, but found {len(row)}."
                )
        frame = pd.DataFrame([row[:field_count] for row in rows], columns=_COLUMN_NAMES[-field_count:])
        if "labels" in frame:
            frame["labels"] = [labels.split() for labels in frame["labels"].tolist()]
        yield RawTable(frame, default_options={"labels": "labels", "text": "text"})


def _split_fields(line: str) -> list[str]:
    """Split `line` at tabs. Quotation marks are text, unless they enclose every field."""
    if line[0] == line[-1] == '"' and line.count('"\t"') == line.count("\t") > 0:
        return [field.replace('""', '"') for field in line[1:-1].split('"\t"')]
    return line.split("\t")


read_dataset = functools.partial(read_table_file, iterate_tables)
