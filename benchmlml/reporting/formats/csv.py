"""Tables as data: CSV and DataFrames, with unrounded numbers."""

import csv
import io
from typing import TYPE_CHECKING

from benchmlml.reporting.document import Table, Value
from benchmlml.reporting.text_utils import escape_control_characters

if TYPE_CHECKING:
    import pandas as pd


def escape_formula(value: Value) -> Value:
    """Prefix an apostrophe to text such as ``=1+1``, which a spreadsheet would evaluate. Numbers pass."""
    if not isinstance(value, str):
        return value
    text = escape_control_characters(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def to_csv(table: Table) -> str:
    """Return the header and the values of `table` as CSV."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(escape_formula, table.header))
    writer.writerows([escape_formula(cell.value) for cell in row] for row in table.rows)
    return stream.getvalue()


def to_frame(table: Table) -> pd.DataFrame:
    """Return the values of `table`, indexed by its key columns."""
    import pandas as pd

    rows = [[float("nan") if cell.value is None else cell.value for cell in row] for row in table.rows]
    frame = pd.DataFrame(rows, columns=list(table.header))
    return frame.set_index(list(table.header[: table.key_count])) if table.key_count else frame
