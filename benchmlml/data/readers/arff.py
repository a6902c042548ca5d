"""ARFF files, with their labels named by Mulan's XML file or by MEKA's `-C`."""

import re
from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmlml.data import file_io
from benchmlml.data.dataset import Dataset
from benchmlml.data.reader_options import INCOMPLETE_DATA_OPTIONS, check_option_names
from benchmlml.data.readers import arff_labels
from benchmlml.data.readers.arff_header import ArffDocument, parse_document
from benchmlml.data.readers.arff_rows import RowParser
from benchmlml.data.stacking import stack_matrices
from benchmlml.data.tabular.conversion import to_dataset
from benchmlml.data.tabular.options import ColumnOptions
from benchmlml.data.tabular.table import Table
from benchmlml.errors import InputError

if TYPE_CHECKING:
    from benchmlml.data.readers.raw_table import RawTable, ReadRequest


def read_dataset(path: Path, test: Any = None, xml: Any = None, **column_options: Any) -> Dataset:
    """Read a file, and the file `test` below it.

    The labels are those that the option `labels` selects, else those of the XML file, else those of
    `-C`; without any of these they are inferred.
    """
    valid_names = [*(field.name for field in fields(ColumnOptions)), "test", "xml", *INCOMPLETE_DATA_OPTIONS]
    check_option_names(column_options, valid_names)
    if str(column_options.get("labels")).lower().endswith(".xml"):
        xml = column_options.pop("labels")
    options, xml_path = ColumnOptions(**column_options), None
    if options.labels is None:
        xml_path = (
            arff_labels.find_xml_file(path) if xml is None else file_io.resolve_related_path(path, xml, "xml")
        )
    legacy_encoding = arff_labels.read_legacy_encoding(xml_path)
    table, relation = _read_table(path, test, legacy_encoding)
    split = re.search(r"\s-split-number\s+(\d{1,18})", relation)
    if split and test is None and options.split is None and 0 < int(split[1]) < table.row_count:
        table = replace(table, sizes=[int(split[1]), table.row_count - int(split[1])])
    notes = []
    if xml_path is not None:
        with file_io.prefix_errors_with_path(xml_path):
            options = replace(
                options, labels=arff_labels.read_xml_labels(xml_path, table.names, legacy_encoding)
            )
        notes.append(f"The labels are those that {xml_path.name} names.")
    elif (
        options.labels is None and (count := arff_labels.parse_meka_label_count(relation, table)) is not None
    ):
        options = replace(options, labels=count)
        notes.append(f"The labels are those that -C {count} in the header names.")
    return to_dataset(table, options, notes)


def iterate_tables(path: Path, request: ReadRequest) -> Iterator[RawTable]:
    """Yield the rows of `path`, with the values of nominal, string and date attributes as text."""
    import pandas as pd

    from benchmlml.data.readers.raw_table import RawTable

    table, _ = _read_table(path, None, arff_labels.read_legacy_encoding(arff_labels.find_xml_file(path)))
    step = table.row_count if request.block_size is None else 1 + request.block_size // len(table.columns)
    for start in range(0, table.row_count, step):
        batch = replace(table, cells=table.cells[start : start + step])
        columns = {
            index: batch.get_texts(index) if column.values else batch.get_cells(index)
            for index, column in enumerate(table.columns)
        }
        yield RawTable(pd.DataFrame(columns).set_axis(table.names, axis=1))


def _read_table(path: Path, test: Any, legacy_encoding: str) -> tuple[Table, str]:
    """Return the table, with the rows of the file `test` at its end, and the relation name."""
    document = parse_document(file_io.read_text(path, legacy_encoding))
    parser = RowParser(document.attributes)
    parts = [parser.parse_rows(document)]
    if test is not None:
        test_path = file_io.resolve_related_path(path, test, "test")
        with file_io.prefix_errors_with_path(test_path):
            test_document = parse_document(file_io.read_text(test_path, legacy_encoding))
            _check_same_attributes(document, test_document)
            parts.append(parser.parse_rows(test_document))
    sizes = [part.shape[0] for part in parts]
    return Table(parser.build_columns(), stack_matrices(parts, axis=0), sizes), document.relation


def _check_same_attributes(train: ArffDocument, test: ArffDocument) -> None:
    for number, (expected, actual) in enumerate(zip_longest(train.attributes, test.attributes), 1):
        if expected != actual:
            raise InputError(
                f"Column {number} is {actual or 'absent'} here, "
                f"but {expected or 'absent'} in the training file."
            )
