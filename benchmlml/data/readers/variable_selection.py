"""Selects the features and labels among the variables of a MATLAB or NumPy file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from benchmlml.data.reader_options import format_truncated_list, split_option_values
from benchmlml.data.readers.stored_folds import is_folds_name
from benchmlml.data.readers.variables import (
    Variables,
    describe_variables,
    get_part_name,
    get_role,
    list_matrices,
)
from benchmlml.errors import InputError, format_suggestion
from benchmlml.kit.arrays import Matrix

type Assignment = list[str]
"""The names of the variables that hold the views, and last that of the labels."""

_FEATURES_ROLE = re.compile(r"x|data(set|mvml)?|features?|feats?|fea|views?|inputs?|instances|samples")
_NUMBERED_VIEW_ROLE = re.compile(r"(?:x|view|data|fea)(\d{1,3})")
_LABELS_ROLE = re.compile(r"y|targets?|labels?|class(es)?|gnd|gt|truth|truelabels?|outputs?")
_TRANSPOSITIONS = {
    "none": (False, False),
    "features": (True, False),
    "labels": (False, True),
    "both": (True, True),
}


@dataclass(frozen=True)
class DatasetPart:
    """The matrices of the whole dataset, or of its training or test part, and their variable names."""

    names: Assignment
    views: list[Matrix]
    Y: Matrix


def infer_parts(variables: Variables) -> list[DatasetPart]:
    """Return the whole dataset, or its training and test parts, as the variable names indicate."""
    by_part: dict[str, dict[str, Any]] = {"": {}, "train": {}, "test": {}}
    for name, value in variables.items():
        is_pair = isinstance(value, list) and len(value) == 2 and get_part_name(name) and not get_role(name)
        by_part[get_part_name(name)] |= (
            {f"{name}.X": value[0], f"{name}.Y": value[1]} if is_pair else {name: value}
        )
    whole = [names for names in _list_assignments(by_part[""], None, None) if _is_labels_name(names[-1])]
    complete_parts = [part for part in ("train", "test") if _list_assignments(by_part[part], None, None)]
    labelled_parts = [part for part in ("train", "test") if any(map(_is_labels_name, by_part[part]))]
    if not whole and len({*complete_parts, *labelled_parts}) == 2:
        return [select_part(by_part[part], None, None, variables) for part in ("train", "test")]
    if len(complete_parts) == 1 and not whole:
        return [select_part(by_part[complete_parts[0]], None, None, variables)]
    if whole and complete_parts:
        raise _make_selection_error("The file holds both a whole dataset and parts of one.", variables, whole)
    return [select_part(variables, None, None)]


def select_part(
    variables: Variables, features: Any, labels: Any, all_variables: Variables | None = None
) -> DatasetPart:
    """Return the part that the options `features` and `labels` name; either may be None, to infer it."""
    assignments = _list_assignments(variables, features, labels)
    if len(assignments) != 1:
        problem = (
            "More than one variable could be the features or the labels."
            if assignments
            else "Found no features and 0/1 labels with the same number of rows."
        )
        raise _make_selection_error(problem, all_variables or variables, assignments)
    *views, Y = [matrix for name in assignments[0] for matrix in list_matrices(variables[name])]
    return DatasetPart(assignments[0], views, Y)


def _is_labels_name(name: str) -> bool:
    return bool(_LABELS_ROLE.fullmatch(get_role(name)))


def _is_binary(matrix: Matrix) -> bool:
    values = matrix.data if sparse.issparse(matrix) else matrix
    return all(((abs(part) == 1) | (part == 0) | np.isnan(part)).all() for part in (values[:1], values))


def _make_selection_error(
    problem: str, variables: Variables, assignments: Sequence[Assignment] = ()
) -> InputError:
    """Suggest the first of `assignments` only if no other one pairs its features with other labels."""
    example: Sequence[str] = ("NAME", "NAME")
    if assignments and set(assignments[0]) <= variables.keys():
        first, *others = assignments
        if all(other[:-1] != first[:-1] for other in others):
            example = first
    return InputError(
        f"{problem} {describe_variables(variables)} Select them as in [features={','.join(example[:-1])},"
        f"labels={example[-1]}]; test_features= and test_labels= add a test part."
    )


def _list_assignments(variables: Variables, features: Any, labels: Any) -> list[Assignment]:
    """List each choice of views and labels whose shapes agree. Customary names take precedence."""
    numeric = {name: matrices for name, value in variables.items() if (matrices := list_matrices(value))}
    for name in [*split_option_values(features or ()), *split_option_values(labels or ())]:
        if name not in numeric:
            problem = f"There is no numeric variable {name!r}.{format_suggestion(name, numeric)}"
            raise _make_selection_error(problem, variables)
    single = {name: matrices[0] for name, matrices in numeric.items() if len(matrices) == 1}
    nonscalar = {name: matrix for name, matrix in single.items() if matrix.shape != (1, 1)}
    label_candidates = (
        [name for name in split_option_values(labels) if name in single]
        if labels is not None
        else list(filter(_is_labels_name, nonscalar))
        or [name for name, Y in nonscalar.items() if min(Y.shape) > 1 and _is_binary(Y)]
    )
    # A customary name with the wrong shape is an error to report, and no reason to take another variable.
    has_customary_features = any(
        _FEATURES_ROLE.fullmatch(get_role(name)) and min(matrix.shape) > 1
        for name, matrix in nonscalar.items()
    )
    assignments = []
    for label_name in label_candidates:
        candidates = [
            name
            for name, matrices in numeric.items()
            if name != label_name
            and not is_folds_name(name)
            and any(all(size in X.shape for X in matrices) for size in single[label_name].shape if size > 1)
        ]
        view_numbers = {
            name: int(match[1])
            for name in candidates
            if (match := _NUMBERED_VIEW_ROLE.fullmatch(get_role(name)))
        }
        choices = [[name] for name in candidates if _FEATURES_ROLE.fullmatch(get_role(name))]
        choices = [[name] for [name] in choices if min(numeric[name][0].shape) > 1] or choices
        choices += [sorted(view_numbers, key=view_numbers.__getitem__)] if view_numbers else []
        if features is not None:
            choices = [split_option_values(features)]
        elif not choices and not has_customary_features:
            choices = [[name] for name in candidates]
        assignments += [[*choice, label_name] for choice in choices if label_name not in choice]
    return assignments


def orient_parts(parts: list[DatasetPart], transpose: Any, variables: Variables) -> list[DatasetPart]:
    """Transpose the matrices to one row per example, in the only way in which all shapes agree."""
    if transpose is not None and str(transpose) not in (*_TRANSPOSITIONS, "False"):
        raise InputError(f"transpose must be false, features, labels or both, not {transpose!r}.")
    candidates = {}
    for option, (transpose_X, transpose_Y) in _TRANSPOSITIONS.items():
        oriented = [
            DatasetPart(
                part.names,
                [X.T if transpose_X else X for X in part.views],
                part.Y.T if transpose_Y else part.Y,
            )
            for part in parts
        ]
        has_equal_rows = all(X.shape[0] == part.Y.shape[0] for part in oriented for X in part.views)
        widths = {tuple(matrix.shape[1] for matrix in (*part.views, part.Y)) for part in oriented}
        if has_equal_rows and len(widths) == 1 and (transpose is None or option == (transpose or "none")):
            candidates[option] = oriented
    # With as many features as labels, prefer 500 examples of 6 labels to 6 examples of 500 labels.
    candidates = {
        option: oriented
        for option, oriented in candidates.items()
        if 4 * oriented[0].Y.shape[0] > oriented[0].Y.shape[1]
    } or candidates
    names = format_truncated_list(name for part in parts for name in part.names)
    if not candidates:
        raise _make_selection_error(f"The shapes of {names} do not agree.", variables)
    if len(candidates) > 1:
        options = " or ".join(f"[transpose={option.replace('none', 'false')}]" for option in candidates)
        raise InputError(
            f"The examples in {names} could be rows or columns. {describe_variables(variables)} "
            f"Specify which matrices have one column per example: {options}."
        )
    return next(iter(candidates.values()))
