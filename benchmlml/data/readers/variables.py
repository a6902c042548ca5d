"""The named arrays of a MATLAB or NumPy file, and the roles that their names indicate."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from benchmlml.data import size_limits
from benchmlml.data.reader_options import format_truncated_list
from benchmlml.kit.arrays import Matrix

type Variables = Mapping[str, Any]
"""Each value is a 2-D numeric matrix, a list of those (a cell array) or a tuple of strings."""

_TRAIN, _TEST = "training|train|trn|tr", "testing|test|tst|te|ts"
_PART_NAME = re.compile(
    rf"(?:^|(?<=[_.])|(?<=^[xy]))(?:(?P<train>{_TRAIN})|{_TEST})(?:(?![a-z])|(?=[xy]$))"
    r"|(?P<long>training|train)|testing|test"
)


def flatten_variables(name: str, value: Any, depth: int = 0) -> dict[str, Any]:
    """Convert a parsed `value` to `Variables`. The fields of a structure are named `name.field`."""
    size_limits.check_count(depth, size_limits.MAX_DEPTH, "levels of nesting")
    if isinstance(value, dict):
        prefix = f"{name}." if name else ""
        return {
            key: item
            for field in value
            for key, item in flatten_variables(prefix + field, value[field], depth + 1).items()
        }
    if isinstance(value, list):
        items = [flatten_variables(name, item, depth + 1).get(name) for item in value]
        if items and all(isinstance(item, tuple) for item in items):
            return {name: tuple(text for item in items for text in item or ())}
        return {name: items} if items and all(hasattr(item, "shape") for item in items) else {}
    if sparse.issparse(value):
        size_limits.check_count(max(value.shape), size_limits.MAX_ROWS, f"rows or columns in {name}")
        value.check_format(full_check=True)
        return {name: value} if value.dtype.kind in "biuf" else {}
    if isinstance(value, np.ndarray) and value.dtype.kind in "US":
        return {name: tuple(str(text).strip() for text in value.astype(str).ravel())}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim <= 2:
        return {name: value if value.ndim == 2 else value.reshape(-1, 1)}
    return {}


def get_role(name: str) -> str:
    """Return the variable name without its part and punctuation: `data` for `train_data` or `set.Data`."""
    return re.sub(r"[\W_]", "", _PART_NAME.sub("", name.lower().rpartition(".")[2], count=1))


def get_part_name(name: str) -> str:
    """Return "train" or "test", whichever the variable name mentions first, or else ""."""
    if not (match := _PART_NAME.search(name.lower())):
        return ""
    return "train" if match["train"] or match["long"] else "test"


def list_matrices(value: Any) -> list[Matrix]:
    """Return the matrices in a variable: none for text, and one per item for a cell array."""
    return [] if isinstance(value, tuple) else value if isinstance(value, list) else [value]


def describe_variables(variables: Variables) -> str:
    """Return a sentence that lists the variables with their shapes."""

    def format_shapes(value: Any) -> str:
        return format_truncated_list(
            (" x ".join(map(str, matrix.shape)) for matrix in list_matrices(value)), 6
        )

    descriptions = (f"{name} ({format_shapes(value) or 'text'})" for name, value in variables.items())
    return f"The variables are: {format_truncated_list(descriptions, 30) or 'none'}."
