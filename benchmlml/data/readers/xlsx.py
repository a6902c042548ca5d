"""Excel workbooks. A sheet is read as the CSV file that it would be saved as."""

import csv
import functools
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

from benchmlml.data import file_io, size_limits
from benchmlml.data.reader_options import format_truncated_list
from benchmlml.data.readers.csv import parse_blocks
from benchmlml.data.readers.raw_table import RawTable, ReadRequest
from benchmlml.data.readers.table_files import read_table_file
from benchmlml.errors import InputError, format_suggestion

_MAX_ROWS = 2**20
_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ />]")


def iterate_tables(
    path: Path, request: ReadRequest, sheet: Any = None, header: Any = None, decimal: Any = None
) -> Iterator[RawTable]:
    """Yield the table in a workbook. `sheet` is needed only if several sheets hold tables."""
    text = read_sheet_as_tsv(path, sheet, min_column_count=1 if request.is_partial else 2)
    return parse_blocks([text.encode()], request, header, decimal, separator="\t")


def read_sheet_as_tsv(path: Path, sheet: Any = None, min_column_count: int = 2) -> str:
    """Return the sheet named `sheet`, or else the only one that holds a table, as tab-separated text."""
    content = io.BytesIO(file_io.read_bytes(path))
    with file_io.translate_parse_errors("an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # The warnings are about styles and extensions.
        with zipfile.ZipFile(content) as archive:
            content_size = sum(member.file_size for member in archive.infolist())
            size_limits.check_expansion(content_size, path.stat().st_size)
            size_limits.check_bytes(content_size, "the workbook's content")
            has_formulas = any(
                _FORMULA_TAG.search(archive.read(name))
                for name in archive.namelist()
                if "worksheets/" in name
            )
        workbook = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
        titles = [worksheet.title for worksheet in workbook.worksheets]
        if sheet is not None and str(sheet) not in titles:
            raise InputError(
                f"There is no sheet {sheet!r}.{format_suggestion(str(sheet), titles)} "
                f"The sheets are {format_truncated_list(titles)}."
            )
        sheets = {title: _read_rows(workbook[title]) for title in (titles if sheet is None else [str(sheet)])}
        tables = _select_tables(sheets, 2) or _select_tables(sheets, min_column_count)
        if len(tables) > 1:
            raise InputError(
                f"The sheets {format_truncated_list(map(repr, tables))} all hold tables. "
                "Select one with [sheet=NAME]."
            )
        for title in (tables or sheets) if has_formulas else ():
            _check_formula_results(content, workbook, title)
    if not tables:
        raise InputError("The workbook holds no table.")
    [rows] = tables.values()
    width = max(map(len, rows))
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        row + [None] * (width - len(row)) for row in rows
    )
    return text.getvalue()


def _select_tables(sheets: dict[str, list[list[Any]]], min_column_count: int) -> dict[str, list[list[Any]]]:
    return {
        title: rows for title, rows in sheets.items() if sum(len(row) >= min_column_count for row in rows) > 1
    }


def _read_rows(worksheet: Any) -> list[list[Any]]:
    worksheet.reset_dimensions()  # Programs other than Excel often declare wrong dimensions.
    rows: list[list[Any]] = []
    for cells in worksheet.iter_rows(values_only=True):
        size_limits.check_count(len(rows), _MAX_ROWS, "rows in a sheet")
        row = list(cells)
        while row and row[-1] is None:
            row.pop()
        rows.append(row)
    size_limits.check_bytes(8 * len(rows) * max(map(len, rows), default=0), "a sheet")
    return rows


def _check_formula_results(content: io.BytesIO, workbook: Any, title: str) -> None:
    """Raise `InputError` if the sheet `title` has formulas whose results were not saved."""
    formula_sheet = openpyxl.load_workbook(content, read_only=True, keep_links=False)[title]
    formula_sheet.reset_dimensions()
    results = [
        result
        for formula_row, result_row in zip(
            formula_sheet.iter_rows(), workbook[title].iter_rows(), strict=True
        )
        for formula, result in zip(formula_row, result_row, strict=True)
        if formula.data_type == "f"
    ]
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet program to recalculate.
    are_placeholders = getattr(workbook.calculation, "fullCalcOnLoad", False) and all(
        cell.value == 0 for cell in results
    )
    if unsaved := [
        cell.coordinate
        for cell in results
        if are_placeholders or (cell.value is None and cell.data_type == "n")
    ]:
        raise InputError(
            f"The formulas in {format_truncated_list(unsaved, 6)} of the sheet {title!r} "
            "have no saved values. "
            "Open the workbook in a spreadsheet program, recalculate it and save it."
        )


read_dataset = functools.partial(read_table_file, iterate_tables)
