"""Finds and calls the `iterate_tables` function of a file's format."""

import importlib
from pathlib import Path

from benchmlml.data.hookimpls import READER_PACKAGE
from benchmlml.data.reader_lookup import find_reader
from benchmlml.data.reader_options import list_parameters
from benchmlml.data.readers.raw_table import TableIterator
from benchmlml.data.readers.text_dispatch import detect_text_format
from benchmlml.errors import InputError


def find_table_iterator(
    path: Path, format_name: object = None, text_columns: frozenset[str] = frozenset()
) -> TableIterator | None:
    """Return the `iterate_tables` function for `path`, or None if its format does not hold a table."""
    reader = find_reader(path, format_name)
    if reader.name == "text":
        reader = find_reader(path, detect_text_format(path, text_columns))
    if not (isinstance(reader.read, str) and reader.read.startswith(READER_PACKAGE)):
        return None
    return getattr(importlib.import_module(reader.read.partition(":")[0]), "iterate_tables", None)


def require_table_iterator(
    path: Path, format_name: object = None, text_columns: frozenset[str] = frozenset()
) -> TableIterator:
    """Return the `iterate_tables` function for `path`, or raise `InputError` if there is none."""
    if (iterate_tables := find_table_iterator(path, format_name, text_columns)) is None:
        raise InputError(
            "Expected a table: CSV, xlsx, Parquet, JSON Lines, fastText, LibMultiLabel, ARFF or .npy."
        )
    return iterate_tables


def list_format_options(iterate_tables: TableIterator) -> list[str]:
    """Return the names of the options that `iterate_tables` takes after the path and the request."""
    return [parameter.name for parameter in list_parameters(iterate_tables)[2:]]
