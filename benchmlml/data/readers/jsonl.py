"""JSON Lines, or one JSON array of objects. Each object is a row, and each key a column."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmlml.data import file_io
from benchmlml.data.readers.nested_columns import build_flat_table, build_frame
from benchmlml.data.readers.raw_table import RawTable, ReadRequest
from benchmlml.data.readers.table_files import read_table_file
from benchmlml.errors import InputError

_PROBE_SIZE = 2**12


def iterate_tables(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the rows of `path`. Each table has the columns of all earlier ones."""
    if next(file_io.iterate_utf8_blocks(path, _PROBE_SIZE)).lstrip().startswith(b"["):
        batches = iter([_parse_array(file_io.read_text(path))])
    else:
        batches = map(_parse_lines, file_io.iterate_numbered_lines(path, request.block_size))
    names: dict[str, None] = {}
    for records in batches:
        table = build_flat_table(build_frame(records), request, has_column_order=False)
        names |= dict.fromkeys(table.frame.columns)
        for name in [name for name in names if name not in table.frame]:
            table.frame[name] = None
        yield table


def _parse_json(text: str, first_line_number: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line_number = first_line_number + error.lineno - 1
        raise InputError(
            f"Line {line_number}, column {error.colno}: Invalid JSON ({error.msg}). Expected one object per "
            "line, or one array of objects."
        ) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"Line {first_line_number}: The JSON value cannot be read ({error}).") from None


def _parse_array(text: str) -> list[dict[str, Any]]:
    records = _parse_json(text, 1)
    for number, record in enumerate(records, 1):
        _check_is_object(record, f"Item {number}")
    if not records:
        raise InputError("The file has no rows.")
    return records


def _parse_lines(lines: dict[int, str]) -> list[dict[str, Any]]:
    """Parse all `lines` in one call, which is faster. If that fails, parse each to find the cause."""
    try:
        records = _parse_json(f"[{','.join(lines.values())}]", 1)
        if len(records) == len(lines) and all(type(record) is dict for record in records):
            return records
    except InputError:
        pass
    return [_check_is_object(_parse_json(line, number), f"Line {number}") for number, line in lines.items()]


def _check_is_object(record: Any, location: str) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise InputError(f"{location}: Expected a JSON object, not {json.dumps(record):.40}.")
    return record


read_dataset = functools.partial(read_table_file, iterate_tables)
