"""Writes a model's predictions as CSV, one batch of rows at a time."""

import csv
import io
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmlml.data.tabular.column_types import factorize_texts
from benchmlml.data.tabular.table import decode_cells
from benchmlml.modeling.model import FittedModel
from benchmlml.modeling.output_validation import round_scores
from benchmlml.reporting.formats.csv import escape_formula


def write_predictions(model: FittedModel, rows: Any, stream: BinaryIO, *, scores: bool = False) -> None:
    """Write the identifier columns of `rows` and one column per label to `stream`, as UTF-8 CSV.

    Parameters
    ----------
    model : FittedModel
    rows : array, DataFrame, Dataset or path
    stream : binary file
    scores : bool, default=False
        Whether to write scores, and not 0 or 1.
    """
    for index, batch in enumerate(model.iterate_batches(rows)):
        if index == 0:
            identifier_names = list(dict.fromkeys(batch.identifiers.columns))
            names = [str(name) for name in (*identifier_names, *model.label_names)]
            header = io.StringIO()
            csv.writer(header, lineterminator="\n").writerow(map(escape_formula, names))
            stream.write(header.getvalue().encode())
        # The keys of JSON rows may come in any order, and a later batch may have more of them.
        columns = dict(batch.identifiers.items())
        identifiers = [_convert_to_text(columns[name]) for name in identifier_names]
        needs_quotes = not all(column.str.isalnum().all() for column in identifiers)
        if needs_quotes:
            identifiers = list(map(_escape_formulas, identifiers))
            needs_quotes = any(column.str.contains('[",\r\n]').any() for column in identifiers)
        outputs = np.asfortranarray(
            round_scores(batch.scores) if scores else batch.predictions.astype(np.int8)
        )
        options = pyarrow.csv.WriteOptions(
            include_header=False, quoting_style="needed" if needs_quotes else "none"
        )
        pyarrow.csv.write_csv(pa.table([*identifiers, *outputs.T], names), stream, options)
    stream.flush()


def _convert_to_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind not in "iu" and column.dtype != "str":
        codes, texts = factorize_texts(column)
        column = pd.Series(decode_cells(codes, np.array(texts, dtype=object), None))
    return column.astype("str")


def _escape_formulas(column: pd.Series) -> pd.Series:
    """Return strings that no spreadsheet evaluates. Negative integers stay as they are."""
    is_plain = column.str.fullmatch(r"-[0-9]+|[0-9A-Za-z][ -~]*") | column.isna()
    return column if is_plain.all() else column.where(is_plain, column[~is_plain].map(escape_formula))
