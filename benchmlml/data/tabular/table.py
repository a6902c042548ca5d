"""The table of typed columns that every table format is read into."""

import functools
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix, dense

type ColumnType = Literal["number", "boolean", "nominal", "category", "text", "date", "vector"]

_BOOLEANS = dict.fromkeys(("1", "1.0", "+1", "yes", "y", "true", "t"), True) | dict.fromkeys(
    ("0", "0.0", "-1", "-1.0", "no", "n", "false", "f"), False
)


def parse_boolean(text: str) -> bool | None:
    """Return True for yes, true or 1, False for their opposites, and None for any other text."""
    return _BOOLEANS.get(text.lower())


def normalize_token(token: str) -> str:
    """Normalise spacing, Unicode form and, beyond two characters, case and a final full stop."""
    token = " ".join(unicodedata.normalize("NFKC", token).split())
    return token.casefold().removesuffix(".") if len(token) > 2 else token


def unify_spellings(tokens: Iterable[str]) -> dict[str, str]:
    """Map each token to the first token with the same normal form."""
    first_spellings: dict[str, str] = {}
    return {
        token: first_spellings.setdefault(normalize_token(token), token) for token in dict.fromkeys(tokens)
    }


def decode_cells(codes: Array, values: Array, missing: object = np.nan) -> Array:
    """Return `values[codes]`, with `missing` where a code is NaN or -1."""
    padded = np.concatenate([values, np.full((1, *values.shape[1:]), missing, dtype=values.dtype)])
    return padded[np.nan_to_num(codes, nan=-1).astype(np.intp)]


@dataclass(frozen=True)
class Column:
    """The name and type of a column.

    Attributes
    ----------
    name : str
    values : tuple of str
        The distinct texts of the column; its cells are indices into them. Empty for numbers.
    type : str
        ``"number"``, ``"boolean"``, ``"nominal"`` (the file declares `values`), ``"category"``,
        ``"text"``, ``"date"`` or ``"vector"``.
    error : str
        The message to raise if the column becomes a feature.
    unit : str
        The unit that was removed from the numbers.
    parsed : ndarray or None
        The vectors, of shape (n_values, n_dimensions), or the dates that the cells index, if known.
    """

    name: str
    values: tuple[str, ...] = ()
    type: ColumnType = "number"
    error: str = ""
    unit: str = ""
    parsed: Array | None = field(default=None, compare=False)

    @property
    def is_yes_or_no(self) -> bool:
        """Whether the values are a spelling of yes, one of no, or one of each."""
        booleans = {parse_boolean(value) for value in self.values[:3]} - {None}
        return 0 < len(booleans) == len(self.values)


@dataclass(frozen=True)
class Table:
    """Typed columns and their cells.

    Attributes
    ----------
    columns : sequence of Column
    cells : ndarray or sparse array of float64, shape (n_rows, n_columns)
        Numbers or indices into a column's values; NaN where missing.
    sizes : sequence of int
        The row count of each stacked file.
    """

    columns: Sequence[Column]
    cells: Matrix
    sizes: Sequence[int]

    @functools.cached_property
    def names(self) -> list[str]:
        """The column names."""
        return [column.name for column in self.columns]

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return int(self.cells.shape[0])

    @functools.cached_property
    def _column_major_cells(self) -> Matrix:
        return self.cells.tocsc() if sparse.issparse(self.cells) else self.cells

    def get_cells(self, index: int) -> Array:
        """Return the cells of column `index`, of shape (n_rows,)."""
        return dense(self._column_major_cells[:, index : index + 1]).ravel()

    def get_texts(self, index: int) -> Array:
        """Return the cells of column `index` as an object array of strings, with None where missing."""
        cells, values = self.get_cells(index), self.columns[index].values
        if not values:
            numbers, codes = np.unique(cells, return_inverse=True)
            cells, values = np.where(np.isnan(cells), -1, codes), tuple(f"{x:.15g}" for x in numbers)
        return decode_cells(cells, np.array(values, dtype=object), None)

    def take_columns(self, indices: Sequence[int]) -> Matrix:
        """Return the cells of the columns `indices`, without a copy if they are dense and adjacent."""
        if list(indices) == list(range(indices[0], indices[0] + len(indices))):
            return self.cells[:, indices[0] : indices[-1] + 1]
        return self.cells[:, indices]
