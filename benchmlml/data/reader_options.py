"""Parses the options of `load_dataset`, which arrive as Python values or as command-line text."""

import fnmatch
import inspect
import numbers
import re
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from benchmlml.data.dataset import Dataset, build_numeric_schema
from benchmlml.errors import InputError, format_suggestion

INCOMPLETE_DATA_OPTIONS = ("missing_views", "missing_labels", "masks")
"""The options that `load_dataset` applies to the result of any loader."""


def check_option_names(option_names: Iterable[str], valid_names: Sequence[str]) -> None:
    """Raise `InputError`, with a suggestion, for the first of `option_names` that is not valid."""
    for name in sorted(set(option_names).difference(valid_names)):
        raise InputError(
            f"There is no option {name!r}.{format_suggestion(name, valid_names)} "
            f"Valid options: {', '.join(valid_names) or 'none'}."
        )


def list_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return the parameters of `function`, whose annotations may name types that are not imported."""
    return list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.values())


def call_loader(load: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]) -> Dataset:
    """Call a reader or a dataset's `load`. The option `views` is applied here if `load` does not take it."""
    parameters = list_parameters(load)[len(arguments) :]
    valid_names = [parameter.name for parameter in parameters]
    options, views = dict(options), None
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        if "views" not in valid_names:
            views = parse_view_widths(options.pop("views", None))
            valid_names.append("views")
        check_option_names(options, [*valid_names, *INCOMPLETE_DATA_OPTIONS])
    data = load(*arguments, **options)
    if not isinstance(data, Dataset):
        raise InputError(f"The loader returned {type(data).__name__}, not a benchmlml.Dataset.")
    if views is None or views == data.views:
        return data
    features = () if data.schema is None else data.schema.features
    if data.view_mask is not None or any(feature.type != "number" for feature in features):
        raise InputError(
            f"views={views} cannot replace the views {data.views} of a dataset that has a view mask or "
            "encoded columns. Set views when the dataset is first loaded."
        )
    data = replace(data, views=views, schema=None, copy=False)  # type: ignore[call-arg]
    names = [feature.name for feature in features]
    return data.replace_fields(schema=build_numeric_schema(names, views)) if names else data


def split_option_values(value: Any) -> list[str]:
    """Return the items of `"a,b"`, `("a", "b")` or a single value, as strings."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [str(item) for item in value] if isinstance(value, Iterable) else [str(value)]


def parse_view_widths(value: Any) -> tuple[int, ...] | None:
    """Return the column counts in the option `views`, or None if it is not set."""
    if value is None:
        return None
    if not all(re.fullmatch(r"[1-9][0-9]{0,17}", item) for item in split_option_values(value)):
        raise InputError(f"views must be column counts, such as 79,24, not {value!r}.")
    return tuple(map(int, split_option_values(value)))


def is_column_count(spec: object) -> bool:
    """Return True if the column selection `spec` is a count, such as `6` or `"-6"`."""
    return isinstance(spec, numbers.Integral | str) and bool(
        re.fullmatch(r"\s*[-+]?[0-9]{1,18}\s*", str(spec))
    )


def select_columns(spec: Any, names: Sequence[str], option: str) -> list[int]:
    """Return the indices of the first n (`6`) or last n (`-6`) columns, or of names and glob patterns."""
    if is_column_count(spec):
        count = int(spec)
        if not 0 < abs(count) < len(names):
            raise InputError(f"{option}={count} must take some, but not all, of the {len(names)} columns.")
        return list(range(count) if count > 0 else range(len(names) + count, len(names)))
    indices_by_name: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        indices_by_name.setdefault(name, []).append(index)
    selected_indices: list[int] = []
    for pattern in [spec] if isinstance(spec, str) and spec in indices_by_name else split_option_values(spec):
        matches = indices_by_name.get(pattern, [])
        if len(matches) > 1:
            raise InputError(f"{option} names {pattern!r}, but {len(matches)} columns have that name.")
        matches = matches or [index for index, name in enumerate(names) if fnmatch.fnmatchcase(name, pattern)]
        if not matches:
            raise InputError(
                f"{option} names {pattern!r}, but there is no such column.{format_suggestion(pattern, names)}"
            )
        selected_indices += matches
    if not selected_indices:
        raise InputError(f"{option} names no column.")
    return list(dict.fromkeys(selected_indices))


def format_truncated_list(items: Iterable[str], max_count: int = 12) -> str:
    """Join at most `max_count` of `items` for a message, and count the rest."""
    items = list(items)
    remainder = f" and {len(items) - max_count} more" if len(items) > max_count else ""
    return ", ".join(items[:max_count]) + remainder
