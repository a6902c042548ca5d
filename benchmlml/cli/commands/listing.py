"""`benchmlml list`."""

import json
from typing import Any

import click

from benchmlml.cli import options
from benchmlml.cli.display import (
    format_definitions,
    format_properties,
    get_record_properties,
    report_plugin_errors,
)
from benchmlml.registry.discovery import get_registry

_DEFAULT_CATEGORIES = ("algorithms", "datasets", "suites", "metrics")


@click.command("list")
@click.argument("category", required=False, type=click.Choice([*_DEFAULT_CATEGORIES, "readers", "plugins"]))
@options.as_json
def command(category: str | None, as_json: bool) -> None:
    """List the installed algorithms, datasets, suites and metrics."""
    report_plugin_errors()
    records = {
        name: _list_plugins() if name == "plugins" else _list_records(name)
        for name in ([category] if category else _DEFAULT_CATEGORIES)
    }
    if as_json:
        click.echo(json.dumps(records[category] if category else records, indent=2))
    elif category == "plugins":
        click.echo("\n\n".join(map(format_properties, records[category])))
    else:
        click.echo("\n\n".join(_format_section(name, items) for name, items in records.items()))


def _list_records(category: str) -> list[dict[str, Any]]:
    collection = getattr(get_registry(), category)
    return [get_record_properties(collection, record) for record in collection]


def _list_plugins() -> list[dict[str, Any]]:
    registry = get_registry()
    return [
        vars(plugin)
        | {f"{item.type_name}s": item.list_names_by_plugin(plugin) for item in registry.collections}
        for plugin in registry.plugins
    ]


def _format_section(category: str, records: list[dict[str, Any]]) -> str:
    rows = [(properties["name"], _format_summary(properties)) for properties in records]
    return f"{category.capitalize()}\n{format_definitions(rows, '  ')}"


def _format_summary(properties: dict[str, Any]) -> str:
    summary = properties["summary"]
    if "higher_is_better" in properties:
        return f"{'↑' if properties['higher_is_better'] else '↓'} {summary}"
    if properties.get("provenance") == "reconstruction":
        summary += " (reconstruction)"
    if missing := properties.get("missing_requirements"):
        summary += f" (not installed: {'; '.join(dict.fromkeys(missing.values()))})"
    return summary
