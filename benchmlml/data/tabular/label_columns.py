"""Infers which columns of a table are the labels, and reads them."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile

import numpy as np

from benchmlml.data.reader_options import format_truncated_list
from benchmlml.data.size_limits import check_shape
from benchmlml.data.tabular.table import Column, Table, parse_boolean
from benchmlml.data.tabular.tag_cells import is_structured, parse_tag_cells, split_tag_cells
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array, Matrix, dense

_LABEL_NAME = re.compile(r"(?i:label|class|target|tag)s?(?![a-z]).*|[yY]_?\d+|y_.+|cats")
_TAG_COLUMN_NAMES = ("tags", "labels", "cats")
_NAME_STEM = re.compile(r"[^\W\d_]+(?=[\d\W_])")
_SAMPLE_SIZE = 200


def read_labels(table: Table, indices: Sequence[int]) -> tuple[Matrix, list[str]]:
    """Read binary label columns, or one column of tag lists.

    Returns
    -------
    Y : ndarray or sparse array, shape (n_rows, n_labels)
        NaN where a label is missing.
    names : list of str

    Raises
    ------
    InputError
        If a column is not binary, or if an empty cell could mean either 0 or a missing label.
    """
    columns = [table.columns[index] for index in indices]
    check_shape(table.row_count, len(table.columns), len(indices))
    if len(columns) == 1 and can_hold_tags(columns[0]):
        return read_tags(table, indices[0])
    for column in columns:
        if column.type != "number" and not column.is_yes_or_no:
            values = sorted(column.values, key=lambda value: parse_boolean(value) is not None)
            description = format_truncated_list((f"{value!r:.40}" for value in values), 5)
            raise InputError(
                f"The label {column.name!r} has the values {description or f'of a {column.type}'}. Labels "
                "must be 0/1, yes/no or true/false; multi-class and multi-target data cannot be read."
            )
    Y = table.take_columns(indices)
    coded = [(j, column) for j, column in enumerate(columns) if column.values not in ((), ("0", "1"))]
    Y = np.array(dense(Y)) if coded else Y
    for j, column in coded:
        booleans = np.array([*map(parse_boolean, column.values), np.nan], dtype=float)
        Y[:, j] = booleans[np.nan_to_num(Y[:, j], nan=-1).astype(np.intp)]
    for j in np.flatnonzero(np.isnan(Y.sum(axis=0))).tolist():
        labels = dense(Y[:, [j]])
        if columns[j].type != "nominal" and (labels == 1).any() and not (labels <= 0).any():
            raise InputError(
                f"The label {columns[j].name!r} has no value in row {np.isnan(labels).argmax() + 1} and is "
                "never 0, so an empty cell could mean 0 or a missing label. Write 0 where it is negative."
            )
    return Y, [column.name for column in columns]


def can_hold_tags(column: Column) -> bool:
    """Return True unless the values of `column` are numbers, dates or booleans with a misspelling."""
    if not column.values or column.is_yes_or_no or column.type == "date":
        return False
    return not any(map(parse_boolean, column.values)) or bool(re.search(r"[,;| ]", "".join(column.values)))


def read_tags(table: Table, index: int) -> tuple[Array, list[str]]:
    """Return the label matrix and the label names of the column of tag lists `index`."""
    try:
        patterns, names = parse_tag_cells(table.columns[index].values)
    except InputError as error:
        raise InputError(f"In the label column {table.names[index]!r}, {error}.") from None
    if not names:
        raise InputError(f"The label column {table.names[index]!r} lists no tag in any row.")
    check_shape(table.row_count, 0, len(names))
    codes = np.nan_to_num(table.get_cells(index), nan=-1).astype(np.intp)
    if np.isnan(patterns).any(axis=1)[codes].any():
        return patterns[codes], names
    return np.nan_to_num(patterns).astype(np.int32)[codes], names


def infer_label_columns(table: Table, candidates: Sequence[int], features: Collection[int]) -> list[int]:
    """Return the indices of the label columns among `candidates`, of which `features` are known features.

    Raises
    ------
    InputError
        If the table has several readings. The message lists the `labels` options that select them.
    """
    names = table.names
    scalars = [index for index in candidates if table.columns[index].type not in ("text", "date", "vector")]
    undecided = [index for index in candidates if index not in features]
    binary = _find_binary_columns(table, [index for index in scalars if index not in features])
    named = [index for index in undecided if _LABEL_NAME.fullmatch(names[index])]
    tagged = [index for index in undecided if has_tag_lists(table.columns[index])]
    is_binary = set(binary).__contains__
    first, last = list(takewhile(is_binary, scalars)), list(takewhile(is_binary, scalars[::-1]))[::-1]
    if _are_named_as_labels(table, named, binary, tagged):
        return named
    if len(tagged) == 1 and not binary:
        return tagged
    others = [index for index in scalars if not is_binary(index)]
    has_features = len(binary) < len(candidates)
    if len(binary) > 1 and binary in (first, last) and not tagged and has_features:
        is_adjacent = binary[-1] - binary[0] + 1 == len(binary)
        if _are_distinct_from_features(table, binary, others) and (others or is_adjacent):
            return binary
    hints = [f"--labels {shlex.quote(names[index])} (lists of tags)" for index in tagged]
    hints += dict.fromkeys(_format_hint(names, run) for run in (last, first) if run and has_features)
    columns = format_truncated_list((names[index] for index in binary or candidates), 30)
    hint = (
        f"Likely: {'; or '.join(hints)}." if hints else f"The {'0/1 ' if binary else ''}columns: {columns}."
    )
    raise InputError(
        "It is not evident which columns are the labels. Set --labels (labels= in Python) to a count "
        f"(6 for the first six columns, -6 for the last six), names, or a pattern such as 'label_*'. {hint}"
    )


def _format_hint(names: Sequence[str], indices: list[int]) -> str:
    """Return the option that selects exactly `indices`: a count if possible, otherwise their names."""
    selected = [names[index] for index in indices]
    for count in (-len(indices), len(indices)):
        if indices == list(range(len(names))[count:] if count < 0 else range(count)):
            return f"--labels={count} ({format_truncated_list(selected)})"
    # The trailing comma keeps a single numeric name from being read as a count.
    return f"--labels {shlex.quote(','.join(selected) + ',' * ''.join(selected[:2]).isdecimal())}"


def has_tag_lists(column: Column) -> bool:
    """Return True if `column` combines a few short tags in many ways, unlike sentences or names."""
    cells = column.values[:_SAMPLE_SIZE]
    if not can_hold_tags(column):
        return False
    is_named = column.name.lower() in _TAG_COLUMN_NAMES
    if (is_named or _LABEL_NAME.fullmatch(column.name)) and any(map(is_structured, cells)):
        return True
    if column.type == "vector":
        return False
    try:
        cell_tags = split_tag_cells(cells)
    except InputError:
        return False
    tags = set().union(*cell_tags)
    if not any(len(tags_of_cell) > 1 for tags_of_cell in cell_tags):
        return is_named and all(re.fullmatch(r"[01]{2,}", cell) for cell in cells)
    is_delimited = any(re.search(r"[,;|\n]|><", cell) for cell in cells)
    are_short = sum(tag.count(" ") for tag in tags) < 2 * len(tags)
    return is_named or (is_delimited and are_short and len(tags) <= len(cells))


def _find_binary_columns(table: Table, indices: Sequence[int]) -> list[int]:
    """Return the columns whose observed cells are all yes or no, or all 0 or 1."""

    def is_binary(cells: Array) -> Array:
        return ((cells == 0) | (cells == 1) | np.isnan(cells)).all(axis=0)

    starts_binary = is_binary(dense(table.cells[:16]))
    return [
        index
        for index in indices
        if table.columns[index].is_yes_or_no
        or (starts_binary[index] and not table.columns[index].values and is_binary(table.get_cells(index)))
    ]


def _are_named_as_labels(table: Table, named: list[int], binary: list[int], tagged: list[int]) -> bool:
    """Return True if names such as ``label_1`` or ``tags`` identify the labels; ``class_size`` does not."""
    if len(named) == 1:
        is_conclusive = len(tagged) == 1 or table.names[named[0]].lower() in _TAG_COLUMN_NAMES[1:]
        return named == binary or (named[0] in tagged and is_conclusive)
    have_one_prefix = len({table.names[index][:3].rstrip("0123456789") for index in named}) == 1
    is_signed = any((abs(table.get_cells(index)[:_SAMPLE_SIZE]) == 1).all() for index in named)
    # One-hot features such as class_1 and class_2 must not take precedence over later binary columns.
    is_conclusive = have_one_prefix and (
        table.names[named[0]].lower().startswith(("label", "y")) or max(binary, default=0) <= named[-1]
    )
    return is_conclusive and bool(is_signed or set(named) & set(binary))


def _are_distinct_from_features(table: Table, candidates: list[int], features: list[int]) -> bool:
    """Return True if the binary `candidates` differ from `features` in name prefix or encoding.

    Without `features`, the other columns are text, dates or vectors.
    """
    if len({table.columns[index].values for index in candidates}) > 1:
        return False
    stems = Counter(_get_name_stem(table.names[index]) for index in candidates)
    stem, stem_count = stems.most_common(1)[0]
    if stem and len(candidates) / 2 < stem_count < len(candidates):  # As in smoker, genre_jazz, genre_rock.
        return False
    if not features:
        return True
    neighbour = table.get_cells(features[-1] if features[-1] < candidates[0] else features[0])
    if (neighbour == 0).any() and np.isin(neighbour, (0, 1)).mean() > 0.8:
        return False
    feature_stems = {_get_name_stem(table.names[index]) for index in features}
    if len(feature_stems) == 1 and all(feature_stems) and len(features) > 1 and set(stems) != feature_stems:
        return feature_stems.isdisjoint(stems)
    if len(stems) == 1 and stem and stem not in feature_stems:
        return True
    sample = dense(table.cells[:_SAMPLE_SIZE][:, features])
    # If two-valued features are coded another way (1/2, -1/+1), then 0/1 marks the labels.
    low, high = sample.min(axis=0), sample.max(axis=0)
    is_recoded = ((sample == low) | (sample == high)).all(axis=0) & (low != 0) & (low < high)
    return len(sample) >= 50 and int(is_recoded.sum()) > 1


def _get_name_stem(name: str) -> str:
    """Return the prefix of a name such as ``f12`` or ``genre_jazz``, and "" for a plain word."""
    return match[0] if (match := _NAME_STEM.match(name)) else ""
