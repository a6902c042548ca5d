"""Recognises and parses cells that hold a vector of numbers, such as an embedding."""

import re
from collections.abc import Sequence

import numpy as np

from benchmlml.kit.arrays import Array

_WRAPPER = re.compile(r"np\.(?:float|int)\d+|array|tensor|,\s*dtype=[\w.]+")
_SEPARATORS = str.maketrans("[](){},;|", " " * 9)
_NUMBER = re.compile(r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)|\.\.\.")


def split_vector(text: str) -> list[str]:
    """Return the elements of a vector written as by JSON, Python, NumPy or PyTorch."""
    return (_WRAPPER.sub("", text) if "(" in text else text).translate(_SEPARATORS).split()


def is_vector(text: str) -> bool:
    """Return True if `text` is several numbers: in brackets, or at least one of them with a fraction."""
    elements = split_vector(text)
    is_marked = text.endswith(("]", ")", "}")) or "." in text
    return is_marked and len(elements) > 1 and all(map(_NUMBER.fullmatch, elements))


def parse_vectors(vectors: Sequence[object]) -> Array:
    """Return texts or sequences of numbers as an array of shape (n_vectors, n_dimensions).

    Raises
    ------
    ValueError
        If the lengths differ or an element is not a number. The message quotes the cell.
    """
    result = np.empty((len(vectors), 0))
    for index, vector in enumerate(vectors):
        try:
            row = np.array(split_vector(vector) if isinstance(vector, str) else vector, dtype=np.float64)
        except TypeError, ValueError:
            raise ValueError(f"{str(vector)!r:.60} is not a complete list of numbers") from None
        if index == 0:
            result = np.empty((len(vectors), row.size))
        if row.shape != result.shape[1:]:
            raise ValueError(f"{str(vector)!r:.60} has {row.size} numbers, not {result.shape[1]}")
        result[index] = row
    return result
