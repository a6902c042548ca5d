"""Text files whose extension, such as `.txt` or `.train`, does not identify their format."""

import re
from pathlib import Path
from typing import Any

from benchmlml.data import file_io
from benchmlml.data.dataset import Dataset
from benchmlml.data.reader_lookup import find_reader
from benchmlml.data.reader_options import call_loader
from benchmlml.registry.records import resolve_callable

_HEAD_SIZE = 2**20
_SAMPLE_LINE_COUNT = 100
_LIBSVM_ROW = re.compile(r"[-+\d,]*+(?:[ \t]*+\d++:[^\s:,;]++)++[ \t]*+(?:#.*)?")
_FASTTEXT_ROW = re.compile(r"^\s*__label__\S|\s__label__\S+\s*$")
_HEADER_CELL = re.compile(r"(?i)(\w+[ _])?(text|title|sentence|body|content|comment|labels?|tags?)")


def read_dataset(path: Path, **options: Any) -> Dataset:
    """Read `path` with the reader that its content indicates."""
    format_name = detect_text_format(path)
    if format_name == "libmultilabel" and (
        "header" in options or options.get("labels", "labels") != "labels"
    ):
        format_name = "csv"
    return call_loader(resolve_callable(find_reader(path, format_name).read), (path,), options)


def detect_text_format(path: Path, text_columns: frozenset[str] = frozenset()) -> str:
    """Return the name of the reader for `path`, judged by its first lines.

    If `text_columns` includes `text`, lines without a header are unlabelled fastText examples.
    """
    lines = list(next(file_io.iterate_numbered_lines(path, _HEAD_SIZE)).values())
    sample = lines[:_SAMPLE_LINE_COUNT]
    if re.match(r'\s*\{\s*"', sample[0]):
        return "jsonl"
    has_header = any(_HEADER_CELL.fullmatch(cell.strip(' "')) for cell in re.split(r"[\t;,|]", sample[0]))
    if 2 * sum(bool(_FASTTEXT_ROW.search(line)) for line in sample) >= len(sample) and (
        _FASTTEXT_ROW.search(sample[0]) or not has_header
    ):
        return "fasttext"
    if _is_libmultilabel([line.rstrip("\t").split("\t") for line in sample]):
        return "libmultilabel"
    if any(map(_LIBSVM_ROW.fullmatch, lines)):
        return "libsvm"
    return "fasttext" if "text" in text_columns and not has_header else "csv"


def _is_libmultilabel(rows: list[list[str]]) -> bool:
    """Return True for two or three fields without a header, of which the last is mostly several words."""
    field_count = len(rows[0])
    regular_rows = [row for row in rows if len(row) == field_count]
    if field_count not in (2, 3) or 2 * len(regular_rows) <= len(rows) or _LIBSVM_ROW.fullmatch(rows[0][-1]):
        return False
    if len(rows[0][-1].split()) < 3 and any(_HEADER_CELL.fullmatch(cell.strip()) for cell in rows[0]):
        return False
    text_length, label_length = (sum(len(row[index]) for row in regular_rows) for index in (-1, -2))
    phrase_count = sum(bool(re.search(r"[^\W\d] +\S|[^\x00-\u2e7f]", row[-1])) for row in regular_rows)
    return text_length > label_length and 2 * phrase_count > len(regular_rows)
