"""Parses the data lines of an ARFF file into a matrix."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from benchmlml.data.readers.arff_header import ArffDocument, Attribute, decode_token, split_tokens
from benchmlml.data.readers.sparse_text import build_sparse_rows, is_number, parse_in_blocks, parse_numbers
from benchmlml.data.stacking import stack_matrices
from benchmlml.data.tabular.table import Column
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix

_MISSING_TOKEN = "+nan"
_ENTRY = r"\s*+[0-9]++\s++[^\s,{}:]++\s*+"
_REGULAR_SPARSE_ROW = re.compile(rf"\{{(?:{_ENTRY}(?:,{_ENTRY})*+|\s*)\}}")


class _TokenCodes(dict[str, float]):
    """Maps the tokens of a non-numeric column to indices into its values, which grow if none are declared."""

    def __init__(self, attribute: Attribute) -> None:
        super().__init__()
        self.attribute = attribute
        declared_values = ("",) if isinstance(attribute.type, str) else attribute.type
        self.value_indices = {value: index for index, value in enumerate(declared_values)}

    def __missing__(self, token: str) -> float:
        if token.strip() == _MISSING_TOKEN:
            return np.nan
        value = decode_token(token.strip())
        if value not in self.value_indices and not isinstance(self.attribute.type, str):
            raise _make_value_error(value, self.attribute)
        self[token] = self.value_indices.setdefault(value, len(self.value_indices))
        return self[token]


def _make_value_error(value: str, attribute: Attribute) -> InputError:
    return InputError(f"{value!r:.40} does not fit the attribute {attribute}.")


class RowParser:
    """Converts rows to numbers: the value of a numeric cell, or the index of any other cell's value.

    A cell that a sparse row omits is therefore 0 in either case, as the format specifies.
    """

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self._attributes = attributes
        self._token_codes: dict[int, _TokenCodes] = {}
        # Nominal values that are numbers are parsed as such, and then looked up for all columns with the
        # same declaration at once.
        self._numeric_declarations: list[Array] = []
        declaration_indices: dict[str | tuple[str, ...], int] = {"numeric": -1}
        for index, attribute in enumerate(attributes):
            declared = attribute.type
            if (
                declared not in declaration_indices
                and isinstance(declared, tuple)
                and all(map(is_number, declared))
            ):
                numbers = np.array(declared, dtype=float)
                if np.isfinite(numbers).all() and len(np.unique(numbers)) == len(numbers):
                    declaration_indices[declared] = len(self._numeric_declarations)
                    self._numeric_declarations.append(numbers)
            if declared not in declaration_indices:
                self._token_codes[index] = _TokenCodes(attribute)
        self._declaration_indices = np.array(
            [declaration_indices.get(attribute.type, -1) for attribute in attributes]
        )
        self._converters: dict[int | str, Callable[[str], float]] = {
            index: codes.__getitem__ for index, codes in self._token_codes.items()
        }

    def build_columns(self) -> list[Column]:
        """Return the columns of all rows parsed so far."""
        columns = []
        for index, attribute in enumerate(self._attributes):
            if isinstance(attribute.type, tuple):
                columns.append(Column(attribute.name, attribute.type, "nominal"))
            elif attribute.type == "numeric":
                columns.append(Column(attribute.name))
            else:
                values = tuple(self._token_codes[index].value_indices)
                columns.append(Column(attribute.name, values, "date" if attribute.type == "date" else "text"))
        return columns

    def parse_rows(self, document: ArffDocument) -> Matrix:
        """Return the cells of `document`; sparse if any of its rows is."""
        rows = [
            re.sub(r"(?<![^\s,])\?(?![^\s,}])", _MISSING_TOKEN, row) if "?" in row else row
            for row in document.rows
        ]
        parse_block = (
            self._parse_sparse_block if any(row[0] == "{" for row in rows) else self._parse_dense_block
        )
        return stack_matrices(list(parse_in_blocks(parse_block, rows, document.line_numbers)), axis=0)

    def _parse_dense_block(self, rows: list[str]) -> Array:
        try:
            cells = np.loadtxt(
                rows, delimiter=",", comments=None, converters=self._converters or None, ndmin=2
            )
            if cells.shape[1] != len(self._attributes):
                raise ValueError
        except ValueError:
            # Parse cell by cell, to report the cause or because the separators are irregular.
            cells = np.array(
                [[self._parse_cell(*entry) for entry in self._split_row(row)] for row in rows], float
            )
        indices = np.flatnonzero(self._declaration_indices >= 0)
        cells[:, indices] = self._encode_numeric_nominals(cells[:, indices], indices)
        return cells

    def _parse_sparse_block(self, rows: list[str]) -> Matrix:
        rows = [row[:-2] + "}" if row.endswith(",}") else row for row in rows]
        if not self._token_codes and all(map(_REGULAR_SPARSE_ROW.fullmatch, rows)):
            numbers = parse_numbers(rows)
            entry_counts = [row.count(",") + (len(row) > 2 and not row[1:-1].isspace()) for row in rows]
            indices, values = numbers[0::2], numbers[1::2]
        else:
            entries = [self._split_row(row) for row in rows]
            entry_counts = [len(row) for row in entries]
            indices = np.array([index for row in entries for index, _ in row], dtype=float)
            values = np.array([self._parse_cell(*entry) for row in entries for entry in row], dtype=float)
        block = build_sparse_rows(entry_counts, indices, values, len(self._attributes))
        block.data = self._encode_numeric_nominals(block.data, block.indices)
        return block

    def _split_row(self, row: str) -> list[tuple[int, str]]:
        """Return the column index and the token of each cell in a dense or sparse row."""
        width = len(self._attributes)
        if re.search(r"[\s,}]\{[^{}]*+\}$", row):
            raise InputError("The row has a weight, which no algorithm would use. Remove the weights.")
        if row[0] != "{":
            tokens = [token for token in row.split(",") if token.strip()]
            if len(tokens) != width and len(tokens := split_tokens(row)) != width:
                raise InputError(f"Expected {width} values, but found {len(tokens)}.")
            return list(enumerate(tokens))
        if row[-1] != "}":
            raise InputError("The row is truncated: it has no closing brace.")
        tokens = split_tokens(row[1:-1])
        pairs = [tokens[start : start + 2] for start in range(0, len(tokens), 2)]
        for pair in pairs:
            if len(pair) != 2 or not pair[0].isdecimal() or int(pair[0]) >= width:
                raise InputError(f"Expected an index below {width} and a value, not {' '.join(pair)!r:.40}.")
        return [(int(index), token) for index, token in pairs]

    def _parse_cell(self, index: int, token: str) -> float:
        if index in self._token_codes:
            return self._token_codes[index][token]
        if is_number(token):
            return float(token)
        raise _make_value_error(decode_token(token.strip()), self._attributes[index])

    def _encode_numeric_nominals(self, cells: Array, column_indices: Array) -> Array:
        """Replace each number in a nominal column by its index. `column_indices` describes the last axis."""
        declaration_indices = self._declaration_indices[column_indices]
        for declaration_index in np.flatnonzero(np.bincount(declaration_indices + 1)[1:]):
            declared = self._numeric_declarations[declaration_index]
            members = np.flatnonzero(declaration_indices == declaration_index)
            numbers = cells[..., members]
            if declared.tolist() == [0, 1] and ((numbers == 0) | (numbers == 1)).all():
                continue
            order = np.argsort(declared)
            codes = order[np.searchsorted(declared[order], numbers).clip(max=len(declared) - 1)]
            is_missing = np.isnan(numbers)
            if (is_undeclared := (declared[codes] != numbers) & ~is_missing).any():
                attribute = self._attributes[column_indices[members[is_undeclared.nonzero()[-1][0]]]]
                raise _make_value_error(f"{numbers[is_undeclared][0]:g}", attribute)
            cells[..., members] = np.where(is_missing, np.nan, codes)
        return cells
