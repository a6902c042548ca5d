"""Plain-text listings for the commands that import no numerical library."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import click

from benchmlml.registry.collection import RecordCollection
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.records import Algorithm, Citation, Record
from benchmlml.reporting.text_utils import escape_control_characters

_LINE_WIDTH = 100


def format_definitions(rows: Sequence[tuple[str, str]], indent: str = "") -> str:
    """Return one line per name and text, with the texts aligned. Importing tabulate would take longer."""
    width = max((len(name) for name, _ in rows), default=0)
    return "\n".join(
        escape_control_characters(f"{indent}{name:{width}}  {text}".rstrip()) for name, text in rows
    )


def format_properties(properties: Mapping[str, Any]) -> str:
    """Return two columns: the key and the wrapped value of each property that is not None or empty."""
    values = {
        key.replace("_", " "): value for key, value in properties.items() if value not in (None, "", [], {})
    }
    value_width = _LINE_WIDTH - max(map(len, values)) - 2
    rows = []
    for key, value in values.items():
        lines = [
            line
            for paragraph in _format_paragraphs(value)
            for line in textwrap.wrap(
                escape_control_characters(paragraph),
                value_width,
                break_long_words=False,
                break_on_hyphens=False,
            )
        ]
        rows += [("" if index else key, line) for index, line in enumerate(lines)]
    return format_definitions(rows)


def _format_paragraphs(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}: {' '.join(_format_paragraphs(item))}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        items = [" ".join(_format_paragraphs(item)) for item in value]
        return items if all(item.endswith(".") for item in items) else [", ".join(items)]
    return [f"{value:.6g}" if isinstance(value, float) else str(value)]


def get_record_properties(collection: RecordCollection[Any], record: Record) -> dict[str, Any]:
    """Return the fields of `record` and its plugin as JSON values.

    An algorithm also has `missing_requirements`: the install command of each required module that is absent.
    A suite has one property per protocol option that it sets.
    """
    properties = {field.name: _to_json_value(getattr(record, field.name)) for field in fields(record)}
    if isinstance(record, Algorithm):
        properties["missing_requirements"] = record.find_missing_requirements()
    properties |= properties.pop("protocol", {})
    return properties | {"plugin": str(collection.get_plugin(record.name))}


def _to_json_value(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if callable(value):
        return f"{value.__module__}:{getattr(value, '__qualname__', type(value).__name__)}"
    if isinstance(value, Mapping):
        return {str(key): _to_json_value(item) for key, item in value.items()}
    if isinstance(value, Citation) or hasattr(value, "fit") or not hasattr(value, "__len__"):
        return str(value)
    return [_to_json_value(item) for item in value]


def report_plugin_errors() -> None:
    """Print a warning on standard error for each plugin that failed to load and each name conflict."""
    for message in get_registry().list_errors():
        click.echo(f"Warning: {escape_control_characters(message)}", err=True)
