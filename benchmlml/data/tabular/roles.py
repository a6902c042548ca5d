"""Assigns exactly one role to each column of a table.

An option decides first. Of the remaining columns, those that describe the file and not the example
are recognised next: split columns, identifiers and counters. The labels are then inferred, unless an
option names them, and their copies are excluded. Every other column is a feature.
"""

from dataclasses import dataclass, fields
from typing import Literal

from benchmlml.data.reader_options import format_truncated_list, select_columns
from benchmlml.data.tabular.identifiers import find_identifiers
from benchmlml.data.tabular.label_columns import has_tag_lists, infer_label_columns, read_labels
from benchmlml.data.tabular.label_copies import find_label_copies
from benchmlml.data.tabular.options import ColumnOptions
from benchmlml.data.tabular.split_columns import is_split_column
from benchmlml.data.tabular.table import Table
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Matrix

type Role = Literal[
    "labels", "drop", "keep", "groups", "timestamps", "split", "text", "feature",
    "identifier", "counter", "repeated", "copy", "unused split",
]  # fmt: skip

FEATURE_ROLES: tuple[Role, ...] = ("feature", "keep", "text")
_EXCLUSION_REASONS: dict[Role, str] = {
    "drop": "requested",
    "identifier": "an identifier",
    "counter": "a row counter",
    "copy": "a copy of the labels",
    "unused split": "a split column, since another split is given",
    "groups": "the groups, which no split separates",
    "timestamps": "the timestamps, for --split time",
    "split": "the given split, for --split given",
}


@dataclass(frozen=True)
class ColumnRoles:
    """The role of each column, the labels, and notes on everything that was inferred or excluded."""

    roles: list[Role]
    Y: Matrix
    label_names: list[str]
    notes: list[str]

    def find_columns(self, *roles: Role) -> list[int]:
        """Return the indices of the columns that have one of `roles`."""
        return [index for index, role in enumerate(self.roles) if role in roles]


def assign_roles(table: Table, options: ColumnOptions) -> ColumnRoles:
    """Assign a role to each column of `table`, and read the labels.

    Raises
    ------
    InputError
        If options conflict, or the labels or the role of a column are ambiguous.
    """
    roles = _select_roles(table, options)
    notes = []

    def list_undecided() -> list[int]:
        return [index for index in range(len(table.columns)) if index not in roles]

    has_split = "split" in roles.values() or len(table.sizes) > 1
    split_columns = [index for index in list_undecided() if is_split_column(table, index)]
    if len(split_columns) > 1 and not has_split:
        names = [table.names[index] for index in split_columns]
        raise InputError(
            f"The columns {_format_names(table, split_columns)} each define a split. Select one, as in "
            f"[split={names[0]}]."
        )
    for index in split_columns:
        roles[index] = "unused split" if has_split else "split"
    identifiers = find_identifiers(table, list_undecided())
    if options.labels is None:
        features = {index for index, role in roles.items() if role in FEATURE_ROLES}
        candidates = [i for i in list_undecided() if i not in identifiers or has_tag_lists(table.columns[i])]
        label_columns = infer_label_columns(table, sorted([*candidates, *features]), features)
        roles |= dict.fromkeys(label_columns, "labels")
        notes.append(f"Took {_format_names(table, label_columns)} as the labels; --labels selects others.")
    label_columns = [index for index, role in roles.items() if role == "labels"]
    if not label_columns:
        raise InputError("The labels option selects no column that has no other role.")
    Y, label_names = read_labels(table, label_columns)
    # A column that repeats the labels may also look like an identifier; the copy is the more exact reason.
    from_tags = label_names != [table.names[index] for index in label_columns]
    copies, matches = find_label_copies(table, list_undecided(), Y, label_names, from_tags)
    roles = {**identifiers, **dict.fromkeys(copies, "copy"), **roles}
    _reject_repeated_identifiers(table, [index for index, role in roles.items() if role == "repeated"])
    for role, reason in _EXCLUSION_REASONS.items():
        if indices := sorted(index for index in roles if roles[index] == role):
            subject = f"the column{'s' * (len(indices) > 1)} {_format_names(table, indices)}"
            is_used = role in ("groups", "timestamps", "split")
            override = " (keep= overrides this)" * (role in ("identifier", "counter", "copy"))
            notes.append(f"{'Took' if is_used else 'Left out'} {subject} as {reason}{override}.")
    if matches:
        pairs = (f"{table.names[index]!r} (label {label!r})" for index, label in matches.items())
        notes.append(
            "These features equal a label, or its negation, in every row; drop= excludes them: "
            f"{format_truncated_list(pairs)}."
        )
    return ColumnRoles([roles.get(i, "feature") for i in range(len(table.columns))], Y, label_names, notes)


def _select_roles(table: Table, options: ColumnOptions) -> dict[int, Role]:
    """Return the roles that `options` assign. A count or pattern of labels skips columns with other roles."""
    roles: dict[int, Role] = {}
    option_names: list[Role] = [field.name for field in fields(options) if field.name != "views"]  # type: ignore[misc]
    for option in sorted(option_names, key=lambda name: (name == "labels", name == "drop")):
        if (selector := getattr(options, option)) is None:
            continue
        indices = select_columns(selector, table.names, option)
        if option in ("timestamps", "split") and len(indices) > 1:
            raise InputError(f"{option} must name one column, not {_format_names(table, indices)}.")
        for index in indices:
            previous = roles.setdefault(index, option)
            if previous == option or (option == "drop" and previous in ("groups", "timestamps", "split")):
                continue
            if {previous, option} <= {"keep", "text"} or (option, previous) == ("drop", "keep"):
                roles[index] = "drop" if option == "drop" else "text"
            elif option == "labels" and previous == "keep":
                roles[index] = "labels"
            elif option != "labels" or len(indices) == 1:
                raise InputError(f"The column {table.names[index]!r} is in both {previous} and {option}.")
    if "split" in roles.values() and len(table.sizes) > 1:
        raise InputError(
            "split names a column, but the test rows are already given by a file. Use one of them."
        )
    return roles


def _reject_repeated_identifiers(table: Table, indices: list[int]) -> None:
    if indices:
        name = table.names[indices[0]]
        others = f" The same applies to {_format_names(table, indices[1:])}." if indices[1:] else ""
        raise InputError(
            f"The column {name!r} looks like an identifier, but its values repeat, so related rows could "
            f"end up in both training and test. Add [groups={name}] to keep each value's rows on one side "
            f"of every split, [keep={name}] to use it as a feature, or [drop={name}] to ignore it.{others}"
        )


def _format_names(table: Table, indices: list[int]) -> str:
    return format_truncated_list(repr(table.names[index]) for index in indices)
