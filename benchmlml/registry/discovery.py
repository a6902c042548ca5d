"""Discovers the installed plugins and collects their records.

pluggy's loader stops at the first plugin that fails and silently drops a duplicate name, so each entry
point is loaded here with a separate plugin manager.
"""

import contextlib
import functools
import os
import re
import sys
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from benchmlml.errors import InputError, format_suggestion
from benchmlml.registry import hooks
from benchmlml.registry.collection import Plugin, RecordCollection
from benchmlml.registry.records import Algorithm, DatasetSource, Metric, Reader, Suite


class Registry:
    """The records of all loaded plugins, in one `RecordCollection` per record type."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        self.failed_plugins: list[Plugin] = []
        self.algorithms = RecordCollection("algorithm", Algorithm, self.failed_plugins)
        self.datasets = RecordCollection("dataset", DatasetSource, self.failed_plugins)
        self.suites = RecordCollection("suite", Suite, self.failed_plugins)
        self.metrics = RecordCollection("metric", Metric, self.failed_plugins)
        self.readers = RecordCollection("reader", Reader, self.failed_plugins)
        self.collections: tuple[RecordCollection[Any], ...] = (
            self.algorithms,
            self.datasets,
            self.suites,
            self.metrics,
            self.readers,
        )

    def load_plugin(self, entry_point: EntryPoint, plugin: Plugin) -> None:
        """Add all records of `plugin`, or none of them if its import or any of its hooks raises."""
        try:
            with contextlib.redirect_stdout(sys.stderr):
                registrations = self._collect_records(entry_point.load())
        except (Exception, SystemExit) as error:
            plugin = replace(plugin, error=f"{type(error).__name__}: {error}")
            self.failed_plugins.append(plugin)
            registrations = []
        self.plugins.append(plugin)
        for collection, record in registrations:
            collection.add(record, plugin)

    def list_errors(self) -> list[str]:
        """Return a message for each plugin that failed to load and for each name conflict."""
        return [
            *(f"{plugin} failed to load: {plugin.error}" for plugin in self.failed_plugins),
            *(conflict for collection in self.collections for conflict in collection.list_name_conflicts()),
        ]

    def _collect_records(self, module: object) -> list[tuple[RecordCollection[Any], Any]]:
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(module)
        manager.check_pending()
        registrations: list[tuple[RecordCollection[Any], Any]] = []
        for collection in self.collections:
            hook = f"benchmlml_register_{collection.type_name}s"
            records: list[object] = []
            getattr(manager.hook, hook)(register=records.append)
            if hasattr(module, hook) and not getattr(manager.hook, hook).get_hookimpls():
                raise TypeError(f"{hook} lacks the decorator @benchmlml.hookimpl")
            for record in records:
                if not isinstance(record, collection.record_type):
                    raise TypeError(f"{hook} must register {collection.record_type.__name__}, not {record!r}")
                registrations.append((collection, record))
        return registrations


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def _list_installed_plugins() -> list[tuple[EntryPoint, Plugin]]:
    """Return the entry points in a stable order, those of benchmlml's own distribution first."""
    plugins = [
        (point, Plugin(point.name, point.dist.name, point.dist.version, point.module))
        for point in entry_points(group=hooks.PROJECT)
        if point.dist
    ]
    return sorted(plugins, key=lambda pair: (pair[1].distribution != hooks.PROJECT, str(pair[1])))


@functools.cache
def get_registry() -> Registry:
    """Load the plugins on the first call, and return their records.

    If the environment variable `BENCHMLML_PLUGINS` is set, only the plugins that it lists and those of
    the core are loaded.

    Returns
    -------
    Registry
        The same object on every call.

    Raises
    ------
    InputError
        If `BENCHMLML_PLUGINS` lists a plugin that is not installed.
    """
    plugins = _list_installed_plugins()
    if (setting := os.environ.get("BENCHMLML_PLUGINS")) is not None:
        requested_names = {_normalize_name(name) for name in setting.split(",") if name.strip()}
        names_by_plugin = {
            plugin: {_normalize_name(name) for name in (plugin.name, plugin.distribution, plugin.module)}
            for _, plugin in plugins
        }
        valid_names = set().union(*names_by_plugin.values())
        for name in sorted(requested_names - valid_names):
            raise InputError(
                f"BENCHMLML_PLUGINS names {name!r}, which is not installed."
                f"{format_suggestion(name, valid_names)}"
            )
        plugins = [
            (entry_point, plugin)
            for entry_point, plugin in plugins
            if requested_names & names_by_plugin[plugin] or plugin.module.startswith(f"{hooks.PROJECT}.")
        ]
    registry = Registry()
    for entry_point, plugin in plugins:
        registry.load_plugin(entry_point, plugin)
    return registry
