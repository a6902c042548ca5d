"""`benchmlml info`."""

import json
from pathlib import Path
from typing import Any

import click

from benchmlml.cli import options
from benchmlml.cli.display import format_properties, get_record_properties, report_plugin_errors
from benchmlml.errors import InputError, MissingDataError, format_suggestion
from benchmlml.registry.discovery import get_registry
from benchmlml.registry.selection import parse_selection


@click.command("info")
@click.argument("name", metavar="NAME|FILE")
@options.file_layout
@options.as_json
def command(name: str, as_json: bool, **dataset_options: str | None) -> None:
    """Describe an algorithm, a suite or a metric, or show how a dataset or file is read."""
    report_plugin_errors()
    properties = _describe_selection(name, dataset_options)
    click.echo(json.dumps(properties, indent=2) if as_json else format_properties(properties))


def _describe_selection(selection: str, dataset_options: dict[str, str | None]) -> dict[str, Any]:
    registry = get_registry()
    name = parse_selection(selection)[0]
    for collection in registry.collections:
        if name in collection:
            properties = {"name": name, "kind": collection.type_name}
            properties |= get_record_properties(collection, collection[name])
            if collection is registry.datasets:
                return _describe_dataset(properties, selection, dataset_options)
            if collection is registry.algorithms and not properties["missing_requirements"]:
                return properties | _describe_estimator(selection)
            return properties
    path = Path(name)
    if ":" in path.name and not path.exists():
        return {"name": name, "kind": "algorithm"} | _describe_estimator(selection)
    if path.name != name or path.suffix or path.exists():
        return _describe_dataset({"name": name, "kind": "file"}, selection, dataset_options)
    valid_names = [item for collection in registry.collections for item in collection.list_names()]
    raise InputError(
        f"There is no algorithm, dataset, suite, metric or file {name!r}."
        f"{format_suggestion(name, valid_names)}"
    )


def _describe_estimator(selection: str) -> dict[str, Any]:
    from benchmlml.modeling.estimator_spec import make_algorithm
    from benchmlml.results.manifest import to_json_value

    return {"params": to_json_value(make_algorithm(selection).get_params(deep=False))}


def _describe_dataset(
    properties: dict[str, Any], selection: str, dataset_options: dict[str, str | None]
) -> dict[str, Any]:
    from benchmlml.data.loading import load_dataset
    from benchmlml.data.statistics import describe_dataset

    properties.pop("load", None)
    try:
        data = load_dataset(selection, **dataset_options)
    except MissingDataError:
        click.echo(format_properties(properties), err=True)
        raise
    statistics = describe_dataset(data)
    notes = [*properties.pop("notes", ()), *statistics["notes"]]
    return properties | statistics | {"notes": list(dict.fromkeys(notes)), "checksum": data.checksum}
