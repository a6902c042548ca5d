"""fastText text: one example per line, in which each word that starts with `__label__` is a label."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmlml.data import file_io
from benchmlml.data.readers.raw_table import RawTable, ReadRequest
from benchmlml.data.readers.table_files import read_table_file

_LABEL = re.compile(r"__label__(?<!\S.{9})(\S+)")


def iterate_tables(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the columns `labels` and `text`."""
    for lines in file_io.iterate_numbered_lines(path, request.block_size):
        rows = [_LABEL.split(line) for line in lines.values()]
        labels = [row[1::2] for row in rows]
        texts = [" ".join(" ".join(row[::2]).split()) for row in rows]
        frame = pd.DataFrame({"labels": labels, "text": texts})
        unlabelled = [number for number, row_labels in zip(lines, labels, strict=True) if not row_labels]
        notes = [
            f"Lines without a label: {len(unlabelled):,}, starting with line {first}."
            for first in unlabelled[:1]
        ]
        yield RawTable(frame, notes=tuple(notes), default_options={"labels": "labels", "text": "text"})


read_dataset = functools.partial(read_table_file, iterate_tables)
