"""Fast, strict parsing of the `index value` lists in sparse ARFF and LIBSVM files."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse

from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix

_BLOCK_CHARACTER_COUNT = 2**18
_PUNCTUATION_TO_SPACES = str.maketrans("{},:", "    ")


def parse_in_blocks[T](
    parse_lines: Callable[[list[str]], T], lines: list[str], line_numbers: Sequence[int]
) -> Iterator[T]:
    """Yield `parse_lines` of each block of `lines`. On `ValueError`, find the line and report its number."""
    step = max(1, _BLOCK_CHARACTER_COUNT * len(lines) // (1 + sum(map(len, lines))))
    for start in range(0, len(lines), step):
        block = lines[start : start + step]
        try:
            yield parse_lines(block)
        except ValueError:
            for line_number, line in zip(line_numbers[start:], block, strict=False):
                try:
                    parse_lines([line])
                except ValueError as error:
                    raise InputError(f"Line {line_number}: {error}") from None
            raise


def parse_numbers(lines: Sequence[str]) -> Array:
    """Return the numbers in `lines`, which white space, commas, colons and braces separate."""
    text = " ".join(lines).translate(_PUNCTUATION_TO_SPACES)
    if not text or text.isspace():
        return np.empty(0)
    for dtype in (np.int32, np.float64):  # Integers parse twice as fast.
        try:
            return np.loadtxt([text], dtype=dtype, comments=None, ndmin=1)
        except ValueError:
            continue
    invalid_token = next(token for token in text.split() if not is_number(token))
    raise InputError(f"{invalid_token!r:.40} is not a number.")


def is_number(token: str) -> bool:
    """Return True if numpy's text parser accepts `token` as a float."""
    try:
        float(token)
    except ValueError:
        return False
    return token.isascii() and "_" not in token


def build_sparse_rows(entry_counts: Sequence[int], indices: Array, values: Array, width: int) -> Matrix:
    """Return a CSR matrix whose rows have `entry_counts` entries. An index may not repeat within a row."""
    if len(indices) and indices.max() >= width:
        raise InputError(
            f"The index {indices.max():.0f} is beyond the {width:,} columns, which count from 0."
        )
    indptr = np.concatenate([[0], np.cumsum(entry_counts)]).astype(np.int32)
    rows = sparse.csr_array(
        (values.astype(np.float64), indices.astype(np.int32), indptr), shape=(len(entry_counts), width)
    )
    rows.sum_duplicates()
    if rows.nnz < len(indices):
        raise InputError("An index appears twice in the row.")
    return rows
