"""Builds a `Dataset` from the variables of a MATLAB or NumPy file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmlml.data import file_io, size_limits
from benchmlml.data.dataset import Dataset
from benchmlml.data.reader_options import format_truncated_list
from benchmlml.data.readers.stored_folds import is_folds_name, parse_stored_folds
from benchmlml.data.readers.variable_selection import DatasetPart, infer_parts, orient_parts, select_part
from benchmlml.data.readers.variables import Variables, describe_variables, get_role, list_matrices
from benchmlml.data.stacking import get_test_indices, stack_matrices, stack_view_blocks
from benchmlml.errors import InputError

_VIEW_WIDTHS_ROLE = re.compile(r"views|view(sizes?|dims?)")
_LABEL_NAMES_ROLE = re.compile(r"(label|target|class)names?")


def make_array_reader(load_variables: Callable[[Path], Variables]) -> Callable[..., Dataset]:
    """Return the reader of a format, given the function that loads the variables of one file."""

    def read_dataset(
        path: Path,
        features: Any = None,
        labels: Any = None,
        test_features: Any = None,
        test_labels: Any = None,
        transpose: Any = None,
        test: Any = None,
        folds: Any = None,
    ) -> Dataset:
        variables = load_variables(path)
        if test is not None:
            test_path = file_io.resolve_related_path(path, test, "test")
            parts = [select_part(variables, features, labels)]
            with file_io.prefix_errors_with_path(test_path):
                test_variables = load_variables(test_path)
                parts.append(select_part(test_variables, test_features or features, test_labels or labels))
        elif test_features is not None or test_labels is not None:
            parts = [
                select_part(variables, features, labels),
                select_part(variables, test_features, test_labels),
            ]
        elif features is None and labels is None:
            parts = infer_parts(variables)
        else:
            parts = [select_part(variables, features, labels)]
        if folds is not None and str(folds) not in variables:
            folds_path = file_io.resolve_related_path(path, folds, "folds")
            with file_io.prefix_errors_with_path(folds_path):
                fold_variables = load_variables(folds_path)
            folds = folds_path.name
            if len(fold_variables) != 1:
                raise InputError(f"{folds} must hold only the folds. {describe_variables(fold_variables)}")
            variables = {**variables, folds: next(iter(fold_variables.values()))}
        fields = _collect_fields(orient_parts(parts, transpose, variables), variables, folds)
        del parts, variables  # Free the dense arrays before their sparse forms are concatenated.
        return Dataset(**fields, copy=False)

    return read_dataset


def _collect_fields(parts: list[DatasetPart], variables: Variables, folds: Any) -> dict[str, Any]:
    """Return the arguments of `Dataset`."""
    sizes = [part.Y.shape[0] for part in parts]
    label_count = parts[0].Y.shape[1]
    widths = [X.shape[1] for X in parts[0].views]
    size_limits.check_shape(sum(sizes), sum(widths), label_count)
    used_names = [name for part in parts for name in part.names]
    notes = [
        f"The features are {format_truncated_list(name for part in parts for name in part.names[:-1])}; "
        f"the labels are {format_truncated_list(part.names[-1] for part in parts)}."
    ]
    splits = get_test_indices(sizes)
    fold_candidates = [name for name in variables if is_folds_name(name) and not splits]
    for name in fold_candidates if folds is None else [str(folds)]:
        if stored_folds := parse_stored_folds(name, variables, sum(sizes)):
            splits = stored_folds
            used_names.append(name)
            has_repeats = not isinstance(variables[name], list) and min(variables[name].shape) > 1
            notes.append(
                f"The given splits are {'the first repeat in' if has_repeats else 'those of'} {name}."
            )
        elif folds is not None:
            raise InputError(f"{name} does not divide the {sum(sizes)} rows into folds.")
    width_names = [
        name
        for name, value in variables.items()
        if name not in used_names and _is_view_widths(name, value, widths)
    ]
    used_names += width_names
    label_names = [
        value
        for name, value in variables.items()
        if isinstance(value, tuple)
        and _LABEL_NAMES_ROLE.fullmatch(get_role(name))
        and len(value) == label_count
    ]
    if unused_names := [
        name
        for name, value in variables.items()
        if list_matrices(value) and {name, f"{name}.X"}.isdisjoint(used_names)
    ]:
        notes.append(f"Not used: {format_truncated_list(unused_names)}.")
    return {
        "X": stack_view_blocks(list(zip(*(part.views for part in parts), strict=True))),
        "Y": stack_matrices([part.Y for part in parts], axis=0),
        "views": variables[width_names[0]].ravel().astype(int).tolist() if width_names else None,
        "label_names": label_names[0] if label_names else None,
        "given_splits": splits,
        "notes": notes,
    }


def _is_view_widths(name: str, value: Any, widths: list[int]) -> bool:
    """Return True for a variable such as `views = [79 24]` beside one matrix of 103 features."""
    if not (
        _VIEW_WIDTHS_ROLE.fullmatch(get_role(name)) and isinstance(value, np.ndarray) and 1 in value.shape
    ):
        return False
    return [value.sum()] == widths and bool((value % 1 == 0).all())
